"""The few machine operations that kernels need and numba does not offer."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba.extending import intrinsic

from silvics.arrays import Array
from silvics.compiler import numba_internals

read_only_view: Callable[[Array], Array] = intrinsic(numba_internals.read_only_view)
#: The number of set bits in a 64-bit word.
popcount: Callable[[Any], int] = intrinsic(numba_internals.popcount)
#: Call the C function at an address with a tuple of whole numbers.
call: Callable[[int, tuple[int, ...]], None] = intrinsic(numba_internals.call)
#: Have the processor fetch what lies at an address, which need not be valid.
prefetch: Callable[[int], None] = intrinsic(numba_internals.prefetch)
address_of: Callable[[Array], int] = intrinsic(numba_internals.address_of)
#: The array of a shape and a dtype whose first item lies at an address.
array_at: Callable[[int, tuple[int, ...], Any], Array] = intrinsic(numba_internals.array_at)
#: The start of a flat buffer as a matrix of so many rows and columns. It costs nothing.
as_matrix: Callable[[Array, Any, Any], Array] = intrinsic(numba_internals.as_matrix)
#: If the length is a constant, the start of an array on the stack, from where it can move into
#: registers. Otherwise the array itself. For kernels that do not allocate.
local_copy: Callable[[Array, int], Array] = intrinsic(prefer_literal=True)(
    numba_internals.local_copy
)
#: As an int64. A constant passed through this does not make numba compile its callee once more.
signed: Callable[[Any], int] = cast(Any, np.int64)
#: An index that cannot be negative, which spares the test for counting from the end.
unsigned: Callable[[Any], int] = cast(Any, np.uint64)


def trailing_zeros(word: int) -> int:
    """The place of the lowest set bit."""
    return popcount(~word & (word - 1))
