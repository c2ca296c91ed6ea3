"""The kernel's random numbers, and the random cuts of extremely randomised trees."""

from silvics.arrays import Array, Floats
from silvics.compiler.intrinsics import address_of, prefetch, signed, unsigned
from silvics.tree.grow.codes import Column
from silvics.tree.grow.gathering import key_range
from silvics.tree.grow.records import Candidate, State
from silvics.tree.grow.workspace import Workspace

# Knuth's constants for a 64-bit linear congruential generator, whose top bits are the good ones.
_MULTIPLIER, _INCREMENT = 6364136223846793005, 1442695040888963407
_BITS = 31


def random_below(state: State, bound: int) -> int:
    state.random = _following(state.random)
    return _below(state.random, bound)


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


def draw_cut(
    work: Workspace, column: Column, n_rows: int, distinct: Floats, split: Candidate
) -> tuple[int, int]:
    """Draw a threshold evenly between the node's least and greatest value.

    The keys on each side of it become one key, so no other cut is left. Returns their new range.
    """
    keys, values = work.ranking.keys, distinct[column.first_value :]
    low, high = column.missing_code, -1
    for key in keys[:n_rows]:
        if key != column.missing_code:
            low, high = min(low, signed(key)), max(high, signed(key))
    if low < high:
        share = random_below(work.state[0], 1 << _BITS) / (1 << _BITS)
        threshold = (1 - share) * values[low] + share * values[high]
        if not values[low] <= threshold < values[high]:  # an end is infinite
            threshold = values[low]
        while high - low > 1:
            middle = (low + high) // 2
            if values[middle] <= threshold:
                low = middle
            else:
                high = middle
        for i in range(n_rows):
            if keys[i] != column.missing_code:
                keys[i] = high if keys[i] >= high else low
        split.threshold = threshold
    return key_range(keys, n_rows)
