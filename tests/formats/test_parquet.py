import gzip
import io
import uuid
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hinsight.formats.exporting import write_edges
from hinsight_core.errors import TooLarge
from hinsight_core.graph.schema import Schema
from tests.formats.uploads import RATED, pairs, place, read, refusal


def parquet(options=None, **columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, **(options or {"compression": "zstd"}))
    return file.getvalue()


@pytest.mark.parametrize(
    ("column", "text"),
    [
        (pa.array([42]), "42"),
        (pa.array([42.0]), "42"),
        (pa.array([1e15]), "1000000000000000"),
        (pa.array([4.5], pa.float32()), "4.5"),
        (pa.array([2**63 + 1], pa.uint64()), str(2**63 + 1)),
        (pa.array([Decimal("420.00")]), "420"),
        (pa.array(["042"], pa.large_string()), "042"),
        (pa.array(["042"], pa.string_view()), "042"),
        (pa.array(["042"]).dictionary_encode(), "042"),
        (pa.array([42]).dictionary_encode(), "42"),
        (pa.array([b"042"]), "042"),
        (pa.array([uuid.UUID(int=1).bytes], pa.uuid()), str(uuid.UUID(int=1))),
    ],
)
def test_an_id_of_any_type_is_its_text(column, text):
    assert pairs(read(parquet(Source=column, target=["a"], weight=[0.5], other=[{"a": 1}]), **RATED)) == {
        (text, "a"): 0.5
    }


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_text_is_read_however_it_is_encoded(encoding):
    body = parquet({"use_dictionary": False, "column_encoding": encoding}, source=["a", "ab"], target=["c", "c"])
    assert set(pairs(read(gzip.compress(body), **RATED))) == {("a", "c"), ("ab", "c")}


def test_a_list_holds_several_targets():
    body = parquet(source=[1, 2, 3, 4], target=[["a", "b"], [], None, ["a"]])
    assert set(pairs(read(body, **RATED))) == {("1", "a"), ("1", "b"), ("4", "a")}


@pytest.mark.parametrize("sources", [["a", None], [1.0, np.nan], [1.0, 2.0**60], ["a", "b\0"], ["a", "b" * 2000]])
def test_a_bad_id_is_refused_with_its_row(sources):
    assert place(refusal(parquet(source=sources, target=[1, 2]), **RATED)) == (2, "source")


def test_a_damaged_file_or_a_nested_column_is_refused():
    assert "cannot be read" in str(refusal(parquet(source=[1], target=[2])[:-20], **RATED))
    assert "neither text nor a number" in str(refusal(parquet(source=[{"a": 1}], target=[2]), **RATED))


@pytest.mark.parametrize(
    ("text", "rows"), [("a" * 100_000, 100_000), ("a" * 20_000_000, 1), ("a", 5_000_000)], ids=range(3)
)
def test_a_file_that_unpacks_to_far_more_is_refused(text, rows):
    column = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), [text])
    refusal(parquet(source=column, target=column), TooLarge, **RATED)


def test_the_export_of_an_empty_graph_is_read():
    assert read(b"".join(write_edges([], Schema(), "parquet"))).report.rows == 0
