"""Writes as rows of one Arrow table, which take effect in order. A graph is what its changes add up to."""

from enum import IntEnum

import numpy as np
import pyarrow as pa


class Action(IntEnum):
    """What a row does. These numbers are stored."""

    SET_EDGE = 0
    DELETE_EDGE = 1
    CLEAR_SOURCE = 2  # Delete the edges of the relation that leave `source`.
    CLEAR_RELATION = 3
    NAME_NODE = 4  # `target` is the name of `source`; an empty one removes it.
    ERASE_NODE = 5  # Remove `source` with its name and edges.


_LABEL = pa.dictionary(pa.int32(), pa.string())

# A column that an action does not use holds empty text. None holds nulls.
CHANGES = pa.schema(
    [
        ("action", pa.int8()),
        ("edge_type", _LABEL),
        ("source_type", _LABEL),
        ("target_type", _LABEL),
        ("source", pa.string()),
        ("target", pa.string()),
        ("weight", pa.float32()),
    ]
)


def changes(
    action: Action,
    *,
    edge_type: str = "",
    source_type: str = "",
    target_type: str = "",
    source: pa.Array | pa.ChunkedArray | None = None,
    target: pa.Array | pa.ChunkedArray | None = None,
    weight: np.ndarray | None = None,
) -> pa.Table:
    """Rows that share an action and their types: one for each `source`, or else just one."""
    count = 1 if source is None else len(source)
    first = pa.array(np.zeros(count, np.int32))
    labels = [
        pa.DictionaryArray.from_arrays(first, pa.array([label], pa.string()), safe=False)
        for label in (edge_type, source_type, target_type)
    ]
    ids = [pa.repeat("", count) if column is None else column for column in (source, target)]
    weights = np.zeros(count, np.float32) if weight is None else weight
    return pa.Table.from_arrays([np.full(count, action, np.int8), *labels, *ids, weights], schema=CHANGES)
