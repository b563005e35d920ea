"""Array types, and the split of a fitted object into JSON and its arrays.

Any frozen dataclass, NamedTuple or pydantic model whose arrays are annotated with these types can be packed.
"""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import GetPydanticSchema, TypeAdapter
from pydantic_core import core_schema

T = TypeVar("T")


def _set_aside(array: NDArray[Any], info: Any) -> int:
    info.context.append(array)
    return len(info.context) - 1


_PACKED = GetPydanticSchema(
    lambda _type, _handler: core_schema.with_info_plain_validator_function(
        lambda position, info: info.context[position],
        serialization=core_schema.plain_serializer_function_ser_schema(_set_aside, info_arg=True),
    )
)

Bools = Annotated[NDArray[np.bool_], _PACKED]
Bytes = Annotated[NDArray[np.uint8], _PACKED]
Int8s = Annotated[NDArray[np.int8], _PACKED]
Ints = Annotated[NDArray[np.int32], _PACKED]
Longs = Annotated[NDArray[np.int64], _PACKED]
Floats = Annotated[NDArray[np.float32], _PACKED]
Doubles = Annotated[NDArray[np.float64], _PACKED]

NO_ROWS: Ints = np.empty(0, np.int32)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def pack(value: object) -> tuple[Any, list[NDArray[Any]]]:
    """Return `value` as JSON data in which each array is a position in the returned list."""
    arrays: list[NDArray[Any]] = []
    kind: Any = type(value)
    return _adapter(kind).dump_python(value, mode="json", context=arrays), arrays


def unpack(kind: type[T], outline: Any, arrays: Sequence[NDArray[Any]]) -> T:
    """Undo `pack` without copying an array."""
    hashable_kind: Any = kind
    value: T = _adapter(hashable_kind).validate_python(outline, context=arrays)
    return value
