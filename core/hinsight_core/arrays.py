"""Array types, and the split of a fitted object into JSON and its arrays."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from hinsight_core.errors import Conflict

T = TypeVar("T")

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Int8s = NDArray[np.int8]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]

NO_ROWS: Ints = np.empty(0, np.int32)


class Layout(NamedTuple):
    kind: str
    type: Any
    fields: dict[str, str]  # The field of the class, by its stored name.


LAYOUTS: dict[str, Layout] = {}  # By kind.
_BY_TYPE: dict[type, Layout] = {}


def stored(kind: str, names: str = "", **renamed: str) -> Callable[[type[T]], type[T]]:
    """Declare the names under which a dataclass, NamedTuple or pydantic model is stored. They are the file format.

    `names` lists the fields that are stored under their own name. When a field is renamed in the code, move it to
    `renamed` as `stored_name="field"`. A field that is added later needs a default, which older files then get.
    """

    def declare(cls: type[T]) -> type[T]:
        fields = {name: name for name in names.split()} | renamed
        if sorted(fields.values()) != sorted(_field_names(cls)):
            raise TypeError(f"Give each field of {cls.__name__} one stored name: {' '.join(_field_names(cls))}.")
        if kind in LAYOUTS:
            raise TypeError(f"The kind {kind!r} is taken by {LAYOUTS[kind].type.__name__}.")
        LAYOUTS[kind] = _BY_TYPE[cls] = Layout(kind, cls, fields)
        return cls

    return declare


def _field_names(cls: Any) -> list[str]:
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls)]
    return list(cls.model_fields if issubclass(cls, BaseModel) else cls._fields)


def pack(value: object) -> tuple[Any, list[NDArray[Any]]]:
    """Return `value` as JSON data in which each array is a position in the returned list. A shared array stays so."""
    arrays: list[NDArray[Any]] = []
    positions: dict[int, int] = {}

    def outline(value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, np.ndarray):
            if positions.setdefault(id(value), len(arrays)) == len(arrays):
                arrays.append(value)
            return {"array": positions[id(value)]}
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, str | int | float):
            return value
        if type(value) in (tuple, list):
            return [outline(each) for each in value]
        if isinstance(value, dict):
            return {"pairs": [outline(pair) for pair in value.items()]}
        if type(value) not in _BY_TYPE:
            raise TypeError(f"Declare {type(value).__name__} with `stored` to keep it in a model.")
        kind, _, fields = _BY_TYPE[type(value)]
        return {"kind": kind, "fields": {name: outline(getattr(value, field)) for name, field in fields.items()}}

    return outline(value), arrays


def unpack(expected: type[T], outline: Any, arrays: Sequence[NDArray[Any]]) -> T:
    """Undo `pack` without copying an array. Every sequence comes back as a tuple."""

    def value(outline: Any) -> Any:
        match outline:
            case list():
                return tuple(map(value, outline))
            case {"array": position}:
                return arrays[position]
            case {"float": text}:
                return float(text)
            case {"pairs": pairs}:
                return dict(map(value, pairs))
            case {"kind": kind, "fields": found}:
                layout = LAYOUTS.get(kind)
                if layout is None or found.keys() - layout.fields.keys():
                    raise Conflict(f"The model's {kind!r} is from a newer hinsight. Upgrade hinsight, or train again.")
                return layout.type(**{layout.fields[name]: value(each) for name, each in found.items()})
        return outline

    result = value(outline)
    if not isinstance(result, expected):
        raise ValueError(f"Expected a stored {expected.__name__}, and found a {type(result).__name__}.")
    return result
