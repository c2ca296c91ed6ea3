"""Small blocks against all others: look up where the other trees put each of their rows.

A *band* of trees is laid out row by row, a tree to each *lane*, so that one instruction serves many
trees. A small block is counted with the large blocks of every tree and the small ones of earlier
trees, which takes in each pair once.
"""

from typing import Any, NamedTuple

import numpy as np

from silvics import Array, Floats, kernel
from silvics_plugins.overlaps.blocks import LARGE, SMALL, Blocks, Map

_MOST_LANES, _LEAST_LANES, _CELLS_IN_BAND = 128, 32, 1 << 25
_MOST_COMPARED = 96  # rows; in a longer block, tallies cost less than comparing every two rows
_ROWS_TO_FOLD = 24
_ROWS_AT_ONCE = 1 << 14


class _Band(NamedTuple):
    """For each row and lane, the number and the size of the row's block."""

    first_tree: int
    n_trees: int
    n_lanes: int
    numbers: Array
    sizes: Array


class _Room(NamedTuple):
    """What a run of blocks is worked out in."""

    lowest: Array  #: for each lane, the first number of the blocks that count
    counted: Array  #: and how many do
    sums: Floats
    numbers: Array
    others: Array  #: the size of the row's other block, or 0 if that does not count
    unions: Array
    own_sizes: Floats
    tallies: Floats
    overlaps: Floats


def add_small_blocks(blocks: Blocks, labels: range, sums: Floats, map: Map) -> None:
    """Add each pair with a small block to `sums[label, that block's tree, the other's tree]`."""
    n_trees, n_rows = blocks.numbers.shape
    bounds = blocks.starts[blocks.firsts[SMALL, labels.start : labels.stop].ravel()]
    cuts = [0, *(np.flatnonzero(np.diff(bounds // _ROWS_AT_ONCE)) + 1).tolist(), len(bounds)]
    most = min(max(_CELLS_IN_BAND // n_rows, _LEAST_LANES), _MOST_LANES)
    width = -(-n_trees // -(-n_trees // most))
    for first in range(0, n_trees, width):
        band = _band_of(blocks, first, min(width, n_trees - first), map)

        def add_runs(runs: tuple[int, int], band: _Band = band) -> None:
            _add_runs(blocks, band, labels.start, *runs, _room_for(blocks, band), sums)

        map(add_runs, list(zip(cuts, cuts[1:])))


def _aligned(length: int, dtype: Any) -> Array:
    """Starts on a cache line, with a margin for loops that run on to the end of a vector."""
    array = np.empty(length + 2 * _MOST_LANES, dtype)
    return array[-array.ctypes.data % 64 // array.itemsize :]


def _band_of(blocks: Blocks, first: int, n_trees: int, map: Map) -> _Band:
    n_rows, n_lanes = len(blocks.weights), -(-n_trees // 8) * 8
    planes = (_aligned(n_rows * n_lanes, each.dtype) for each in (blocks.numbers, blocks.by_number))
    band, step = _Band(first, n_trees, n_lanes, *planes), _ROWS_AT_ONCE // 4
    starts = range(0, n_rows, step)
    map(lambda at: _lay_out(blocks, at, min(at + step, n_rows), band), starts)
    return band


def _room_for(blocks: Blocks, band: _Band) -> _Room:
    numbers, sizes, lanes = band.numbers.dtype, band.sizes.dtype, band.n_lanes
    n_rows = _MOST_COMPARED + _ROWS_TO_FOLD + 4
    return _Room(
        np.zeros(_MOST_LANES, numbers),
        np.zeros(_MOST_LANES, numbers),
        _aligned(lanes, float),
        _aligned(2 * _MOST_COMPARED * lanes, numbers),
        _aligned(n_rows * lanes, sizes),
        _aligned(n_rows * lanes, sizes),
        np.empty(n_rows),
        np.zeros((lanes, blocks.by_number.shape[1])),
        np.empty(lanes),
    )


@kernel(allocates=False)
def _lay_out(blocks: Blocks, first: int, stop: int, band: _Band) -> None:
    for start in range(first, stop, 32):
        n_rows = min(stop - start, 32)
        for lane in range(band.n_lanes):
            tree = band.first_tree + min(lane, band.n_trees - 1)  # spare lanes repeat the last
            own, size_of = blocks.numbers[tree, start:], blocks.by_number[tree]
            for row in range(n_rows):
                at, number = np.uint64((start + row) * band.n_lanes + lane), own[row]
                band.numbers[at], band.sizes[at] = number, size_of[number]


@kernel(allocates=False)
def _add_runs(
    blocks: Blocks, band: _Band, first_label: int, first: int, stop: int, room: _Room, sums: Floats
) -> None:
    for run in range(first, stop):
        at, tree = divmod(run, sums.shape[1])
        label, n_lanes = first_label + at, 0
        if blocks.counts[SMALL, label, tree] == 0:
            continue
        for lane in range(band.n_trees):
            other = band.first_tree + lane
            counted = blocks.counts[LARGE, label, other] if other != tree else 0
            counted += blocks.counts[SMALL, label, other] if other < tree else 0
            room.lowest[lane], room.counted[lane] = blocks.lowest[label, other], counted
            n_lanes = lane + 1 if counted else n_lanes
        if n_lanes:
            start = blocks.firsts[SMALL, label, tree]
            end = start + blocks.counts[SMALL, label, tree]
            _add_run(blocks, start, end, band, min((n_lanes + 15) // 16 * 16, band.n_lanes), room)
            for lane in range(n_lanes):
                sums[at, tree, band.first_tree + lane] += room.sums[lane]


def _add_run(blocks: Blocks, first: int, stop: int, band: _Band, n_lanes: int, room: _Room) -> None:
    """Leaves in `room.sums` what some blocks of one tree and label add in each lane."""
    room.sums[:n_lanes] = 0
    n_waiting = 0
    for block in range(first, stop):
        rows = blocks.rows[blocks.starts[block] : blocks.starts[block + 1]]
        if len(rows) == 1:
            _add_single(rows[0], blocks.sizes[block], band, n_lanes, room)
        elif blocks.unweighted and len(rows) <= _MOST_COMPARED:
            _compare(rows, band, n_lanes, room, n_waiting)
            n_waiting += len(rows)
        else:
            _tally(rows, blocks.sizes[block], blocks.weights, band, n_lanes, room)
        if n_waiting >= _ROWS_TO_FOLD or block + 1 == stop:
            _fold(room, n_waiting, n_lanes)
            n_waiting = 0


def _counts(number: Any, lane: int, room: _Room) -> Any:
    """Whether a block counts. Unsigned numbers wrap around, so one comparison tests both ends."""
    return room.lowest.dtype.type(number - room.lowest[lane]) < room.counted[lane]


def _add_single(row: int, a: float, band: _Band, n_lanes: int, room: _Room) -> None:
    """A block of one row lies inside each that it meets, and then |A||B| J is |A|²."""
    numbers = band.numbers[row * band.n_lanes :]
    for lane in range(n_lanes):
        room.sums[lane] += a * a if _counts(numbers[lane], lane, room) else 0.0


def _compare(rows: Array, band: _Band, n_lanes: int, room: _Room, first: int) -> None:
    """For each row and lane, note |B| and |A ∪ B|, which is |B| and the rows of A outside B."""
    m, numbers = len(rows), room.numbers
    for i in range(m):
        source, target = rows[i] * band.n_lanes, (first + i) * n_lanes
        theirs, sizes, copy = band.numbers[source:], band.sizes[source:], numbers[i * n_lanes :]
        others, unions = room.others[target:], room.unions[target:]
        for lane in range((n_lanes + 63) // 64 * 64):
            number, size = theirs[lane], sizes[lane]
            copy[lane], unions[lane] = number, size
            others[lane] = size * _counts(number, lane, room)
        room.own_sizes[first + i] = m
    # With the rows twice over, a shift compares each with another, all in one loop.
    again, unions = numbers[m * n_lanes :], room.unions[first * n_lanes :]
    for at in range(m * n_lanes):
        again[at] = numbers[at]
    for shift in range(1, m, 4):
        p, q = numbers[shift * n_lanes :], numbers[min(shift + 1, m) * n_lanes :]
        r, s = numbers[min(shift + 2, m) * n_lanes :], numbers[min(shift + 3, m) * n_lanes :]
        for at in range((m * n_lanes + 31) // 32 * 32):
            own = numbers[at]
            unions[at] += (own != p[at]) + (own != q[at]) + (own != r[at]) + (own != s[at])


def _fold(room: _Room, n_rows: int, n_lanes: int) -> None:
    """Add |A||B| / |A ∪ B| for each row. Four rows share one division, which is the slow step."""
    for first in range(0, n_rows, 4):
        a0, b0, u0 = _noted(room, first, n_rows, n_lanes)
        a1, b1, u1 = _noted(room, first + 1, n_rows, n_lanes)
        a2, b2, u2 = _noted(room, first + 2, n_rows, n_lanes)
        a3, b3, u3 = _noted(room, first + 3, n_rows, n_lanes)
        for j in range(n_lanes):
            top, bottom = _add_fractions(a0 * b0[j], float(u0[j]), a1 * b1[j], float(u1[j]))
            over, under = _add_fractions(a2 * b2[j], float(u2[j]), a3 * b3[j], float(u3[j]))
            top, bottom = _add_fractions(top, bottom, over, under)
            room.sums[j] += top / bottom


def _noted(room: _Room, row: int, n_rows: int, n_lanes: int) -> tuple[float, Array, Array]:
    at = min(row, n_rows - 1) * n_lanes
    return room.own_sizes[row] if row < n_rows else 0.0, room.others[at:], room.unions[at:]


def _add_fractions(a: float, b: float, c: float, d: float) -> tuple[float, float]:
    return a * d + c * b, b * d


def _tally(rows: Array, a: float, weights: Floats, band: _Band, n_lanes: int, room: _Room) -> None:
    """Add up the block's overlaps, then collect each at the first row that lies in it."""
    tallies, overlaps = room.tallies, room.overlaps
    for row in rows:
        numbers, weight = band.numbers[row * band.n_lanes :], weights[row]
        for lane in range(n_lanes):
            tallies[lane, numbers[lane]] += weight
    for row in rows:
        numbers, sizes = band.numbers[row * band.n_lanes :], band.sizes[row * band.n_lanes :]
        for lane in range(n_lanes):
            overlaps[lane], tallies[lane, numbers[lane]] = tallies[lane, numbers[lane]], 0.0
        for lane in range(n_lanes):
            b, both = sizes[lane], overlaps[lane]
            term = a * b * (both / (a + (b - both)))
            room.sums[lane] += term if _counts(numbers[lane], lane, room) else 0.0
