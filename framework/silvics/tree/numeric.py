"""The best cut of a numeric feature at a node.

Cut s sends the slots below s to the left. Missing values have the last slot, so the last cut is
"present against missing", and every cut is tried a second time with them on the left.
"""

from typing import Any

import numpy as np

from silvics.arrays import Array
from silvics.compiler.intrinsics import as_matrix, popcount
from silvics.protocols import TIE
from silvics.tree.scoring import best_score, keep_table, score_tables
from silvics.tree.slots import count_rows, count_slots
from silvics.tree.workspace import WINDOW_CELLS, Node, Rules, Tally, Workspace


def best_cut(
    rules: Rules, work: Workspace, node: Node, n_slots: int, has_missing: bool, candidate: Any
) -> None:
    """Fill in the candidate. The histogram is built and swept one window of slots at a time."""
    tally, n_classes = work.tally, len(node.totals)
    allowed = _allowed_cuts(rules, work, len(node.rows), n_slots, has_missing)
    if has_missing:
        _count_missing(work, node, n_slots - 1)
    window_bits = _window_bits(n_classes)
    n_windows = ((n_slots - 1) >> window_bits) + 1
    if n_windows > 1:
        _sort_by_window(work, node, n_windows, window_bits)
    candidate.n_branches = 2
    for label in range(n_classes):
        tally.histogram[label] = 0
    for window in range(n_windows):
        base = window << window_bits
        size = min(n_slots - base, 1 << window_bits)
        slots, part = work.ranking.slots, node
        if n_windows > 1:
            start, stop = tally.window_start[window], tally.window_start[window + 1]
            slots = tally.slots[start:stop]
            part = Node(node.rows, tally.labels[start:stop], tally.weights[start:stop], node.totals)
        count_slots(tally, slots, part, size, n_classes)
        _accumulate(tally.histogram, size, n_classes)
        for missing_left in range(1 + has_missing):
            first, stop = allowed[missing_left]
            cuts = (max(first - base, 0), min(stop - base, size))
            _sweep(rules, work, node, base, cuts, missing_left, candidate)
        for label in range(n_classes):
            tally.histogram[label] = tally.histogram[size * n_classes + label]


def _window_bits(n_classes: int) -> int:
    bits = 6
    while n_classes << (bits + 1) <= WINDOW_CELLS:
        bits += 1
    return bits


def _allowed_cuts(
    rules: Rules, work: Workspace, n_rows: int, n_slots: int, has_missing: bool
) -> tuple[tuple[int, int], tuple[int, int]]:
    """The ranges of cuts that leave enough rows on each side: missing right, and missing left."""
    if rules.min_samples_leaf == 1:
        return (1, n_slots), (1, n_slots - 1)
    sizes = work.rows.spare
    count_rows(work.ranking.slots, n_rows, n_slots, sizes)
    n_missing = np.int64(sizes[n_slots - 1]) * has_missing
    least, most = rules.min_samples_leaf, n_rows - rules.min_samples_leaf
    first = stop = first_left = stop_left = 1
    below = 0
    for cut in range(1, n_slots):
        below += sizes[cut - 1]
        first += below < least
        stop += below <= most
        first_left += below + n_missing < least
        stop_left += below + n_missing <= most
    return (first, stop), (first_left, stop_left)


def _count_missing(work: Workspace, node: Node, missing_slot: int) -> None:
    missing = work.tally.missing[1]
    for label in range(len(node.totals)):
        missing[label] = 0
    for i in range(len(node.rows)):
        missing[node.labels[i]] += node.weights[i] * (work.ranking.slots[i] == missing_slot)


def _sort_by_window(work: Workspace, node: Node, n_windows: int, window_bits: int) -> None:
    tally, slots = work.tally, work.ranking.slots
    fill = tally.window_start[1:]
    for window in range(n_windows + 1):
        tally.window_start[window] = 0
    for i in range(len(node.rows)):
        fill[slots[i] >> window_bits] += 1
    start = 0
    for window in range(n_windows):
        start, fill[window] = start + fill[window], start
    for i in range(len(node.rows)):
        window = slots[i] >> window_bits
        at = fill[window]
        fill[window] += 1
        tally.slots[at] = slots[i] - (window << window_bits)
        tally.labels[at], tally.weights[at] = node.labels[i], node.weights[i]


def _accumulate(histogram: Array, n_slots: int, n_classes: int) -> None:
    """Make row s of the histogram the weight of the slots below s."""
    later = histogram[n_classes:]
    for cell in range(n_slots * n_classes):
        later[cell] += histogram[cell]


def _sweep(
    rules: Rules,
    work: Workspace,
    node: Node,
    base: int,
    cuts: tuple[int, int],
    missing_left: int,
    candidate: Any,
) -> None:
    """Score a range of cuts in the window that starts at slot `base`, and keep the best."""
    tally, n_classes = work.tally, len(node.totals)
    n_tables, n_cuts = _list_cuts(tally, cuts[0], cuts[1], rules.convex and n_classes <= 64)
    if n_tables == 0:
        return
    unit, ahead = work.state[0].unit, tally.missing[missing_left]
    if n_classes == 2:  # the same call, which the compiler unrolls when it knows the width
        _write_tables(tally, n_tables, np.int64(2), node.totals, ahead, unit)
    else:
        _write_tables(tally, n_tables, n_classes, node.totals, ahead, unit)
    score_tables(rules, work, n_tables, np.int64(2), n_classes)
    best, n_forbidden = best_score(tally.scores, n_tables)
    candidate.n_cuts += n_cuts - n_forbidden
    score, cut = tally.scores[best], work.ranking.code_of_slot[base + tally.cuts[best]]
    if score > candidate.score + TIE or (score >= candidate.score - TIE and cut < candidate.cut):
        candidate.cut, candidate.missing_go_to_left = cut, missing_left
        keep_table(work, candidate, best, n_classes)


def _list_cuts(tally: Tally, first: int, stop: int, skip_runs: bool) -> tuple[int, int]:
    """List the cuts to score, and count all that there are.

    A convex score is highest at an end of a run of one class, so the cuts inside can be skipped.
    The first and last cut of the range are such ends too.
    """
    marks, cuts = tally.marks[first:stop], tally.cuts
    n_listed = n_cuts = last = 0
    mixed = 0 if skip_runs else 3
    previous = 3
    for at in range(len(marks)):
        here = marks[at]
        cuts[np.uint64(n_listed)] = first + at
        n_listed += (here != 0) & (popcount(here | previous | mixed) > 1)
        n_cuts += here != 0
        previous = here if here else previous
        last = at if here else last
    if n_cuts:
        cuts[n_listed] = first + last
        n_listed += cuts[n_listed - 1] != first + last
    return n_listed, n_cuts


def _write_tables(
    tally: Tally, n_tables: int, n_classes: Any, totals: Array, ahead: Array, unit: float
) -> None:
    below = as_matrix(tally.histogram, tally.cuts[n_tables - 1] + 1, n_classes)
    tables = as_matrix(tally.tables, 2 * n_tables, n_classes)
    for table in range(n_tables):
        cut = tally.cuts[table]
        for label in range(n_classes):
            left = below[cut, label] + ahead[label]
            tables[2 * table, label] = left * unit
            tables[2 * table + 1, label] = (totals[label] - left) * unit
