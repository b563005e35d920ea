import threading

import numpy as np
import pytest

from hinsight_core.arrays import pack
from hinsight_core.errors import TrainingFailed
from hinsight_core.memory import SIDE_BY_SIDE_BYTES
from hinsight_core.model.request import TrainingRequest
from hinsight_core.model.training import train_model
from hinsight_core.progress import Progress, finish
from hinsight_core.stages import Done, Stage, Threads, perform, run
from tests.graphs import graph_of, planted_edges

QUICK = TrainingRequest(hin2vec={"dimensions": 8})


def draw(*_, rng, threads):
    return rng.random()


def endless(stopped, rng, threads):
    try:
        while True:
            yield Progress("endless", 0)
    finally:
        stopped.set()


def test_a_stage_draws_the_same_whatever_else_runs():
    one, other = Stage("one", draw, (), 1), Stage("other", draw, (), 1)
    both = finish(run([other, one], 7, Threads(2, 2)))
    assert both[one] == finish(run([one], 7, Threads(1)))[one]
    assert both[other] != both[one] != finish(run([one], 8, Threads(1)))[one]


def test_independent_stages_run_side_by_side():
    barrier = threading.Barrier(2, timeout=30)

    def meet(rng, threads):
        barrier.wait()
        return threading.get_ident()

    large, small = Stage("large", meet, (), 3), Stage("small", meet, (), 1)
    last = Stage("last", lambda *given, rng, threads: len(set(given)), (large, small), 1)
    assert finish(run([last], 0, Threads(4, 4))) == {last: 2}


@pytest.mark.parametrize(("share", "most"), [(0.6, 1), (0.4, 2)])
def test_no_more_stages_run_at_once_than_memory_allows(share, most):
    running, counts, barrier = set(), [], threading.Barrier(most, timeout=30)

    def work(number, rng, threads):
        running.add(number)
        barrier.wait()
        for _ in range(200):
            counts.append(len(running))
            yield Progress("work", 0)
        running.remove(number)

    stages = [Stage(str(number), work, (number,), 1, int(share * SIDE_BY_SIDE_BYTES)) for number in range(4)]
    finish(run(stages, 0, Threads(4, 4)))
    assert max(counts) == most


def test_the_longest_chain_goes_first():
    order = []

    def stage(name, work, *needs):
        return Stage(name, lambda *_, rng, threads: order.append(name), needs, work)

    finish(run([stage("large", 5), stage("end", 9, stage("small", 1))], 0, Threads(1)))
    assert order == ["small", "end", "large"]


def test_a_failure_stops_the_other_stages():
    stopped, started = threading.Event(), threading.Event()

    def other(rng, threads):
        started.set()
        return endless(stopped, rng, threads)

    def fail(rng, threads):
        started.wait(30)
        raise TrainingFailed("diverged")

    with pytest.raises(TrainingFailed, match="diverged"):
        finish(run([Stage("endless", other, (), 1), Stage("fail", fail, (), 1)], 0, Threads(2, 2)))
    assert stopped.is_set()


def test_closing_a_training_stops_its_stages():
    stopped = threading.Event()
    training = run([Stage("endless", endless, (stopped,), 1)], 0, Threads(1))
    assert next(training).stage == "endless"
    training.close()
    assert stopped.is_set()


def test_progress_never_goes_back():
    steps = []
    finish(train_model(graph_of(planted_edges()), QUICK, 2), steps.append)
    fractions = [step.fraction for step in steps]
    assert fractions == sorted(fractions)
    assert fractions[0] < 0.1 and 0.8 < fractions[-1] <= 1


class Twice:
    """Runs each stage twice on the same inputs, which gives another model if a stage changes one of them."""

    def events(self, stages, wanted, seed):
        results = {}
        for stage in stages:
            inputs = [results[each] if isinstance(each, Stage) else each for each in stage.inputs]
            for _ in range(2):
                results[stage] = perform(stage.name, stage.function, inputs, seed, 1, lambda _: None)
        yield from ((stage, Done(results[stage])) for stage in stages)


def assert_same(one, other):
    (outline, arrays), (other_outline, other_arrays) = pack(one), pack(other)
    assert outline == other_outline
    for pair in zip(arrays, other_arrays, strict=True):
        np.testing.assert_array_equal(*pair)


def test_stages_can_run_again_and_in_another_order():
    graph = graph_of(planted_edges())
    once, twice = (finish(train_model(graph, QUICK, 1, runner=runner)) for runner in (None, Twice()))
    assert_same(once.model, twice.model)
    assert once.evaluation == twice.evaluation
