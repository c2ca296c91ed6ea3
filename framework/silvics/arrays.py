"""The array types that signatures use, named once."""

import reprlib
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
#: A two-dimensional array, or a SciPy sparse matrix, for which there are no types.
Matrix: TypeAlias = Any

_A = TypeVar("_A", bound=Array)
_CACHE_LINE = 64


def read_only(array: _A) -> _A:
    """A view of `array` that cannot be written through."""
    if not array.flags.writeable:
        return array
    view = array.view()
    view.setflags(write=False)
    return view


def as_floats(given: ArrayLike, name: str = "an array") -> Floats:
    """As the read-only, C-ordered float64 array that kernels take; copied only if need be."""
    if type(given) is np.ndarray and given.dtype == float and given.flags.c_contiguous:
        return read_only(given)  # the very same, even if a pickle has made its dtype anew
    try:
        return read_only(np.ascontiguousarray(given, dtype=float))
    except (TypeError, ValueError):
        raise ValueError(
            f"{name} must hold numbers, in rows of equal length; got {reprlib.repr(given)}"
        ) from None


def as_shares(rows: Array, n_targets: int = 1) -> Floats:
    """Each row divided by its sum, which is added from left to right on every machine.

    With the classes of several targets side by side, the shares of each add up to 1.
    """
    shares: Floats = rows / (rows.cumsum(axis=1)[:, -1:] / n_targets)
    return shares


def aligned(size: int, dtype: type) -> Array:
    """Room for so many numbers from the start of a cache line, which SIMD vectors read fastest."""
    room: Array = np.empty(size + _CACHE_LINE, dtype)
    start = -room.ctypes.data % _CACHE_LINE // room.itemsize
    return room[start : start + size]
