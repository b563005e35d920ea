import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hinsight_core.selection import distinct


@given(st.lists(st.integers(0, 9)))
def test_distinct_rows_are_sorted_and_each_once(rows):
    assert distinct(np.array(rows, np.int32)).tolist() == sorted(set(rows))
