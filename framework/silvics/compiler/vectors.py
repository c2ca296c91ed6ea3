"""SIMD vectors, for loops that are too short for LLVM to vectorise well.

`load(array, index, n_lanes)` gives so many numbers, from `array[index]` on, as one value. Vectors
take +, − and ×, and those of whole numbers the bitwise operators. `<`, `<=` and `==` give a
boolean in each lane. The right operand is another vector, or one number for every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from silvics.arrays import Array

#: LLVM's names for the operators on whole numbers. Those on floats begin with an f.
_OPERATORS = {
    operator.add: "add",
    operator.sub: "sub",
    operator.mul: "mul",
    operator.and_: "and_",
    operator.or_: "or_",
    operator.xor: "xor",
    operator.lshift: "shl",
    operator.rshift: "lshr",
}
_COMPARISONS = {operator.lt: "<", operator.le: "<=", operator.eq: "=="}
#: A whole number in the low bits of this float is added to it.
_BIAS, _BITS_OF_BIAS = 2.0**52, 0x4330000000000000


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, lane: Any, n_lanes: int) -> None:
        self.lane, self.n_lanes = lane, n_lanes
        super().__init__(f"Vector({lane}, {n_lanes})")


@extending.register_model(Vector)
class _Register(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, models: Any, vector: Vector) -> None:
        number = models.lookup(vector.lane).get_value_type()
        super().__init__(models, vector, ir.VectorType(number, vector.n_lanes))


def _define(function: Callable[..., Any]) -> None:
    def result_type(left: Any, right: Any) -> Any:
        if not isinstance(left, Vector):
            return None
        return left if function in _OPERATORS else Vector(types.boolean, left.n_lanes)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (vector, other), (left, right) = signature.args, values
        if other != vector:
            number, lanes = context.cast(builder, right, other, vector.lane), left.type(None)
            first = builder.insert_element(lanes, number, cgutils.int32_t(0))
            zeros = ir.VectorType(cgutils.int32_t, vector.n_lanes)(None)
            right = builder.shuffle_vector(first, lanes, zeros)
        is_float = isinstance(vector.lane, types.Float)
        if function in _OPERATORS:
            return getattr(builder, "f" * is_float + _OPERATORS[function])(left, right)
        compare = builder.fcmp_ordered if is_float else builder.icmp_unsigned
        return compare(_COMPARISONS[function], left, right)

    extending.type_callable(function)(lambda context: result_type)
    for other in (Vector, types.Number):
        extending.lower_builtin(function, Vector, other)(emit)


for _function in (*_OPERATORS, *_COMPARISONS):
    _define(_function)


def _pointer(context: Any, builder: Any, array: Any, values: Any, vector: Vector) -> Any:
    whole, start = context.make_array(array)(context, builder, values[0]), values[1]
    for length in cgutils.unpack_tuple(builder, whole.shape)[1:]:
        start = builder.mul(start, length)
    if context.enable_boundscheck:
        for item in (start, builder.add(start, start.type(vector.n_lanes - 1))):
            cgutils.do_boundscheck(context, builder, item, whole.nitems)
    first = builder.gep(whole.data, [start])
    return builder.bitcast(first, context.get_value_type(vector).as_pointer())


def _load(typing: Any, array: Any, index: Any, n_lanes: Any) -> Any:
    vector = Vector(array.dtype, n_lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, array, values, vector), align=1)

    return vector(array, types.intp, n_lanes), emit


def _store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _pointer(context, builder, array, values, vector), align=1)
        return context.get_dummy_value()

    return types.void(array, types.intp, Vector(array.dtype, vector.n_lanes)), emit


def _widen(typing: Any, vector: Any, dtype: Any) -> Any:
    result = Vector(dtype.dtype, vector.n_lanes)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        extend = builder.sext if vector.lane == types.boolean else builder.zext
        return extend(values[0], context.get_value_type(result))

    return result(vector, dtype), emit


def _in_units(typing: Any, vector: Any, unit: Any) -> Any:
    result = Vector(types.float64, vector.n_lanes)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if vector == result:
            return values[0]
        whole, floats = values[0], context.get_value_type(result)
        biased = builder.or_(whole, whole.type([_BITS_OF_BIAS] * vector.n_lanes))
        exact = builder.fsub(builder.bitcast(biased, floats), floats([_BIAS] * vector.n_lanes))
        times = context.get_function(operator.mul, result(result, unit))
        return times(builder, (exact, values[1]))

    return result(vector, unit), emit


def _as_bits(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(vector.n_lanes)), cgutils.intp_t)

    return types.intp(Vector(types.boolean, vector.n_lanes)), emit


def _maximum(typing: Any, vector: Any, other: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values), *values)

    return vector(vector, other), emit


def _lane(typing: Any, vector: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return vector.lane(vector, types.intp), emit


def _lane_sum(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = values[0].type
        name = f"llvm.vector.reduce.add.v{kind.count}{kind.element}"
        add_up = builder.module.declare_intrinsic(name, fnty=ir.FunctionType(kind.element, [kind]))
        return builder.call(add_up, values)

    return vector.lane(vector), emit


load: Callable[[Array, int, int], Any] = extending.intrinsic(prefer_literal=True)(_load)
store: Callable[[Array, int, Any], None] = extending.intrinsic(_store)
#: As a wider type of whole number. True becomes a mask, with every bit set.
widen: Callable[[Any, type], Any] = extending.intrinsic(_widen)
#: Whole numbers from 0 to 2**52, times a unit. Floats stay as they are.
in_units: Callable[[Any, float], Any] = extending.intrinsic(_in_units)
#: Booleans as the bits of one number, the first lane lowest.
as_bits: Callable[[Any], int] = extending.intrinsic(_as_bits)
#: The larger float in each lane; the second vector's where either is NaN.
maximum: Callable[[Any, Any], Any] = extending.intrinsic(_maximum)
#: The number in one lane.
lane: Callable[[Any, int], Any] = extending.intrinsic(_lane)
#: The sum of the lanes, which hold whole numbers.
lane_sum: Callable[[Any], int] = extending.intrinsic(_lane_sum)
