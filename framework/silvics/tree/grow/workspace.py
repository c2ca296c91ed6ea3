"""Everything that the growing kernel reads and writes. It allocates nothing itself.

Inside the kernel every sum is a whole number of some power-of-two unit, so sums are exact: a tree
does not depend on the order of the rows, and a count that should be zero is zero. A column of a
table of sums is a class, counted in integers; or one of the criterion's own statistics, in floats.
The criterion gets the sums dequantised, that is, multiplied by their unit.
"""

from typing import NamedTuple

import numpy as np

from silvics.arrays import Array, Bools, Floats, Ints, aligned
from silvics.tree.grow.records import Candidate, Node, State, SweepRange, record_dtype

CANDIDATE, STATE = record_dtype(Candidate), record_dtype(State)
_NODE, _SWEEP_RANGE = record_dtype(Node), record_dtype(SweepRange)

#: As a limit on a tree: none.
NO_LIMIT = 2**31 - 1
#: The cells of a histogram that is swept at once: it should stay in the processor's cache.
WINDOW_CELLS = 1 << 14
#: Up to this many nominal values, every split into two subsets is tried.
MAX_EXHAUSTIVE = 8
#: As `Parameters.weight_column`: the columns are classes, and add up to the weight.
CLASS_COUNTS = -1
#: A batch is scored once it has this many cells, while they are still in the first-level cache.
BATCH_CELLS = 1 << 10
#: So many sums, or codes, are read and written at once, also past the last. The arrays have room.
LANES, CODE_LANES = 4, 8
#: Limits on bounding a feature's cuts. Each class doubles the corners of a bin's box.
MOST_BINS, MOST_BOUNDED_CLASSES = 1024, 4
#: The presorted features of a subtree should stay in the second-level cache.
_PRESORTED_CELLS = 1 << 18
#: With more features that are mostly one value, it is faster to read only their other rows.
_MOST_SPARSE_PRESORTED = 12
#: Room in `Rows.order` for the rows of the earlier trees of a call, which finishing reads.
_EARLIER_ENTRIES = 1 << 15


class Parameters(NamedTuple):
    """The settings and the criterion of some trees."""

    max_depth: int
    min_samples_split: int
    min_samples_leaf: int
    max_features: int
    max_leaf_nodes: int
    n_excluded: int  #: the features that the trees may not use
    shuffle: bool  #: draw features at random, and let the first drawn win a tie
    constants_count: bool  #: whether a feature that is constant at a node uses up a draw
    always_searched: Array  #: for each feature, whether it is tried beside those drawn; or empty
    has_sparse: bool  #: whether any column is stored sparse
    best_first: bool
    random_cuts: bool
    distinct: Floats  #: for random cuts, `Codes.distinct`
    directions: Array  #: each feature's monotonic constraint, as -1, 0 or 1; empty if none has one
    target_column: int  #: the sum whose mean those constraints apply to
    counts_directly: bool  #: whether a cut depends on nothing but the sums of each value
    bounds_cuts: bool  #: whether cuts that cannot be the node's best may be left out
    keeps_every_candidate: bool  #: or only the one that scores best
    binary: bool
    convex: bool
    symmetric: bool
    weight_column: int  #: the statistic that is 1 in every row, or `CLASS_COUNTS`
    keeps_units: bool  #: whether the root's units serve every node, as no statistic is an outlier
    score: int  #: the addresses of the criterion's functions and options; `choose` may be 0
    score_nominal: int
    choose: int
    options: int
    presorts_all: bool  #: whether every feature may be presorted
    stops_at_both_orders: bool  #: whether a node of two rows stops drawing once it has seen both
    most_presorted: int  #: the rows of a subtree that is finished on presorted features; or 0
    most_copied: int  #: the rows of a subtree that is grown on a copy of its codes; or 0
    most_nodes: int  #: the nodes, and the levels, that one split can add
    most_fractions: int  #: the entries of `Rows.order` that one split can add, for fractional rows


class Jobs(NamedTuple):
    """What differs between the trees of one kernel call."""

    weights: Floats  #: `[tree, row]`
    features: Ints  #: `[tree, position]`: all the features, the excluded first
    seeds: Ints
    least_weights: Floats  #: of a branch


class Rows(NamedTuple):
    """The training rows. Each node owns a range of `order`, in which the rows ascend."""

    y: Array
    weights: Array  #: in units
    sums: Array  #: `[row, column]`: its weight times its statistics, if the criterion has any
    order: Array
    spare: Array
    spare_weights: Array
    places: Array  #: where each of the current node's rows is among them; anything for the others


class NodeRows(NamedTuple):
    """The current node's rows, with their classes numbered as the criterion sees them."""

    rows: Array
    labels: Array  #: may go on past the last row
    weights: Array  #: from `Rows`: their `weights`, or with statistics their `sums`
    totals: Array  #: the sum of each column
    dequantised_totals: Array


class Ranking(NamedTuple):
    """One feature at one node: each row's code (its key), and its slot in the histogram."""

    keys: Array
    slots: Array
    code_of_slot: Array
    bitmap: Array
    bits_before: Array


class Histogram(NamedTuple):
    """The sums `[slot, column]`, and the tables that a nominal feature makes of them."""

    sums: Array
    cells: Array  #: each row's place in `sums`
    left: Array  #: the sums left of the cut, with missing values right, and left
    order: Array  #: of nominal values
    sizes: Array  #: the rows on the left of each table
    tables: Array
    dequantised: Array  #: the tables as the criterion gets them
    scores: Array
    # The rows sorted by window, for a histogram that has more than one.
    window_start: Array
    slots: Array
    labels: Array
    weights: Array


class Batch(NamedTuple):
    """The tables of numeric cuts, of any number of features, which wait to be scored at once."""

    tables: Array  #: dequantised
    cuts: Array  #: the lowest code on each table's right
    scores: Array
    sweeps: Array


class Bounds(NamedTuple):
    """The corners of the boxes that bins of a feature's codes span."""

    tables: Array
    scores: Array
    is_kept: Array  #: for each bin, whether the best cut may be in it


class Presorted(NamedTuple):
    """A small subtree's rows in the order of each feature, which each split keeps."""

    line_of: Array  #: each feature's line in `entries`, or -1
    #: `[depth % 2, line, place]`: a code in the high half, and its row in the low
    entries: Array
    goes_right: Array  #: for each row, at the latest split


class NodeSplits(NamedTuple):
    """The best split of each feature tried at the current node."""

    candidates: Array
    tables: Array  #: dequantised
    levels: Array
    level_branch: Array
    features: Array  #: a permutation that starts with the features known to be constant
    on_path: Array  #: for each feature, whether an ancestor splits on it; all 0 between uses
    classes: Array  #: the class in each column of the tables, then each class's column
    uncommon: Array  #: `Codes.uncommon` for the node's rows
    any_uncommon: Array  #: the bits that any of them has


class PartialTrees(NamedTuple):
    """The trees of one kernel call, one after another. The last may still be growing."""

    nodes: Array
    sums: Array
    levels: Array
    level_branch: Array
    heap: Array  #: in best-first growth, the provisional nodes
    value_bounds: Array  #: `[node, 2]`: under monotonic constraints, its lower and upper bound


class Workspace(NamedTuple):
    """One thread's memory, which serves for tree after tree."""

    state: Array
    rows: Rows
    samples: NodeRows
    subset: NodeRows  #: as one feature sees them: some collapsed, or the missing left out
    ranking: Ranking
    histogram: Histogram
    batch: Batch
    bounds: Bounds
    presorted: Presorted
    splits: NodeSplits


def may_presort(columns: Array) -> Bools:
    """The numeric features, less those that are mostly one value if there are many such."""
    is_sparse = columns["common"] >= 0
    is_dense = ~is_sparse | (np.count_nonzero(is_sparse) <= _MOST_SPARSE_PRESORTED)
    may: Bools = (columns["n_levels"] == 0) & is_dense
    return may


def presorted_rows(columns: Array, n_columns: int) -> int:
    """The most rows for which all those features stay in the cache, and one sweep in a window."""
    n_features = max(int(may_presort(columns).sum()), 1)
    return min(WINDOW_CELLS // n_columns, _PRESORTED_CELLS // n_features)


def allocate(
    y: Array, columns: Array, n_columns: int, has_statistics: bool, n_words: int
) -> Workspace:
    """Room for any tree on these rows. Pages that are never written cost no memory."""
    n_levels, presorts = columns["n_levels"], may_presort(columns) & has_statistics
    n_presorted = min(len(y), presorted_rows(columns, n_columns))
    n_rows, n_features, most_levels = len(y), len(n_levels), int(n_levels.max())
    per_row = max(n_rows + n_columns + 64, most_levels + 1)
    at_once = max(most_levels, 1 << (MAX_EXHAUSTIVE - 1)) + 1  # nominal values, or their subsets
    slots = max(min(per_row, WINDOW_CELLS) + 1, at_once)
    cells = max(min(per_row * n_columns, WINDOW_CELLS) + n_columns, at_once * n_columns)
    padded, n_corners = n_columns + LANES, min(MOST_BINS, per_row) << MOST_BOUNDED_CLASSES
    words, branch_cells = per_row // 64 + 3, int(np.maximum(n_levels, 2).sum()) * n_columns

    def codes(size: int = per_row) -> Array:
        return np.empty(size, np.uint32)

    def whole(size: int) -> Array:
        return np.empty(size, np.int64)

    def weights() -> Array:
        return np.empty((per_row, n_columns)) if has_statistics else whole(per_row)

    def sums(size: int) -> Array:
        return aligned(size, float if has_statistics else np.int64)

    return Workspace(
        state=np.zeros(1, STATE),
        rows=Rows(
            y=y.astype(np.uint32),
            weights=whole(per_row),
            sums=np.zeros((n_rows * has_statistics + LANES, n_columns)),
            order=codes(per_row + _EARLIER_ENTRIES),
            spare=codes(),
            spare_weights=whole(per_row),
            places=np.zeros(n_rows, np.uint32),
        ),
        samples=NodeRows(codes(0), codes(), weights(), sums(n_columns), np.zeros(padded)),
        subset=NodeRows(codes(), codes(), weights(), sums(n_columns), np.zeros(padded)),
        ranking=Ranking(codes(), codes(), codes(), bitmap=whole(words), bits_before=codes(words)),
        histogram=Histogram(
            sums=sums(cells + LANES),
            cells=codes(),
            left=sums(2 * padded).reshape(2, -1),
            order=whole(at_once),
            sizes=codes(at_once),
            tables=sums(2 * at_once * n_columns),
            dequantised=np.empty(2 * at_once * n_columns),
            scores=np.empty(at_once + LANES),
            window_start=whole(words),
            slots=codes(),
            labels=codes(),
            weights=weights(),
        ),
        batch=Batch(
            tables=aligned(BATCH_CELLS + 2 * cells + LANES, float),
            cuts=codes(BATCH_CELLS + slots),
            scores=np.empty(BATCH_CELLS + slots + LANES),
            sweeps=np.empty(BATCH_CELLS, _SWEEP_RANGE),
        ),
        bounds=Bounds(
            tables=np.empty(n_corners * 2 * MOST_BOUNDED_CLASSES),
            scores=np.empty(n_corners + LANES),
            is_kept=np.empty(MOST_BINS, np.uint8),
        ),
        presorted=Presorted(
            line_of=np.where(presorts, presorts.cumsum() - 1, -1),
            entries=np.empty((2, np.count_nonzero(presorts), n_presorted), np.int64),
            goes_right=np.empty(n_rows, np.uint8),
        ),
        splits=NodeSplits(
            candidates=np.zeros(n_features, CANDIDATE),
            tables=np.empty(branch_cells),
            levels=codes(int(n_levels.sum())),
            level_branch=codes(int(n_levels.sum())),
            features=whole(n_features),
            on_path=np.zeros(n_features, np.uint8),
            classes=np.tile(np.arange(n_columns, dtype=np.uint32), (2, 1)),
            uncommon=np.empty((n_words, n_rows + LANES), np.int64),
            any_uncommon=whole(n_words),
        ),
    )


def empty_trees(n_nodes: int, n_columns: int) -> PartialTrees:
    levels, level_branch, heap = (np.empty(n_nodes, np.int32) for _ in range(3))
    sums, value_bounds = np.empty((n_nodes, n_columns)), np.empty((n_nodes, 2))
    return PartialTrees(np.empty(n_nodes, _NODE), sums, levels, level_branch, heap, value_bounds)


def enlarged(array: Array, needed: int) -> Array:
    """The array if it has that many rows; else a copy with room to spare."""
    if len(array) >= needed:
        return array
    larger = np.empty((len(array) + needed, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
