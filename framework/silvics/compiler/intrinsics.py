"""The few machine operations that kernels need and numba does not offer."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from silvics.arrays import Array


def _popcount(typing: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return (word(word), emit) if isinstance(word, types.Integer) else None


def _call(typing: Any, address: Any, arguments: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = cgutils.unpack_tuple(builder, values[1])
        prototype = ir.FunctionType(ir.VoidType(), [word.type for word in words])
        builder.call(builder.inttoptr(values[0], prototype.as_pointer()), words)
        return context.get_dummy_value()

    return types.void(types.intp, types.UniTuple(types.intp, len(arguments))), emit


def _address_of(typing: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return builder.ptrtoint(data, cgutils.intp_t)

    return types.intp(array), emit


def _array_at(typing: Any, address: Any, shape: Any, dtype: Any) -> Any:
    result = types.Array(dtype.dtype, len(shape), "C")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        item = context.get_data_type(result.dtype)
        itemsize = cgutils.intp_t(context.get_abi_sizeof(item))
        lengths, strides = cgutils.unpack_tuple(builder, values[1]), [itemsize]
        for length in reversed(lengths[1:]):
            strides.insert(0, builder.mul(strides[0], length))
        array = context.make_array(result)(context, builder)
        data = builder.inttoptr(values[0], item.as_pointer())
        context.populate_array(
            array, data=data, shape=lengths, strides=strides, itemsize=itemsize, meminfo=None
        )
        return array._getvalue()

    return result(types.intp, types.UniTuple(types.intp, len(shape)), dtype), emit


def _as_matrix(typing: Any, buffer: Any, n_rows: Any, n_columns: Any) -> Any:
    result = types.Array(buffer.dtype, 2, "C")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flat = context.make_array(buffer)(context, builder, values[0])
        if context.enable_boundscheck:
            room = builder.add(flat.nitems, cgutils.intp_t(1))
            cgutils.do_boundscheck(context, builder, builder.mul(*values[1:]), room)
        matrix = context.make_array(result)(context, builder)
        strides = [builder.mul(flat.itemsize, values[2]), flat.itemsize]
        context.populate_array(
            matrix,
            data=flat.data,
            shape=values[1:],
            strides=strides,
            itemsize=flat.itemsize,
            meminfo=None,
        )
        return matrix._getvalue()

    return result(buffer, types.intp, types.intp), emit


def _read_only_view(typing: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        context.nrt.incref(builder, array, values[0])
        return values[0]

    return array.copy(readonly=True)(array), emit


read_only_view: Callable[[Array], Array] = intrinsic(_read_only_view)
#: The number of set bits in a 64-bit word.
popcount: Callable[[Any], int] = intrinsic(_popcount)
#: Call the C function at an address with a tuple of whole numbers.
call: Callable[[int, tuple[int, ...]], None] = intrinsic(_call)
address_of: Callable[[Array], int] = intrinsic(_address_of)
#: The array of a shape and a dtype whose first item lies at an address.
array_at: Callable[[int, tuple[int, ...], Any], Array] = intrinsic(_array_at)
#: The start of a flat buffer as a matrix of so many rows and columns. It costs nothing.
as_matrix: Callable[[Array, Any, Any], Array] = intrinsic(_as_matrix)
#: As an int64. A constant passed through this does not make numba compile its callee once more.
signed: Callable[[Any], int] = cast(Any, np.int64)
#: An index that cannot be negative, which spares the test for counting from the end.
unsigned: Callable[[Any], int] = cast(Any, np.uint64)
