"""Writes as rows of one Arrow table, which take effect in order. A graph is what its changes add up to."""

from datetime import UTC, datetime, timedelta
from enum import IntEnum
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hinsight_core.graph.schema import Attribute

# Times are microseconds since 1970, in UTC.
NO_TIME = -(1 << 63)
_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)


def as_datetime(time: int) -> datetime | None:
    return None if time == NO_TIME else _EPOCH + time * _MICROSECOND


def as_time(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


class Action(IntEnum):
    """What a row does. These numbers are stored."""

    SET_EDGE = 0  # Set the weight of the edge, and add the event at `time` if there is one.
    DELETE_EDGE = 1  # With a `time`, only that event. An edge goes with its last event.
    CLEAR_SOURCE = 2  # Delete the edges of the relation that leave `source`.
    CLEAR_RELATION = 3
    NAME_NODE = 4  # `target` is the name of `source`; an empty one removes it.
    ERASE_NODE = 5  # Remove `source` with its name, attributes and edges.
    SET_ATTRIBUTE = 6  # See `attribute_changes`.
    CLEAR_ATTRIBUTE = 7  # Remove the attribute `edge_type` from every node of `source_type`.
    EXPIRE_EVENTS = 8  # Delete the events of the relation before `time`.


_LABEL = pa.dictionary(pa.int32(), pa.string())

# A column that an action does not use is empty, 0 or NO_TIME. None holds nulls.
CHANGES = pa.schema(
    [
        ("action", pa.int8()),
        ("edge_type", _LABEL),
        ("source_type", _LABEL),
        ("target_type", _LABEL),
        ("source", pa.string()),
        ("target", pa.string()),
        ("weight", pa.float32()),
        ("time", pa.int64()),
        ("value", pa.binary()),
    ]
)
# The columns that most tables do not use, and what they then hold.
BLANKS = {"time": NO_TIME, "value": b""}

_BLANK_ROWS = 1 << 18
_VALUE_BYTES = 1 << 28  # Of one chunk of `value`, whose offsets have 32 bits.


def changes(
    action: Action,
    *,
    edge_type: str = "",
    source_type: str = "",
    target_type: str = "",
    source: pa.Array | pa.ChunkedArray | None = None,
    target: pa.Array | pa.ChunkedArray | None = None,
    weight: np.ndarray | None = None,
    time: np.ndarray | None = None,
    value: pa.Array | pa.ChunkedArray | None = None,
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
    times = blank_column("time", count) if time is None else time
    values = blank_column("value", count) if value is None else value
    columns = [np.full(count, action, np.int8), *labels, *ids, weights, times, values]
    return pa.Table.from_arrays(columns, schema=CHANGES)


def blank_column(name: str, count: int) -> pa.ChunkedArray:
    """An unused column. It takes no memory of its own."""
    block = _blank_block(name)
    return pa.chunked_array([block[: count - start] for start in range(0, count, _BLANK_ROWS)], block.type)


@cache
def _blank_block(name: str) -> pa.Array:
    return pa.repeat(pa.scalar(BLANKS[name], CHANGES.field(name).type), _BLANK_ROWS)


def attribute_changes(
    attribute: Attribute, ids: pa.Array | pa.ChunkedArray, values: pa.Array | pa.ChunkedArray
) -> pa.Table:
    """Rows that set `attribute` of each of `ids`. A null or an empty text removes it.

    `values` are numbers, booleans, timestamps, strings or lists of numbers, as its kind says. In the rows, `edge_type`
    is the attribute's name and `target_type` its encoding, and `value` is UTF-8, one float64 or a row of float32.
    """
    chunks = values.chunks if isinstance(values, pa.ChunkedArray) else [values]
    step = _VALUE_BYTES // max(8, 4 * attribute.dimensions)
    parts = [_encoded(attribute, chunk[at : at + step]) for chunk in chunks for at in range(0, len(chunk), step)]
    return changes(
        Action.SET_ATTRIBUTE,
        edge_type=attribute.name,
        source_type=attribute.node_type,
        target_type=attribute.encoding,
        source=ids,
        value=pc.fill_null(pa.chunked_array(parts, pa.binary()), b""),
    )


def _encoded(attribute: Attribute, values: pa.Array) -> pa.Array:
    if attribute.is_text:
        return values.cast(pa.string()).cast(pa.binary())
    given = values.drop_null()
    if attribute.kind == "vector":
        numbers = given.flatten().cast(pa.float32()).to_numpy().reshape(len(given), attribute.dimensions)
    else:
        given = given.cast(pa.timestamp("us", "UTC")).cast(pa.int64()) if attribute.kind == "time" else given
        numbers = given.cast(pa.float64(), safe=False).to_numpy().reshape(len(given), 1)
    offsets = np.zeros(len(values) + 1, np.int32)
    np.cumsum(values.is_valid().to_numpy(zero_copy_only=False) * numbers.shape[1] * numbers.itemsize, out=offsets[1:])
    return pa.Array.from_buffers(pa.binary(), len(values), [None, pa.py_buffer(offsets), pa.py_buffer(numbers)])
