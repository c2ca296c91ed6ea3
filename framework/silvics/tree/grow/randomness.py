"""The kernel's random numbers."""

from silvics.arrays import Array
from silvics.compiler.intrinsics import address_of, prefetch, signed, unsigned
from silvics.tree.grow.records import State

# Knuth's constants for a 64-bit linear congruential generator, whose top bits are the good ones.
_MULTIPLIER, _INCREMENT = 6364136223846793005, 1442695040888963407
_BITS = 31


def random_below(state: State, bound: int) -> int:
    state.random = _following(state.random)
    return _below(state.random, bound)


def random_share(state: State) -> float:
    """A uniform number from 0 to below 1."""
    return random_below(state, 1 << _BITS) / (1 << _BITS)


def prefetch_draws(state: State, columns: Array, undrawn: Array) -> None:
    """Prefetch the next two features to be drawn, since few of thousands are in the cache."""
    if len(undrawn) >= 2:
        word = _following(state.random)
        first = undrawn[unsigned(_below(word, len(undrawn)))]
        second = undrawn[unsigned(1 + _below(_following(word), len(undrawn) - 1))]
        prefetch(columns[unsigned(first)].address)
        prefetch(address_of(columns) + second * columns.itemsize)


def _following(word: int) -> int:
    return signed(unsigned(word) * unsigned(_MULTIPLIER) + unsigned(_INCREMENT))


def _below(word: int, bound: int) -> int:
    return (signed(unsigned(word) >> unsigned(64 - _BITS)) * bound) >> _BITS
