"""The random cuts of extremely randomised trees: one for each numeric feature at a node."""

import numpy as np

from silvics.arrays import Array
from silvics.compiler.intrinsics import address_of, array_at, signed, unsigned
from silvics.compiler.vectors import load, store
from silvics.tree.grow.batching import end_sweep
from silvics.tree.grow.codes import Column
from silvics.tree.grow.gathering import key_range
from silvics.tree.grow.randomness import random_share
from silvics.tree.grow.records import Candidate
from silvics.tree.grow.samples import dequantised, fill_histogram
from silvics.tree.grow.two_values import batch_cut_by_bit, has_few_classes
from silvics.tree.grow.workspace import LANES, NodeRows, Parameters, Workspace

#: Up to so many rows, looking up each one's value is faster than a search among all the values.
_MOST_ROWS_TO_LOOK_UP = 24


def draw_cut(
    parameters: Parameters,
    work: Workspace,
    column: Column,
    low: int,
    high: int,
    split: Candidate,
    n_keys: int,
) -> int:
    """Draw a threshold evenly between the values of two codes. Returns a code that parts the rows.

    `n_keys` is the number of the node's keys, if they are gathered and none is missing; else 0.
    """
    values, share = parameters.distinct[column.first_value :], random_share(work.state[0])
    split.threshold = (1 - share) * values[low] + share * values[high]
    if not values[low] <= split.threshold < values[high]:  # an end is infinite
        split.threshold = values[low]
    if 0 < n_keys <= _MOST_ROWS_TO_LOOK_UP:
        for key in work.ranking.keys[:n_keys]:
            low = max(low, signed(key) & -signed(values[key] <= split.threshold))
        return low + 1
    n_left = high - low
    while n_left > 1:  # a binary search with no branch to mispredict
        half = n_left >> 1
        low += half & -signed(values[unsigned(low + half)] <= split.threshold)
        n_left -= half
    return low + 1


def batch_one_cut(
    parameters: Parameters,
    work: Workspace,
    samples: NodeRows,
    weights: Array,
    column: Column,
    cut: int,
    candidate: int,
) -> None:
    """Add a cut to the batch, which must have room. No value may be missing."""
    state, ranking, n_columns = work.state[0], work.ranking, len(samples.totals)
    # A histogram of two slots waits on its own stores, so masked sums are faster. They read the
    # node's own rows, which a feature with a common value may have collapsed.
    has_own_rows = column.common < 0 and parameters.counts_directly
    if weights.ndim == 1 and has_own_rows and has_few_classes(samples):
        words = work.rows.spare_weights
        for i in range(len(samples.rows)):
            words[i] = ranking.keys[i] >= cut
        batch_cut_by_bit(work, samples, words, signed(1), True, cut, candidate)
        return
    if weights.ndim == 2 and n_columns <= LANES:
        _sum_each_side(work, samples, weights, cut)
    else:
        for i in range(len(samples.rows)):
            ranking.slots[i] = ranking.keys[i] >= cut
        shape = signed(2), n_columns
        fill_histogram(work.histogram, ranking.slots, samples.labels, samples.weights, shape)
    table = state.n_batched
    for cell in range(2 * n_columns):
        total = dequantised(work.histogram.sums[cell], state.unit)
        work.batch.tables[unsigned(2 * n_columns * table + cell)] = total
    work.batch.cuts[unsigned(table)] = cut
    end_sweep(work, candidate, signed(0), table + 1, signed(1))


def _sum_each_side(work: Workspace, samples: NodeRows, weights: Array, cut: int) -> None:
    """The histogram of two slots, for statistics that fit one vector."""
    n_columns, sums = len(samples.totals), work.histogram.sums
    # The last row's vector runs past that row, into the spare rows that `allocate` leaves.
    flat = array_at(address_of(weights), (weights.size + LANES,), np.float64)
    left = load(samples.dequantised_totals, 0, LANES) * 0.0
    for i in range(len(samples.rows)):
        left = left + load(flat, i * n_columns, LANES) * signed(work.ranking.keys[i] < cut)
    store(sums, 0, left)
    for column in range(n_columns):
        sums[n_columns + column] = samples.totals[column] - sums[column]


def merge_keys(
    parameters: Parameters, work: Workspace, column: Column, n_rows: int, split: Candidate
) -> tuple[int, int]:
    """Draw a cut, and make one key of those on each side, so that a sweep finds no other cut.

    The sweep then deals with missing values and `min_samples_leaf`. Returns the keys' new range.
    """
    keys, low, high = work.ranking.keys, column.missing_code, -1
    for i in range(n_rows):
        if keys[i] != column.missing_code:
            low, high = min(low, signed(keys[i])), max(high, signed(keys[i]))
    if low < high:
        cut = draw_cut(parameters, work, column, low, high, split, signed(0))
        for i in range(n_rows):
            if keys[i] != column.missing_code:
                keys[i] = cut if keys[i] >= cut else cut - 1
    return key_range(keys, n_rows)
