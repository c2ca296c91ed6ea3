"""The cuts of a numeric feature at a node, from a histogram.

Cut s sends the slots below s to the left. Missing values have the last slot, so the last cut is
"present against missing", and every cut is tried a second time with them on the left.
"""

from typing import NamedTuple

from silvics.arrays import Array
from silvics.compiler.intrinsics import as_matrix, local_copy, popcount, signed, unsigned
from silvics.compiler.vectors import load, store
from silvics.tree.grow.batching import (
    Sweep,
    end_sweep,
    is_full,
    padded,
    score_batch,
    write_table,
)
from silvics.tree.grow.samples import add_row, clear, copy_row, fill_histogram
from silvics.tree.grow.slots import count_rows, is_empty
from silvics.tree.grow.workspace import LANES, WINDOW_CELLS, NodeRows, Parameters, Workspace

#: As the set of the classes in the slot before the first, so that the first cut is in no run.
_SEVERAL_CLASSES = 0b11


class Window(NamedTuple):
    """Some slots of the histogram."""

    codes: Array
    first: int  #: the range of the cuts that are allowed
    stop: int


def batch_cuts(
    parameters: Parameters,
    work: Workspace,
    samples: NodeRows,
    n_slots: int,
    has_missing: bool,
    candidate: int,
    extended: bool | None,
) -> None:
    """Add the allowed cuts to the batch. The histogram is built and swept a window at a time."""
    histogram, n_columns = work.histogram, len(samples.totals)
    allowed = _allowed_cuts(parameters, work, len(samples.rows), n_slots, has_missing)
    _start_sweeps(work, samples, n_slots - 1, has_missing)
    n_windows, window_bits = 1, 0
    if n_slots * n_columns > WINDOW_CELLS:
        window_bits = _window_bits(n_columns)
        n_windows = ((n_slots - 1) >> window_bits) + 1
    if n_windows > 1:
        _sort_by_window(work, samples, n_windows, window_bits)
    for window in range(n_windows):
        base, size = window << window_bits, n_slots
        slots, labels, weights = work.ranking.slots, samples.labels, samples.weights
        if n_windows > 1:
            start, stop = histogram.window_start[window], histogram.window_start[window + 1]
            size, slots = min(n_slots - base, 1 << window_bits), histogram.slots[start:]
            labels, weights = histogram.labels[start:], histogram.weights[start:stop]
        fill_histogram(histogram, slots, labels, weights, (size, n_columns))
        sums = as_matrix(histogram.sums, size, n_columns)
        for missing_left in range(1 + has_missing):
            first, stop = allowed[missing_left]
            stop = max(min(stop - base, size), 0)
            first = min(max(first - base, 0), stop)
            while stop > first and is_empty(sums, stop - 1):
                stop -= 1
            for slot in range(first):
                add_row(histogram.left[missing_left, :n_columns], signed(0), sums, slot)
            cuts = Window(work.ranking.code_of_slot[base:], first, stop)
            _sweep(parameters, work, samples, cuts, missing_left, candidate, extended)


def _window_bits(n_columns: int) -> int:
    bits = 6
    while n_columns << (bits + 1) <= WINDOW_CELLS:
        bits += 1
    return bits


def _allowed_cuts(
    parameters: Parameters, work: Workspace, n_rows: int, n_slots: int, has_missing: bool
) -> tuple[tuple[int, int], tuple[int, int]]:
    """The ranges of cuts that leave enough rows on each side: missing right, and missing left."""
    if parameters.min_samples_leaf == 1:
        return (1, n_slots), (1, n_slots - 1)
    sizes = work.rows.spare
    count_rows(work.ranking.slots, n_rows, n_slots, sizes)
    n_missing = signed(sizes[n_slots - 1]) * has_missing
    least, most = parameters.min_samples_leaf, n_rows - parameters.min_samples_leaf
    first = stop = first_left = stop_left = 1
    below = 0
    for cut in range(1, n_slots):
        below += sizes[cut - 1]
        first += below < least
        stop += below <= most
        first_left += below + n_missing < least
        stop_left += below + n_missing <= most
    return (first, stop), (first_left, stop_left)


def _start_sweeps(work: Workspace, samples: NodeRows, last_slot: int, has_missing: bool) -> None:
    """One sweep starts with nothing on the left, the other with the missing values."""
    left, n_columns = work.histogram.left, len(samples.totals)
    clear(left[0, :n_columns])
    if has_missing:
        missing = left[1, :n_columns]
        clear(missing)
        for i in range(len(samples.rows)):
            if work.ranking.slots[i] == last_slot:
                add_row(missing, samples.labels[i], samples.weights, i)


def _sort_by_window(work: Workspace, samples: NodeRows, n_windows: int, window_bits: int) -> None:
    histogram, slots = work.histogram, work.ranking.slots
    fill = histogram.window_start[1:]
    for window in range(n_windows + 1):
        histogram.window_start[window] = 0
    for i in range(len(samples.rows)):
        fill[slots[i] >> window_bits] += 1
    start = 0
    for window in range(n_windows):
        start, fill[window] = start + fill[window], start
    for i in range(len(samples.rows)):
        window = slots[i] >> window_bits
        at = fill[window]
        fill[window] += 1
        histogram.slots[at] = slots[i] - (window << window_bits)
        histogram.labels[at] = samples.labels[i]
        copy_row(samples.weights, i, histogram.weights, signed(at))


def _sweep(
    parameters: Parameters,
    work: Workspace,
    samples: NodeRows,
    window: Window,
    missing_left: int,
    candidate: int,
    extended: bool | None,
) -> None:
    """Add a window's cuts to the batch. The last is not at an empty slot."""
    left, n_columns = work.histogram.left[missing_left], len(samples.totals)
    if is_full(work, n_columns):
        score_batch(parameters, work, n_columns, extended)
    skips_runs = parameters.convex and n_columns <= 64
    # numba compiles the function again for a constant.
    if n_columns == 2:
        end, n_cuts = _write_tables(work, samples, window, left, skips_runs, 2, 2)
    elif n_columns <= LANES:
        end, n_cuts = _write_tables(work, samples, window, left, skips_runs, LANES, LANES)
    else:
        end, n_cuts = _write_tables(
            work, samples, window, left, skips_runs, LANES, padded(n_columns)
        )
    end_sweep(work, candidate, missing_left, end, n_cuts)


def _write_tables(
    work: Workspace,
    samples: NodeRows,
    window: Window,
    left: Array,
    skips_runs: bool,
    n_lanes: int,
    width: int,
) -> tuple[int, int]:
    """Returns where the tables end, and how many cuts are allowed.

    Every slot writes a table, which the next slot overwrites unless the cut is wanted. A convex
    score is highest at an end of a run of one class, so the cuts inside a run are not wanted.
    """
    passed, totals = local_copy(left, width), local_copy(samples.dequantised_totals, width)
    n_columns = 2 if width == 2 else len(samples.totals)  # a constant where it can be
    sweep = Sweep(passed, totals, work.state[0].unit, n_columns, signed(width))
    sums, batch, table = work.histogram.sums, work.batch, signed(work.state[0].n_batched)
    n_cuts, previous, in_run = 0, _SEVERAL_CLASSES, False
    for slot in range(window.first, window.stop):
        classes = write_table(batch.tables, table, sweep, sums, slot * sweep.n_columns, n_lanes)
        batch.cuts[unsigned(table)] = window.codes[unsigned(slot)]
        in_run = skips_runs & (classes == previous) & (popcount(classes) == 1)
        table += (classes != 0) & (not in_run)
        n_cuts += classes != 0
        previous = classes if classes else previous
    store(left, 0, load(passed, 0, n_lanes))  # the rest is in place
    return table + in_run, n_cuts  # the last cut ends a run, and its table is written already
