"""Reading agrees with Python's csv module and with a dictionary, wherever the blocks of a file happen to end."""

import csv
import io
from collections import defaultdict
from contextlib import suppress
from unittest import mock

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from hinsight.formats import delimited, unpacking
from hinsight.formats.batches import Reading
from hinsight.formats.columns import Wanted
from hinsight.formats.limits import Limits
from hinsight.formats.options import FileOptions, PreviewOptions
from hinsight.formats.preview import preview
from hinsight.formats.reading import read_batches
from hinsight_core.errors import HinsightError
from hinsight_core.graph.changes import NO_TIME
from hinsight_core.graph.schema import Schema
from tests.formats.uploads import HEADER, RATED, events, pairs, read, read_nodes

QUICK = settings(derandomize=True, deadline=None, max_examples=150, database=None)
IDS = st.text('ab"é, ;\t\r\n', min_size=1, max_size=5).filter(lambda text: text == text.strip(" \t"))


@QUICK
@given(
    st.lists(st.tuples(IDS, IDS), min_size=1, max_size=8),
    st.sampled_from(",;\t| "),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(24, 80),
    st.sampled_from([0, 10_000]),
)
def test_cells_and_lines_match_the_csv_module(rows, delimiter, quoting, block, few):
    file, rows = io.StringIO(), [("source", "target"), *rows]
    csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_ALL if delimiter == " " else quoting).writerows(rows)
    reader = csv.reader(io.StringIO(file.getvalue(), newline=""), delimiter=delimiter)
    expected = [(reader.line_num + 1, *next(reader)) for _ in rows][1:]
    reading = Reading(FileOptions(delimiter=delimiter, quoted=True, encoding="utf-8"), Limits())
    with mock.patch.object(unpacking, "BLOCK_BYTES", block), mock.patch.object(delimited, "_FEW_BYTES", few):
        batches = list(read_batches(file.getvalue().encode(), Wanted(("edges",), ("source", "target")), reading))
    columns = ((each.lines.tolist(), *(cells.to_pylist() for cells in each.cells.values())) for each in batches)
    assert [row for each in columns for row in zip(*each, strict=True)] == expected


@QUICK
@given(
    st.lists(st.tuples(*[st.integers(0, 4)] * 2, st.integers(-3, 3), st.integers(0, 3)), min_size=1, max_size=40),
    st.booleans(),
    st.sampled_from(["max", "sum", "latest"]),
)
def test_merged_repeats_match_a_dictionary(rows, is_mutual, duplicates):
    identity = (lambda *pair: tuple(sorted(pair))) if is_mutual else lambda *pair: pair
    weights, times = defaultdict(list), set()
    for source, target, weight, time in sorted(rows, key=lambda row: row[3]):
        weights[pair := identity(str(source), str(target))].append(weight)
        times.add((*pair, time * 10**6 or NO_TIME))
    merge = {"max": max, "sum": sum, "latest": lambda each: each[-1]}[duplicates]
    body = HEADER.strip() + ",time\n" + "".join(f"{s},n,{t},n,e,{weight},{time or ''}\n" for s, t, weight, time in rows)
    with mock.patch("hinsight.formats.unpacking.BLOCK_BYTES", 80):
        upload = read(body, duplicates=duplicates, **{"mutual" if is_mutual else "directed": ["e"]})
    found = sorted((*identity(source, target), time, weight) for source, target, time, weight in events(upload))
    assert found == sorted((*event, merge(weights[event[:2]])) for event in times)
    (report,) = upload.report.edge_types
    assert (report.edges, report.repeats) == (len(weights), len(rows) - len(times))
    assert report.dislikes == sum(merge(each) < 0 for each in weights.values())


@settings(QUICK, max_examples=600)
@given(
    st.sampled_from(["", "source,target,weight\n", "source\ttarget\n", '[{"source":1,"target":', "1 2\n"]),
    st.text('a1.,;\t "\r\n#[]{}:|\0é', max_size=20),
    st.sampled_from(
        [{}, {"header": False}, {"header": True}, {"split": "|", "missing": [""]}, {"skip_bad_rows": True}]
    ),
)
def test_any_text_is_read_or_refused_with_a_reason(start, rest, options):
    try:
        upload = read(start + rest, **RATED, **options)
    except HinsightError:
        return
    upload.changes.validate(full=True)
    assert all(source and target and "\0" not in source + target for source, target in pairs(upload))


NAMES = [
    "id",
    "type",
    "name",
    "user_id",
    "item_id",
    "order_id",
    "source",
    "target",
    "time",
    "rating",
    "qty",
    "price",
    "tags",
    "declares",
    "a=b",
    "event",
    "1",
    "%",
]
CELLS = ["", "1", "2", "1.0", "-3", "NA", "x y", "a|b", "01/02/2024", "2024-01-31", "true", "1700000000", "[1.5 2]"]


@settings(QUICK, max_examples=60, phases=[Phase.generate])
@given(st.lists(st.sampled_from(NAMES), min_size=1, max_size=6, unique=True), st.data())
def test_a_suggestion_without_questions_is_an_upload_that_is_accepted(names, data):
    row = st.tuples(*[st.sampled_from(CELLS)] * len(names))
    body = "".join(",".join(cells) + "\n" for cells in [names, *data.draw(st.lists(row, max_size=4))])
    uploads = []
    with suppress(HinsightError):
        uploads = preview(body.encode(), PreviewOptions(filename="shop.csv"), Schema(), Limits()).uploads
    for upload in uploads:
        if not upload.questions and upload.recommended:
            (read if upload.route == "edges" else read_nodes)(body, **upload.parameters)
