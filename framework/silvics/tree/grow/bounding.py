"""In a large node, rule out most cuts of a numeric feature without ranking its rows.

The rows are counted into some bins of codes. As a cut crosses a bin, its left side stays in a box
of class counts, and a convex score is highest at a corner of that. A bin whose corners all score
below a known cut is hopeless. Each stretch of those is folded into a stand-in row for each class.
"""

from typing import Any

import numpy as np

from silvics.arrays import Array, Floats
from silvics.compiler.intrinsics import as_matrix, signed, unsigned
from silvics.tree.grow.samples import add_row, append_rest, clear, fill_histogram
from silvics.tree.grow.scoring import highest_score, score_tables, tolerance
from silvics.tree.grow.workspace import (
    MOST_BINS,
    MOST_BOUNDED_CLASSES,
    Parameters,
    Samples,
    Workspace,
)

#: Bounds pay from so many rows times the square of the number of a box's corners.
_ROWS_TO_BOUND = 16


def is_large(parameters: Parameters, samples: Samples) -> bool:
    """Whether the node's cuts may be bounded, and its rows are enough for that to pay."""
    n_classes = len(samples.totals)
    may_bound = parameters.bounds_cuts and n_classes <= MOST_BOUNDED_CLASSES
    return may_bound and len(samples.rows) >= _ROWS_TO_BOUND << 2 * n_classes


def can_bound(column: Any, samples: Samples, low: int, high: int) -> bool:
    """Whether a feature is numeric, has no missing value here, and has many codes for its rows."""
    has_many_codes = 2 * (high - low) > len(samples.rows)
    return bool(has_many_codes and not column.n_levels and high < column.missing_code)


def fold_hopeless(
    parameters: Parameters, work: Workspace, samples: Samples, low: int, high: int
) -> Samples:
    """The node with its hopeless rows folded. The keys, from `low` to `high`, move up with them."""
    keys, bins, folded = work.ranking.keys, work.ranking.slots, work.subset
    n_rows, n_classes, shift = len(samples.rows), len(samples.totals), 0
    most_bins = min(int(2 * np.sqrt(n_rows)), MOST_BINS)
    while high - low >> shift >= most_bins:
        shift += 1
    for i in range(n_rows):
        bins[i] = np.uint32(keys[i] - low) >> np.uint32(shift)
    shape = (high - low >> shift) + 1, n_classes
    fill_histogram(work.histogram, bins, samples.labels, samples.weights, shape)
    sums, has_hope = as_matrix(work.histogram.sums, shape[0], n_classes), work.bounds.has_hope
    _judge_bins(parameters, work, samples.shown_totals, sums)
    n_kept = 0
    for i in range(n_rows):
        folded.rows[unsigned(n_kept)] = i
        n_kept += has_hope[bins[i]]
    for i in range(n_kept):
        at = folded.rows[i]
        keys[i], folded.labels[i], folded.weights[i] = (
            keys[at],
            samples.labels[at],
            samples.weights[at],
        )
    rest = work.histogram.left[0, :n_classes]
    clear(rest)
    for at in range(1, len(sums) - 1):
        if not has_hope[at]:
            add_row(rest, signed(0), sums, at)
            if has_hope[at + 1]:
                first, n_kept = n_kept, append_rest(rest, folded.labels, folded.weights, n_kept)
                for i in range(first, n_kept):
                    keys[i] = low + (at << shift)
                clear(rest)
    rows, weights = folded.rows[:n_kept], folded.weights[:n_kept]
    return Samples(rows, folded.labels, weights, samples.totals, samples.shown_totals)


def _judge_bins(parameters: Parameters, work: Workspace, totals: Floats, sums: Array) -> None:
    """The first and the last bin always have hope, since a corner of each is no cut at all."""
    state, bounds, (n_bins, n_classes) = work.state[0], work.bounds, sums.shape
    n_inner, n_corners = n_bins - 2, 1 << n_classes
    tables = as_matrix(bounds.tables, n_corners * n_inner, 2 * n_classes)
    for label in range(n_classes):
        for corner in range(n_corners):
            left, is_high = sums[0, label], corner >> label & 1
            for at in range(n_inner):
                count, table = sums[unsigned(at + 1), label], unsigned(corner * n_inner + at)
                tables[table, label] = shown = (left + is_high * count) * state.unit
                tables[table, unsigned(n_classes + label)] = totals[label] - shown
                left += count
    scores = bounds.scores[: len(tables)]
    shape = len(tables), signed(2), n_classes
    score_tables(parameters.score, parameters, state, bounds.tables, scores, shape)
    highest_score(scores)  # which fails on a NaN
    best = max(highest_score(scores[:n_inner]), state.best_score)  # the first corners are cuts
    least, has_hope = best - 2 * tolerance(state, best), bounds.has_hope
    for at in range(n_bins):
        has_hope[at] = (at == 0) | (at > n_inner)
    for corner in range(n_corners):
        for at in range(n_inner):
            score = scores[unsigned(corner * n_inner + at)]
            has_hope[unsigned(at + 1)] |= (score >= least) | (score == -np.inf)
