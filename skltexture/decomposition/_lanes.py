"""Arithmetic on four floats at once. numba makes vectors of long loops, but not of tuples."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .._operators.jit import inline

Lanes = tuple[float, float, float, float]

_FOUR = types.UniTuple(types.float64, 4)
_VECTOR = ir.VectorType(ir.DoubleType(), 4)
_PLACES = [ir.IntType(32)(lane) for lane in range(4)]


@inline
def load(row: np.ndarray, start: int) -> Lanes:
    """Read four consecutive floats."""
    return row[start], row[start + 1], row[start + 2], row[start + 3]


def _vector(builder: Any, values: Any) -> Any:
    """Emit a vector from four floats, or from one for all lanes."""
    vector = _VECTOR(ir.Undefined)
    for lane, place in enumerate(_PLACES):
        is_one = values.type == ir.DoubleType()
        vector = builder.insert_element(
            vector, values if is_one else builder.extract_value(values, lane), place
        )
    return vector


def _define_add_scaled(typing: Any, total: Any, factor: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, factor, lanes = (_vector(builder, values) for values in arguments)
        product = builder.fmul(factor, lanes, flags=["contract"])
        result = builder.fadd(total, product, flags=["contract"])
        return context.make_tuple(
            builder, _FOUR, [builder.extract_element(result, at) for at in _PLACES]
        )

    return _FOUR(_FOUR, types.float64, _FOUR), emit


def _define_store(typing: Any, row: Any, start: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(row)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())
        builder.store(_vector(builder, arguments[2]), address, align=8)

    return types.none(row, types.intp, _FOUR), emit


add_scaled: Any = intrinsic(_define_add_scaled)  # (total, factor, lanes) -> total + factor * lanes
store: Any = intrinsic(_define_store)  # (row, start, lanes), for a contiguous row of float64
