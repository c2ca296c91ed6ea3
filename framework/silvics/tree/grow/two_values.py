"""The one cut of a numeric feature with two values, such as a one-hot column.

Its classes are counted from the bits of `Codes.uncommon`, several rows at a time.
"""

import numpy as np

from silvics.arrays import Array
from silvics.compiler.intrinsics import signed, unsigned
from silvics.compiler.vectors import lane_sum, load, widen
from silvics.tree.grow.batching import end_sweep
from silvics.tree.grow.codes import Column
from silvics.tree.grow.workspace import LANES, NodeRows, Workspace

#: With more, it is faster to go through the rarer value's rows one by one.
_MOST_CLASSES = 6


def has_few_classes(samples: NodeRows) -> bool:
    return len(samples.totals) <= _MOST_CLASSES


def can_count_bits(column: Column, samples: NodeRows) -> bool:
    has_bit = column.bit >= 0 and column.top_code == 1 and not column.n_levels
    return bool(has_bit and has_few_classes(samples))


def batch_only_cut(work: Workspace, samples: NodeRows, column: Column, candidate: int) -> bool:
    """Add the cut to the batch, which must have room. Returns False if every row has the bit."""
    words, mask = work.splits.uncommon[unsigned(column.bit >> 6)], 1 << (column.bit & 63)
    return batch_cut_by_bit(work, samples, words, mask, column.common != 1, signed(1), candidate)


def batch_cut_by_bit(
    work: Workspace,
    samples: NodeRows,
    words: Array,
    mask: int,
    marked_go_right: bool,
    cut: int,
    candidate: int,
) -> bool:
    """The same for any cut, given a word for each of the node's rows and one side's bit."""
    state, n_classes, marked = work.state[0], len(samples.totals), work.histogram.sums
    _count_marked(work, len(samples.rows), n_classes, words, mask, marked)
    table = state.n_batched
    marked_at, unmarked_at = 2 * table + marked_go_right, 2 * table + 1 - marked_go_right
    varies = False
    for label in range(n_classes):
        unmarked = samples.totals[label] - marked[label]
        work.batch.tables[unsigned(marked_at * n_classes + label)] = marked[label] * state.unit
        work.batch.tables[unsigned(unmarked_at * n_classes + label)] = unmarked * state.unit
        varies |= unmarked > 0
    work.batch.cuts[unsigned(table)] = cut
    end_sweep(work, candidate, signed(0), table + varies, signed(1))
    return varies


def _count_marked(
    work: Workspace, n_rows: int, n_classes: int, words: Array, mask: int, counts: Array
) -> None:
    """The weight of the rows that have the bit, for two classes at a time."""
    labels, weights = work.samples.labels, work.samples.weights  # with 0 past the last row
    for label in range(0, n_classes, 2):
        first = second = load(weights, 0, LANES) & 0
        for i in range(0, n_rows, LANES):
            marked = load(weights, i, LANES) & widen(load(words, i, LANES) & mask == mask, np.int64)
            classes = widen(load(labels, i, LANES), np.int64)
            first = first + (marked & widen(classes == label, np.int64))
            second = second + (marked & widen(classes == label + 1, np.int64))
        counts[label], counts[label + 1] = lane_sum(first), lane_sum(second)
