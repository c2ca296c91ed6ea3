"""Columns of 32-bit words in as few bits as hold them, and the C that reads them back."""

import math
from collections.abc import Iterator

import attrs
import numpy as np
from numpy.typing import ArrayLike

from silvics.arrays import Array, Floats

#: The reader loads four bytes at once, so it may look this far past the last field.
_PADDING = 3
#: float32 holds every whole number of this many bits.
_FLOAT_BITS = 24
#: The reader counts bits in a uint32_t.
MAX_BYTES = (1 << 29) - 1


@attrs.frozen(eq=False)
class Packed:
    """Words of equal width, each held as `(word - base) >> shift`."""

    numbers: Array
    base: int
    shift: int
    width: int

    @classmethod
    def of(cls, words: Array) -> "Packed":
        base = int(words.min()) if len(words) else 0
        numbers = words - np.uint32(base)
        used = int(np.bitwise_or.reduce(numbers))
        shift = max((used & -used).bit_length() - 1, 0)
        return cls(numbers >> np.uint32(shift), base, shift, (used >> shift).bit_length())

    @property
    def n_bits(self) -> int:
        return len(self.numbers) * self.width

    def bits(self) -> Array:
        """The lowest of each number first."""
        octets = self.numbers.astype("<u4").view(np.uint8).reshape(-1, 4)
        return np.unpackbits(octets, axis=1, count=self.width, bitorder="little").ravel()

    def expression(self, reader: str, offset: int, index: str) -> str:
        if not self.width:
            return f"{self.base}u"
        read = f"{reader}({offset}u + {index} * {self.width}u, {self.width})"
        read = f"({read} << {self.shift})" if self.shift else read
        return f"({read} + {self.base}u)" if self.base else read


@attrs.frozen(eq=False)
class Column:
    """Entry `i` is `index`, looked up in each of `lookups` in turn."""

    lookups: tuple[Packed, ...] = ()
    #: A C expression in `i`.
    index: str = "i"
    #: For a column of floats, the C that makes one of `{word}`.
    as_float: str | None = None

    @classmethod
    def of(cls, given: ArrayLike) -> "Column":
        """The words themselves or, if that is smaller, positions in a list of the distinct ones."""
        words = np.asarray(given, np.uint32)
        distinct, positions = np.unique(words, return_inverse=True)
        listed = cls((Packed.of(positions.astype(np.uint32)), Packed.of(distinct)))
        return min(cls((Packed.of(words),)), listed, key=lambda column: column.n_bits)

    @classmethod
    def of_floats(cls, given: ArrayLike) -> "Column":
        words = cls.of(np.asarray(given, np.float32).view(np.uint32))
        return attrs.evolve(words, as_float="{name}_as_float({word})")

    @classmethod
    def of_numbers(cls, numbers: Floats) -> "Column":
        """Floats or, if that is exact and smaller, whole multiples of a power of two."""
        floats = cls.of_floats(numbers)
        exponent = math.frexp(np.abs(numbers).max(initial=0))[1] - _FLOAT_BITS
        steps = np.ldexp(numbers, -exponent)
        if exponent < np.finfo(np.float32).minexp or (steps != np.rint(steps)).any():
            return floats
        # The offset keeps the words positive, and `Packed` drops it with the unused low bits.
        words = cls.of(steps + (1 << _FLOAT_BITS))
        signed = f"(float)((int32_t)({{word}}) - {1 << _FLOAT_BITS})"
        whole = attrs.evolve(words, as_float=f"{signed} * {2.0**exponent:.9e}f")
        return min(floats, whole, key=lambda column: column.n_bits)

    @property
    def n_bits(self) -> int:
        return sum(lookup.n_bits for lookup in self.lookups)


Columns = dict[str, Column]


def n_bits(columns: Columns) -> int:
    return sum(column.n_bits for column in columns.values())


def n_bytes(columns: Columns) -> int:
    return -(-n_bits(columns) // 8) + _PADDING


def as_bytes(columns: Columns) -> bytes:
    bits = [
        lookup.bits() for column in columns.values() for lookup in column.lookups if lookup.width
    ]
    packed = np.packbits(np.concatenate([np.empty(0, np.uint8), *bits]), bitorder="little")
    return packed.tobytes() + bytes(_PADDING)


def readers(columns: Columns, name: str) -> Iterator[tuple[str, tuple[str, str]]]:
    """For each column's name, its C type and C for its entry `i`.

    The header's `NAME_bits(offset, width)` gives bits of `as_bytes`.
    """
    offset = 0
    for title, column in columns.items():
        word = column.index
        for lookup in column.lookups:
            word = lookup.expression(f"{name}_bits", offset, word)
            offset += lookup.n_bits
        if column.as_float is None:
            yield title, ("uint32_t", word)
        else:
            yield title, ("float", column.as_float.format(name=name, word=word))
