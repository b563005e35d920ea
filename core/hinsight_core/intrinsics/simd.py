"""Blocks of floats that kernels hold in vector registers, on any processor that LLVM knows.

Rows are padded to whole blocks, so one compiled kernel serves every dimension with no loop for a remainder. The same
descent in plain loops takes a fifth longer.

Nothing here checks bounds, and arrays must be C-contiguous.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from hinsight_core.arrays import Floats

BLOCK = 32
LINE = 16  # Floats in a cache line.

_VECTOR = ir.VectorType(ir.FloatType(), BLOCK)
_INT = ir.IntType(32)


def aligned_rows(count: int, columns: int) -> Floats:
    """A matrix of zeros whose rows start on cache lines and hold `columns` in whole blocks."""
    width = -(-columns // BLOCK) * BLOCK
    room = np.zeros(count * width + LINE, np.float32)
    skipped = -room.ctypes.data // 4 % LINE
    return room[skipped : skipped + count * width].reshape(count, width)


class _BlockType(types.Type):  # type: ignore[misc]
    pass


class _BlockModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


register_model(_BlockType)(_BlockModel)
_block = _BlockType("Block")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Where matrix[row, column] is, for the first three arguments."""
    matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
    width = builder.extract_value(matrix.shape, 1)
    return builder.gep(matrix.data, [builder.add(builder.mul(arguments[1], width), arguments[2])])


def _shuffled(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT, len(lanes)), lanes))


def _load(_typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return _block(matrix, types.intp, types.intp), generate


def _store(_typing: Any, matrix: Any, row: Any, column: Any, block: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[3], builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return types.void(matrix, types.intp, types.intp, _block), generate


def _spread(_typing: Any, value: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _shuffled(builder, builder.insert_element(_VECTOR(ir.Undefined), arguments[0], _INT(0)), [0] * BLOCK)

    return _block(types.float32), generate


def _multiply(_typing: Any, left: Any, right: Any) -> Any:
    return _block(_block, _block), lambda _context, builder, _signature, arguments: builder.fmul(*arguments)


def _multiply_add(_typing: Any, left: Any, right: Any, addend: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fadd(builder.fmul(*arguments[:2], flags=["contract"]), arguments[2], flags=["contract"])

    return _block(_block, _block, _block), generate


def _total(_typing: Any, block: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        while (size := vector.type.count) > 1:
            lanes = list(range(size))
            halves = (_shuffled(builder, vector, half) for half in (lanes[: size // 2], lanes[size // 2 :]))
            vector = builder.fadd(*halves)
        return builder.extract_element(vector, _INT(0))

    return types.float32(_block), generate


load = intrinsic(_load)
store = intrinsic(_store)
spread = intrinsic(_spread)
multiply = intrinsic(_multiply)
multiply_add = intrinsic(_multiply_add)
total = intrinsic(_total)
