import io
import json
from datetime import UTC, date, datetime, timedelta
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hinsight_core.graph.changes import NO_TIME, Action
from hinsight_core.graph.schema import Relation, Schema
from tests.formats.uploads import RATED, events, place, read, refusal

MOMENT = 1706732760 * 10**6  # 2024-01-31 20:26 UTC
MIDNIGHT = 1706659200 * 10**6


def table(*cells, column="time"):
    return f"source,target,{column}\n" + "".join(f'a,{at},"{cell}"\n' for at, cell in enumerate(cells))


def times(body, **options):
    return read(body, **RATED, **options).changes["time"].to_pylist()


@pytest.mark.parametrize(
    "written",
    [
        *("1706732760", "1706732760.0", "1706732760000", "1706732760000000", "1706732760000000000"),
        *("2024-01-31T20:26:00Z", "2024-01-31 20:26", "2024-01-31T21:26:00+01:00", "2024-01-31 15:26:00 -0500"),
        *("2024-01-31T20:26:00.000000000Z", "2024-01-31 20:26:00 UTC", "20240131T202600Z", "20240131202600"),
        *("2024/01/31 20:26", "31/01/2024 20:26", "1/31/24 8:26 PM", "31.01.2024 20:26:00", "31-Jan-24 20:26"),
        *("January 31st, 2024 at 8:26 p.m.", "Wed, 31 Jan 2024 20:26:00 GMT"),
    ],
)
def test_every_spelling_is_the_same_time(written):
    assert times(table(written, "")) == [MOMENT, NO_TIME]


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(
    st.lists(st.datetimes(datetime(1970, 1, 1), datetime(2024, 1, 1)), min_size=1, max_size=20),
    st.sampled_from(["%d/%m/%Y %H:%M:%S.%f", "%b %d, %Y %I:%M:%S.%f %p", "%d.%m.%y %H:%M:%S,%f"]),
)
def test_dates_match_the_standard_library(moments, pattern):
    expected = [(moment - datetime(1970, 1, 1)) // timedelta(microseconds=1) for moment in moments]
    body = table(*(moment.strftime(pattern) for moment in moments))
    assert times(body, time_format="day_first") == times(body, time_format=pattern) == expected


def test_day_and_month_are_never_guessed():
    error = refusal(table("01/01/2024", "01/02/2024"), **RATED)
    assert (error.facts["line"], error.facts["choices"]) == (3, ["day_first", "month_first"])
    assert times(table("01/02/2024"), time_format="day_first") == [MIDNIGHT + 86_400 * 10**6]
    with mock.patch("hinsight.formats.unpacking.BLOCK_BYTES", 64):
        found = times(table(*["01/02/2024"] * 20, "01/31/2024"))
    assert found == [MIDNIGHT - 29 * 86_400 * 10**6] * 20 + [MIDNIGHT]
    assert place(refusal(table("31/01/2024", "01/31/2024"), **RATED)) == (3, "time")


def test_a_spreadsheets_day_number_needs_the_parameter():
    assert refusal(table("45322"), **RATED).facts["choices"] == ["excel", "seconds"]
    assert times(table("45322", "45322.85138888889"), time_format="excel") == [MIDNIGHT, MOMENT]


@pytest.mark.parametrize(
    "cell", ["soon", "2023-02-29", "2024-01-31 25:00", "31 Jam 2024", "08:26", "9" * 30, "9999-01-01"]
)
def test_what_is_no_past_time_is_refused_with_its_line(cell):
    assert place(refusal(table("2024-01-31", cell), **RATED)) == (3, "time")
    assert times(table("2024-01-31", cell), skip_bad_rows=True) == [MIDNIGHT]


def test_a_time_may_be_up_to_a_day_ahead():
    now = datetime.now(UTC)
    assert read(table((now + timedelta(hours=23)).isoformat()), **RATED).report.events == 1
    assert "ahead of the clock" in str(refusal(table((now + timedelta(hours=25)).isoformat()), **RATED))


def test_the_column_is_time_or_timestamp_unless_another_or_none_is_chosen():
    assert (
        times(table(1706732760, column="Timestamp"))
        == times(table(1706732760, column="at"), time_column="at")
        == [MOMENT]
    )
    assert times(table(1706732760, column="at")) == times(table("soon"), time_column="") == [NO_TIME]


@pytest.mark.parametrize(
    "column",
    [
        pa.array([MIDNIGHT * 1000, None], pa.timestamp("ns", "Asia/Tokyo")),
        pa.array([MIDNIGHT // 1000, None], pa.timestamp("ms")),
        pa.array([date(2024, 1, 31), None]),
        pa.array([MIDNIGHT / 1e6, None]),
    ],
)
def test_parquet_has_times_of_its_own(column):
    pq.write_table(pa.table({"source": [1, 2], "target": [1, 2], "time": column}), file := io.BytesIO())
    assert times(file.getvalue()) == [MIDNIGHT, NO_TIME]


def test_an_edge_keeps_each_distinct_time_and_a_deletion_names_one():
    body = json.dumps([{"source": "a", "target": "b", "time": time} for time in (5, 7, "1970-01-01T00:00:05Z", None)])
    upload = read(body, **RATED)
    assert [event[2] for event in events(upload)] == [NO_TIME, 5_000_000, 7_000_000]
    assert (upload.report.edges, upload.report.events, upload.report.edge_types[0].repeats) == (1, 2, 1)
    deletion = read(body, Schema(("user", "movie"), (Relation("rated", "user", "movie"),)), deleting=True, **RATED)
    assert (events(deletion), set(deletion.changes["action"].to_pylist())) == (events(upload), {Action.DELETE_EDGE})
