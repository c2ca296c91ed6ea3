"""Everything that the growing kernel reads and writes. It allocates nothing itself.

Inside the kernel every sum is a whole number of some power-of-two unit, so sums are exact: a tree
does not depend on the order of the rows, and a count that should be zero is zero. A column of a
table of sums is a class, counted in integers; or one of the criterion's own statistics, in floats.
"""

from typing import NamedTuple

import numpy as np

from silvics.arrays import Array, Bools, aligned


def _record(dtype: type, names: str) -> list[tuple[str, type]]:
    return [(name, dtype) for name in names.split()]


#: A node of the growing tree.
NODE = np.dtype(
    # Its rows, of which a fractional one counts for its fraction; and a random cut's threshold.
    _record(np.float64, "n_rows threshold")
    # In best-first growth: what its split is worth, and whether that is yet to be accepted.
    + _record(np.float64, "priority")
    + _record(np.int32, "provisional parent feature first_child n_children missing_go_to_left")
    # The rows that hold the values on either side of a numeric cut.
    + _record(np.int32, "below_row above_row")
    # Its part of `PartialTree.levels`, and of `Rows.order`.
    + _record(np.int32, "level_start n_levels start stop")
    # How many features are known to be constant here; how many of those a split has used up.
    + _record(np.int32, "depth n_constant n_used_up")
    # The nodes that wait to be split are a linked stack.
    + _record(np.int32, "next_waiting")
    # Whether its stretch of `Presorted.entries` is filled in.
    + _record(np.int32, "is_presorted")
)

#: One feature's best split at the current node.
CANDIDATE = np.dtype(
    # `missing` is the weight that its table leaves out; `threshold` is that of a random cut.
    _record(np.float64, "score missing threshold")
    + _record(np.int64, "feature used n_cuts n_branches")
    # Its table is the `n_branches` rows of `Splits.tables` from `first_branch` on.
    + _record(np.int64, "first_branch")
    # Numeric: codes below `cut` go left. Nominal: its part of `Splits.levels`.
    + _record(np.int64, "cut missing_go_to_left level_start n_levels")
)

#: The tables of a batch that come from one sweep over one candidate's values.
SWEEP = np.dtype(_record(np.int64, "candidate start stop missing_go_to_left n_cuts"))

#: The kernel's scalars, so that it can return to Python and be resumed.
STATE = np.dtype(
    _record(np.int64, "n_nodes n_levels n_excluded waiting random")
    # In best-first growth: the leaves so far, the size of the heap, and the end of `Rows.order`.
    + _record(np.int64, "n_leaves n_provisional n_entries")
    # Which of the criterion's functions was last asked, and what, so as to explain a failure.
    + _record(np.int64, "asked tables n_tables n_branches n_columns")
    + _record(np.int64, "n_candidates n_considered depth choice")
    # What the batch holds; and the stretch of `Rows.order` that `Presorted.entries` stands for.
    + _record(np.int64, "n_batched n_sweeps presorted_start presorted_stop")
    # The unit of weight, and the least weight that a branch may have in this tree.
    + _record(np.float64, "unit least_weight")
    # The size of the criterion's scores, as far as they have been seen; and the node's highest.
    + _record(np.float64, "score_scale best_score")
)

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
_PRESORTED_CELLS, _FEW_SPARSE = 1 << 18, 12


class Parameters(NamedTuple):
    """The settings and the criterion of one tree."""

    max_depth: int
    min_samples_split: int
    min_samples_leaf: int
    max_features: int
    max_leaf_nodes: int
    shuffle: bool  #: draw features at random, and let the first drawn win a tie
    constants_count: bool  #: whether a feature that is constant at a node uses up a draw
    has_lists: bool  #: whether any column is sparse
    best_first: bool
    random_cuts: bool
    counts_directly: bool  #: whether a cut depends on nothing but the sums of each value
    bounds_cuts: bool  #: whether cuts that cannot be the node's best may be left out
    needs_every_candidate: bool  #: or only the one that scores best
    binary: bool
    convex: bool
    symmetric: bool
    weight_column: int  #: the statistic that is 1 in every row, or `CLASS_COUNTS`
    score: int  #: the addresses of the criterion's functions and options; `choose` may be 0
    score_nominal: int
    choose: int
    options: int
    presorts_all: bool  #: whether every feature may be presorted
    most_presorted: int  #: the rows of a subtree that is finished on presorted features; or 0
    most_nodes: int  #: the nodes, and the levels, that one split can add
    most_copies: int  #: the entries of `Rows.order` that one split can add, for fractional rows


class Rows(NamedTuple):
    """The training rows. Each node owns a stretch of `order`, in which the rows ascend."""

    y: Array
    weights: Array  #: in units
    sums: Array  #: `[row, column]`: its weight times its statistics, if the criterion has any
    order: Array
    spare: Array
    spare_weights: Array
    places: Array  #: where each of the current node's rows is among them; anything for the others


class Samples(NamedTuple):
    """The current node's rows, with their classes numbered as the criterion sees them."""

    rows: Array
    labels: Array  #: may go on past the last row
    weights: Array  #: of `Rows`: their `weights`, or with statistics their `sums`
    totals: Array  #: the sum of each column
    shown_totals: Array  #: the same in weights, not units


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
    shown: Array  #: the tables as the criterion gets them: in weights, not units
    scores: Array
    # The rows sorted by window, for a histogram that has more than one.
    window_start: Array
    slots: Array
    labels: Array
    weights: Array


class Batch(NamedTuple):
    """The tables of numeric cuts, of any number of features, which wait to be scored at once."""

    tables: Array  #: in weights, not units
    cuts: Array  #: the lowest code on each table's right
    scores: Array
    sweeps: Array


class Bounds(NamedTuple):
    """The corners of the boxes that bins of a feature's codes span."""

    tables: Array
    scores: Array
    has_hope: Array  #: for each bin


class Presorted(NamedTuple):
    """A small subtree's rows in the order of each feature, which each split keeps."""

    line_of: Array  #: each feature's line in `entries`, or -1
    entries: Array  #: `[line, place]`: a code in the high half, and its row in the low
    spare: Array
    goes_right: Array  #: for each row, at the latest split


class Splits(NamedTuple):
    """The best split of each feature tried at the current node."""

    candidates: Array
    tables: Array  #: in weights, not units
    levels: Array
    level_branch: Array
    features: Array  #: a permutation that starts with the features known to be constant
    on_path: Array  #: for each feature, whether an ancestor splits on it; all 0 between uses
    classes: Array  #: the class in each column of the tables, then each class's column
    uncommon: Array  #: `Codes.uncommon` for the node's rows
    any_uncommon: Array  #: the bits that any of them has


class PartialTree(NamedTuple):
    """The tree so far."""

    nodes: Array
    sums: Array
    levels: Array
    level_branch: Array
    heap: Array  #: in best-first growth, the provisional nodes


class Workspace(NamedTuple):
    """One thread's memory, which serves for tree after tree."""

    state: Array
    rows: Rows
    samples: Samples
    subset: Samples  #: as one feature sees them: its common rows folded, or its missing left out
    ranking: Ranking
    histogram: Histogram
    batch: Batch
    bounds: Bounds
    presorted: Presorted
    splits: Splits


def may_presort(columns: Array) -> Bools:
    """The numeric features. If many are mostly one value, it is faster to read those in part."""
    is_dense = (columns["common"] < 0) | (np.count_nonzero(columns["common"] >= 0) <= _FEW_SPARSE)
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
            y.astype(np.uint32),
            whole(per_row),
            np.zeros((n_rows * has_statistics + LANES, n_columns)),
            codes(),
            codes(),
            whole(per_row),
            np.zeros(n_rows, np.uint32),
        ),
        samples=Samples(codes(0), codes(), weights(), sums(n_columns), np.zeros(padded)),
        subset=Samples(codes(), codes(), weights(), sums(n_columns), np.zeros(padded)),
        ranking=Ranking(codes(), codes(), codes(), bitmap=whole(words), bits_before=codes(words)),
        histogram=Histogram(
            sums=sums(cells + LANES),
            cells=codes(),
            left=sums(2 * padded).reshape(2, -1),
            order=whole(at_once),
            sizes=codes(at_once),
            tables=sums(2 * at_once * n_columns),
            shown=np.empty(2 * at_once * n_columns),
            scores=np.empty(at_once),
            window_start=whole(words),
            slots=codes(),
            labels=codes(),
            weights=weights(),
        ),
        batch=Batch(
            tables=aligned(BATCH_CELLS + 2 * cells + LANES, float),
            cuts=codes(BATCH_CELLS + slots),
            scores=np.empty(BATCH_CELLS + slots),
            sweeps=np.empty(BATCH_CELLS, SWEEP),
        ),
        bounds=Bounds(
            tables=np.empty(n_corners * 2 * MOST_BOUNDED_CLASSES),
            scores=np.empty(n_corners),
            has_hope=np.empty(MOST_BINS, np.uint8),
        ),
        presorted=Presorted(
            line_of=np.where(presorts, presorts.cumsum() - 1, -1),
            entries=np.empty((np.count_nonzero(presorts), n_presorted), np.int64),
            spare=whole(n_presorted),
            goes_right=np.empty(n_rows, np.uint8),
        ),
        splits=Splits(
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


def empty_tree(n_nodes: int, n_columns: int) -> PartialTree:
    levels, level_branch, heap = (np.empty(n_nodes, np.int32) for _ in range(3))
    sums = np.empty((n_nodes, n_columns))
    return PartialTree(np.empty(n_nodes, NODE), sums, levels, level_branch, heap)


def enlarged(array: Array, needed: int) -> Array:
    """The array if it has that many rows; else a copy with room to spare."""
    if len(array) >= needed:
        return array
    larger = np.empty((len(array) + needed, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
