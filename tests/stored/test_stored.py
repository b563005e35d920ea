import gzip
import io
import json

import pytest

from hinsight.storage.backup import restore
from hinsight.storage.model_file import FORMAT_VERSION
from tests import services
from tests.stored.record import FOLDER, GRAPH, answers, present_layout


def assert_alike(found, recorded):
    """Equal but for rounding, which differs between processors, and for fields that replies have gained."""
    if isinstance(recorded, dict):
        for name in recorded:
            assert_alike(found[name], recorded[name])
    elif isinstance(recorded, list):
        for pair in zip(found, recorded, strict=True):
            assert_alike(*pair)
    else:
        assert found == (pytest.approx(recorded, rel=1e-3, abs=1e-4) if isinstance(recorded, float) else recorded)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_what_was_stored_opens_answers_as_it_did_and_trains(version, postgres_url):
    database_url, record = services.new_database(postgres_url), FOLDER / f"format-{version}"
    restore(database_url, io.BytesIO(gzip.decompress(record.with_suffix(".backup.gz").read_bytes())))
    with services.service(database_url=database_url) as url:
        api, recorded = services.GraphApi(url, GRAPH), json.loads(record.with_suffix(".json").read_text())
        assert_alike(answers(api, version), recorded)
        model = api.train()
        assert model["config"]["hin2vec"]["dimensions"] == 8
        assert answers(api, version)["replies"][3]["model"] == model["id"]
        assert_alike(sorted(api.edges().items()), recorded["edges"])


def test_the_layout_of_the_present_format_has_not_changed():
    """A new kind, such as a signal, may be added. Any other change needs a new FORMAT_VERSION and a conversion."""
    recorded, present = json.loads((FOLDER / f"format-{FORMAT_VERSION}.layout.json").read_text()), present_layout()
    for kind, names in recorded.items():
        assert present[kind].keys() == names.keys(), kind
        assert {name: present[kind][name] or each for name, each in names.items() if each} == {
            name: each for name, each in names.items() if each
        }, kind
