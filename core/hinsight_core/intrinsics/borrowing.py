"""Read a kernel's arguments without counting references to them.

Numba counts a reference, atomically, each time an array is sliced or handed to a helper. For the nine arrays of an
adjacency that takes several times as long as walking a short row.
"""

from typing import Any, TypeVar

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

Argument = TypeVar("Argument")


def borrowed(argument: Argument) -> Argument:
    """An array, or a tuple of arrays, that the kernel was given. No part of the result may outlive the call.

    Numba does not know that the result shares the argument's memory, and may drop a store that the same function never
    reads back. Write to a borrowed array through a helper, or through the argument itself.
    """
    return argument


def _without_owner(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = cgutils.get_null_value(array.meminfo.type)
        return array._getvalue()
    members = zip(kind, cgutils.unpack_tuple(builder, value), strict=True)
    return context.make_tuple(builder, kind, [_without_owner(context, builder, *member) for member in members])


def _lower(_typing_context: Any, kind: Any) -> Any:
    return kind(kind), lambda context, builder, _signature, values: _without_owner(context, builder, kind, values[0])


_borrow = intrinsic(_lower)
overload(borrowed, inline="always")(lambda argument: lambda argument: _borrow(argument))
