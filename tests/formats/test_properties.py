"""Reading agrees with Python's csv module and with a dictionary, wherever the blocks of a file happen to end."""

import csv
import io
from collections import defaultdict
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from hinsight.formats.splitting import Quotes, split_rows
from hinsight_core.errors import HinsightError
from tests.formats.uploads import HEADER, RATED, pairs, read

QUICK = settings(derandomize=True, deadline=None, max_examples=150, database=None)
IDS = st.text('ab"é, ;\t\r\n', min_size=1, max_size=5).filter(lambda text: text == text.strip(" \t"))


@QUICK
@given(
    st.lists(st.tuples(IDS, IDS), min_size=1, max_size=6),
    st.sampled_from(",;\t| "),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(0, 80),
)
def test_cells_and_lines_match_the_csv_module(rows, delimiter, quoting, cut):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_ALL if delimiter == " " else quoting).writerows(rows)
    reader = csv.reader(io.StringIO(file.getvalue(), newline=""), delimiter=delimiter)
    expected = [(reader.line_num + 1, next(reader)) for _ in rows]
    text = file.getvalue().encode()
    first = split_rows(text[:cut], delimiter, Quotes.ENCLOSE, 1, is_last=False)
    second = split_rows(text[first.used :], delimiter, Quotes.ENCLOSE, first.next_line, is_last=True)
    assert not first.unclosed
    assert first.rows.top() + second.rows.top() == expected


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
