"""Reading agrees with Python's csv module and with a dictionary, wherever the blocks of a file happen to end."""

import csv
import io
from collections import defaultdict
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from hinsight.formats import delimited, unpacking
from hinsight.formats.batches import Reading
from hinsight.formats.columns import Wanted
from hinsight.formats.limits import Limits
from hinsight.formats.options import FileOptions
from hinsight.formats.reading import read_batches
from hinsight_core.errors import HinsightError
from tests.formats.uploads import HEADER, RATED, pairs, read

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
@given(st.lists(st.tuples(*[st.integers(0, 5)] * 3), min_size=1, max_size=40), st.booleans(), st.booleans())
def test_merged_repeats_match_a_dictionary(rows, is_mutual, is_sum):
    identity = (lambda pair: tuple(sorted(pair))) if is_mutual else tuple
    weights = defaultdict(list)
    for source, target, weight in rows:
        weights[identity((str(source), str(target)))].append(weight)
    body = HEADER + "".join(f"{source},n,{target},n,e,{weight}\n" for source, target, weight in rows)
    with mock.patch("hinsight.formats.unpacking.BLOCK_BYTES", 64):
        upload = read(body, duplicates="sum" if is_sum else "max", **{"mutual" if is_mutual else "directed": ["e"]})
    assert len(upload.changes) == len(weights)
    merged = {identity(pair): weight for pair, weight in pairs(upload).items()}
    assert merged == {pair: (sum if is_sum else max)(each) for pair, each in weights.items()}


@settings(QUICK, max_examples=600)
@given(
    st.sampled_from(["", "source,target,weight\n", "source\ttarget\n", '[{"source":1,"target":', "1 2\n"]),
    st.text('a1.,;\t "\r\n#[]{}:|\0é', max_size=20),
    st.sampled_from([{}, {"header": False}, {"header": True}, {"split": "|", "missing": [""]}]),
)
def test_any_text_is_read_or_refused_with_a_reason(start, rest, options):
    try:
        upload = read(start + rest, **RATED, **options)
    except HinsightError:
        return
    upload.changes.validate(full=True)
    assert all(source and target and "\0" not in source + target for source, target in pairs(upload))
