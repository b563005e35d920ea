from concurrent.futures import ThreadPoolExecutor

from hinsight.api.warming import Warmth
from hinsight.storage import sample


def test_a_process_waits_for_the_kernels_of_queries_only_if_it_starts_with_models():
    warmth = Warmth()
    assert not warmth.suffices(has_models=False)
    warmth.for_writes = True
    assert not warmth.suffices(has_models=True)
    assert warmth.suffices(has_models=False)
    assert warmth.suffices(has_models=True)


def test_the_processes_of_a_host_train_one_sample_between_them(tmp_path, monkeypatch):
    (tmp_path / "warm-up").mkdir()
    model, trainings = sample.sample_model(), []
    monkeypatch.setattr(sample, "sample_model", lambda: trainings.append(1) or model)
    with ThreadPoolExecutor(3) as pool:
        assert all(each.graph.schema == model.graph.schema for each in pool.map(sample.shared_sample, [tmp_path] * 3))
    assert (len(trainings), len(list(tmp_path.iterdir()))) == (1, 1)
