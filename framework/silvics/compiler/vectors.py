"""SIMD vectors, for short loops of a fixed length, which LLVM would unroll and not vectorise.

`load(matrix, row)` gives a row of `N_LANES` numbers as one value. Whole numbers take the bitwise
operators, and floats `<=` and `==`, which give a uint16 of 0 or 1 in each lane. The right
operand is another vector, or one number for every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from silvics.arrays import Array

N_LANES = 64
#: LLVM's names for the operators.
_BITWISE = {
    operator.and_: "and_",
    operator.or_: "or_",
    operator.xor: "xor",
    operator.lshift: "shl",
    operator.rshift: "lshr",
}
_COMPARISONS = {operator.le: "<=", operator.eq: "=="}


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, lane: Any) -> None:
        self.lane = lane
        super().__init__(f"Vector({lane})")


@extending.register_model(Vector)
class _Register(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, models: Any, vector: Vector) -> None:
        lane = models.lookup(vector.lane).get_value_type()
        super().__init__(models, vector, ir.VectorType(lane, N_LANES))


def _define(function: Callable[..., Any]) -> None:
    def result_type(left: Any, right: Any) -> Any:
        if not isinstance(left, Vector):
            return None
        return left if function in _BITWISE else Vector(types.uint16)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (vector, other), (left, right) = signature.args, values
        if other != vector:
            lane, lanes = context.cast(builder, right, other, vector.lane), left.type(None)
            first = builder.insert_element(lanes, lane, cgutils.int32_t(0))
            zeros = ir.VectorType(cgutils.int32_t, N_LANES)(None)
            right = builder.shuffle_vector(first, lanes, zeros)
        if function in _BITWISE:
            return getattr(builder, _BITWISE[function])(left, right)
        holds = builder.fcmp_ordered(_COMPARISONS[function], left, right)
        return builder.zext(holds, context.get_value_type(signature.return_type))

    extending.type_callable(function)(lambda context: result_type)
    for other in (Vector, types.Number):
        extending.lower_builtin(function, Vector, other)(emit)


for _function in (*_BITWISE, *_COMPARISONS):
    _define(_function)


def _row_pointer(context: Any, builder: Any, array: Any, values: Any) -> Any:
    matrix, place = context.make_array(array)(context, builder, values[0]), values[1]
    item = cgutils.get_item_pointer(
        context, builder, array, matrix, [place, place.type(0)], False, context.enable_boundscheck
    )
    return builder.bitcast(item, context.get_value_type(Vector(array.dtype)).as_pointer())


def _load(typing: Any, array: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_row_pointer(context, builder, array, values), align=1)

    return Vector(array.dtype)(array, types.intp), emit


def _store(typing: Any, array: Any, row: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _row_pointer(context, builder, array, values), align=1)
        return context.get_dummy_value()

    return types.void(array, types.intp, Vector(array.dtype)), emit


load: Callable[[Array, int], Any] = extending.intrinsic(_load)
store: Callable[[Array, int, Any], None] = extending.intrinsic(_store)
