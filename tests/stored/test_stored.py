import gzip
import io
import json

import pytest

from hinsight.storage.backup import restore
from hinsight.storage.model_file import FORMAT_VERSION
from tests import services
from tests.stored.record import FOLDER, GRAPH, answers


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
def test_what_was_stored_opens_and_answers_as_it_did(version, postgres_url):
    database_url, record = services.new_database(postgres_url), FOLDER / f"format-{version}"
    restore(database_url, io.BytesIO(gzip.decompress(record.with_suffix(".backup.gz").read_bytes())))
    with services.service("api", database_url=database_url) as url:
        assert_alike(answers(services.GraphApi(url, GRAPH)), json.loads(record.with_suffix(".json").read_text()))
