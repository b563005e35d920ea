import gzip
import json
import threading

import pytest

from hinsight.formats.limits import LINE_BYTES, Limits
from hinsight.storage import revisions
from hinsight_core.errors import InvalidInput, TooLarge
from tests.formats.uploads import HEADER, RATED, read, refusal

ROW = "a,user,b,movie,rated,1\n"


def test_size_counts_as_sent_and_as_unpacked():
    body = (HEADER + ROW * 1000).encode()
    for sent in (body, gzip.compress(body)):
        assert read(sent, limits=Limits(upload_bytes=len(body))).report.rows == 1000
        assert refusal(sent, TooLarge, limits=Limits(upload_bytes=len(body) - 1)).facts == {"limit": len(body) - 1}


@pytest.mark.parametrize("cores", [1, 64])
def test_a_large_upload_takes_further_threads_only_if_the_quota_allows(monkeypatch, cores):
    started, start = [], threading.Thread.start
    monkeypatch.setattr("joblib.cpu_count", lambda: cores)
    monkeypatch.setattr(revisions, "_CHUNK_BYTES", 1 << 20)
    monkeypatch.setattr(threading.Thread, "start", lambda self: (started.append(self), start(self)))
    upload = read("source,target\n" + "".join(f"{row},{row % 7}\n" for row in range(600_000)), **RATED)
    assert revisions.encode([upload.changes]).rows == 600_000
    assert bool(started) == (cores > 1)


def test_rows_count_before_and_after_splitting():
    refusal(HEADER + ROW * 3, TooLarge, limits=Limits(rows=2))
    refusal("source,target\na,1|2|3\n", TooLarge, limits=Limits(rows=2), split="|", **RATED)


@pytest.mark.parametrize(("start", "filler"), [(HEADER, ROW), (HEADER, "\n"), ('{"edges": [', " ")])
def test_a_gzip_bomb_is_refused_long_before_its_end(start, filler):
    member = gzip.compress(filler.encode() * (4_000_000 // len(filler)))
    assert "200 times" in str(refusal(gzip.compress(start.encode()) + member * 500, TooLarge))


@pytest.mark.parametrize("start", ["", HEADER + ROW, HEADER + ROW + '"', '[\n\n{"source": "'])
def test_an_endless_line_is_refused(start):
    error = refusal(start + "a" * 5 * LINE_BYTES, (TooLarge, InvalidInput))
    assert error.facts["line"] == (3 if start else 1)


@pytest.mark.parametrize("body", ["[" * 100_000, '{"edges": [' + '{"a":' * 100_000])
def test_deeply_nested_json_is_refused(body):
    assert "nested too deeply" in str(refusal(body))


@pytest.mark.parametrize("source", ["a\0", "\ud800", True, {"id": 1}, [1], 1e20, None])
def test_json_that_holds_no_usable_id_is_refused(source):
    error = refusal(json.dumps([{"source": "a", "target": "b"}, {"source": source, "target": "b"}], indent=1), **RATED)
    assert error.facts.items() >= {"line": 6, "column": "source", "record": 2}.items()


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"", "empty"),
        (gzip.compress((HEADER + ROW).encode())[:-6], "cut short"),
        ('{"edges": [{"source": "a", "target": "b"}', "Expecting ','"),
        ('{"edges": [{"source": "a", "target": "b"}], "mode": "replace"}', "query string"),
        ('{"mode": "replace", "edges": [{"source": "a", "target": "b"}]}', "query string"),
        ('source,target\na,"b\nc,d\n', "Line 2 opens a quote"),
    ],
)
def test_a_broken_file_is_refused(body, words):
    assert words in str(refusal(body, **RATED))
