"""Give each row of a node a histogram slot, in the order of its value, without sorting.

A narrow range of codes is used as it is. Otherwise the codes that occur set bits in a bitmap, and
a row's slot is the number of bits below its own. No loop branches on the data.
"""

from silvics.arrays import Array
from silvics.compiler.intrinsics import popcount
from silvics.tree.grow.workspace import Ranking


def assign_slots(ranking: Ranking, n_rows: int, low: int, high: int, n_columns: int) -> int:
    """Fill `slots` from `keys`, and return their number. The first and last are not empty."""
    keys, slots, span = ranking.keys, ranking.slots, high - low + 1
    if span * n_columns <= 2 * n_rows + 16:
        for i in range(n_rows):
            slots[i] = keys[i] - low
        for slot in range(span):
            ranking.code_of_slot[slot] = low + slot
        return span
    n_slots = _rank_by_bitmap(ranking, n_rows, low, span)
    for i in range(n_rows):
        ranking.code_of_slot[slots[i]] = keys[i]
    return n_slots


def _rank_by_bitmap(ranking: Ranking, n_rows: int, low: int, span: int) -> int:
    keys, slots = ranking.keys, ranking.slots
    # Where the bitmap would be longer than the rows, rank by the top bits, then by 6 more a round.
    shift = 0
    while span >> shift > 64 * (2 * n_rows + 8):
        shift += 6
    for i in range(n_rows):
        slots[i] = (keys[i] - low) >> shift
    n_slots = ((span - 1) >> shift >> 6) + 1
    while True:
        n_slots = _close_gaps(ranking, n_rows, n_slots)
        if shift == 0:
            return n_slots
        shift -= 6
        for i in range(n_rows):
            slots[i] = (slots[i] << 6) | (((keys[i] - low) >> shift) & 63)


def _close_gaps(ranking: Ranking, n_rows: int, n_words: int) -> int:
    slots, bitmap = ranking.slots, ranking.bitmap
    for word in range(n_words):
        bitmap[word] = 0
    for i in range(n_rows):
        bitmap[slots[i] >> 6] |= 1 << (slots[i] & 63)
    n_slots = 0
    for word in range(n_words):
        ranking.bits_before[word] = n_slots
        n_slots += popcount(bitmap[word])
    for i in range(n_rows):
        word = slots[i] >> 6
        slots[i] = ranking.bits_before[word] + popcount(bitmap[word] & ~(-1 << (slots[i] & 63)))
    return n_slots


def is_empty(sums: Array, slot: int) -> bool:
    """Signed statistics may cancel, but the weight is among the sums, and cannot."""
    is_any = False
    for column in range(sums.shape[1]):
        is_any |= sums[slot, column] != 0
    return not is_any


def count_rows(slots: Array, n_rows: int, n_slots: int, sizes: Array) -> None:
    """The number of rows in each slot."""
    for slot in range(n_slots):
        sizes[slot] = 0
    for i in range(n_rows):
        sizes[slots[i]] += 1


def sort_in_place(values: Array) -> None:
    """Shell sort, since numba's own sort allocates."""
    gap = 1
    while gap < len(values) // 3:
        gap = 3 * gap + 1
    while gap > 0:
        for i in range(gap, len(values)):
            value, at = values[i], i
            while at >= gap and values[at - gap] > value:
                values[at] = values[at - gap]
                at -= gap
            values[at] = value
        gap //= 3
