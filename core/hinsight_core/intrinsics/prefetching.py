"""Ask for memory ahead of its use, so that a kernel's waits for scattered rows overlap."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from hinsight_core.compiled import inlined

_INT = ir.IntType(32)
_LINE_BYTES = 64


def _prefetcher(for_writing: bool) -> Any:
    """Takes a C-contiguous array and a position among all its elements. One that is out of bounds does no harm."""

    def typed(_typing: Any, array: Any, _position: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
            address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
            kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
            function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
            keep_close, is_data = _INT(3), _INT(1)
            builder.call(function, [address, _INT(int(for_writing)), keep_close, is_data])

        return types.void(array, types.intp), generate

    return intrinsic(typed)


prefetch = _prefetcher(for_writing=False)
# It takes the line from the other cores ahead of time, where a plain prefetch would leave that to the store.
prefetch_to_write = _prefetcher(for_writing=True)


@inlined
def prefetch_row(matrix: NDArray[Any], row: int) -> None:
    for column in range(0, matrix.shape[1], _LINE_BYTES // matrix.itemsize):
        prefetch(matrix, row * matrix.shape[1] + column)
