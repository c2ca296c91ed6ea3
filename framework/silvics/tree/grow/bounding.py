"""In a large node, rule out most cuts of a numeric feature without ranking its rows.

The rows are counted into some bins of codes. As a cut crosses a bin, its left side stays in a box
of class counts, and a convex score is highest at a corner of that. A bin whose corners all score
below a known cut is pruned. Each run of pruned bins is collapsed into one row for each class.
"""

import numpy as np

from silvics.arrays import Array, Floats
from silvics.compiler.intrinsics import as_matrix, signed, unsigned
from silvics.tree.grow.codes import Column
from silvics.tree.grow.samples import add_row, append_collapsed, clear, fill_histogram
from silvics.tree.grow.scoring import highest_score, score_tables, tolerance
from silvics.tree.grow.workspace import (
    MOST_BINS,
    MOST_BOUNDED_CLASSES,
    NodeRows,
    Parameters,
    Workspace,
)

#: Bounds pay from so many rows times the square of the number of a box's corners.
_ROWS_TO_BOUND = 16


def is_large(parameters: Parameters, samples: NodeRows) -> bool:
    """Whether the node's cuts may be bounded, and its rows are enough for that to pay."""
    n_classes = len(samples.totals)
    may_bound = parameters.bounds_cuts and n_classes <= MOST_BOUNDED_CLASSES
    return may_bound and len(samples.rows) >= _ROWS_TO_BOUND << 2 * n_classes


def can_bound(column: Column, samples: NodeRows, low: int, high: int) -> bool:
    """Whether a feature is numeric, has no missing value here, and has many codes for its rows."""
    has_many_codes = 2 * (high - low) > len(samples.rows)
    return bool(has_many_codes and not column.n_levels and high < column.missing_code)


def prune_bins(
    parameters: Parameters, work: Workspace, samples: NodeRows, low: int, high: int
) -> NodeRows:
    """The node with the rows of pruned bins collapsed. The keys are compacted likewise."""
    keys, bins, collapsed = work.ranking.keys, work.ranking.slots, work.subset
    n_rows, n_classes, shift = len(samples.rows), len(samples.totals), 0
    most_bins = min(int(2 * np.sqrt(n_rows)), MOST_BINS)
    while high - low >> shift >= most_bins:
        shift += 1
    for i in range(n_rows):
        bins[i] = np.uint32(keys[i] - low) >> np.uint32(shift)
    shape = (high - low >> shift) + 1, n_classes
    fill_histogram(work.histogram, bins, samples.labels, samples.weights, shape)
    sums, is_kept = as_matrix(work.histogram.sums, shape[0], n_classes), work.bounds.is_kept
    _bound_bins(parameters, work, samples.dequantised_totals, sums)
    n_kept = signed(0)
    for i in range(n_rows):
        collapsed.rows[unsigned(n_kept)] = i
        n_kept += is_kept[bins[i]]
    for i in range(n_kept):
        at = collapsed.rows[i]
        keys[i], collapsed.labels[i], collapsed.weights[i] = (
            keys[at],
            samples.labels[at],
            samples.weights[at],
        )
    rest = work.histogram.left[0, :n_classes]
    clear(rest)
    for at in range(1, len(sums) - 1):
        if not is_kept[at]:
            add_row(rest, signed(0), sums, at)
            if is_kept[at + 1]:
                first, n_kept = (
                    n_kept,
                    append_collapsed(rest, collapsed.labels, collapsed.weights, n_kept),
                )
                for i in range(first, n_kept):
                    keys[i] = low + (at << shift)
                clear(rest)
    rows, weights = collapsed.rows[:n_kept], collapsed.weights[:n_kept]
    return NodeRows(rows, collapsed.labels, weights, samples.totals, samples.dequantised_totals)


def _bound_bins(parameters: Parameters, work: Workspace, totals: Floats, sums: Array) -> None:
    """The first and the last bin are always kept, since a corner of each is no cut at all."""
    state, bounds, (n_bins, n_classes) = work.state[0], work.bounds, sums.shape
    n_inner, n_corners = n_bins - 2, 1 << n_classes
    tables = as_matrix(bounds.tables, n_corners * n_inner, 2 * n_classes)
    for label in range(n_classes):
        for corner in range(n_corners):
            left, is_high = sums[0, label], corner >> label & 1
            for at in range(n_inner):
                count, table = sums[unsigned(at + 1), label], unsigned(corner * n_inner + at)
                tables[table, label] = scaled = (left + is_high * count) * state.unit
                tables[table, unsigned(n_classes + label)] = totals[label] - scaled
                left += count
    scores = bounds.scores
    shape = len(tables), signed(2), n_classes
    score_tables(parameters.score, parameters, state, bounds.tables, scores, shape)
    highest_score(scores, len(tables))  # which fails on a NaN
    best = state.best_score
    for at in range(n_inner):  # the first corners are cuts
        best = max(best, scores[at])
    least, is_kept = best - 2 * tolerance(state, best), bounds.is_kept
    for at in range(n_bins):
        is_kept[at] = (at == 0) | (at > n_inner)
    for corner in range(n_corners):
        for at in range(n_inner):
            score = scores[unsigned(corner * n_inner + at)]
            is_kept[unsigned(at + 1)] |= (score >= least) | (score == -np.inf)
