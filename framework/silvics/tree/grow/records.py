"""The records that the growing kernel keeps in NumPy's structured arrays.

Each class names and types the fields of one record. It is never instantiated: `record_dtype` turns
it into a dtype, and compiled code reads an array's item by attribute.
"""

from typing import Annotated, Any, TypeAlias, get_args, get_type_hints

import numpy as np

Int32: TypeAlias = Annotated[int, np.int32]


class Node:
    """A node of a growing tree. Nodes are numbered through all the trees of one kernel call."""

    n_rows: float  #: a fractional row counts for its fraction
    threshold: float  #: of a random cut; NaN otherwise
    priority: float  #: in best-first growth, the score of its split times its weight
    provisional: Int32  #: in best-first growth, whether its split has yet to be accepted
    parent: Int32  #: -1 for a root
    feature: Int32
    first_child: Int32
    n_children: Int32
    missing_go_to_left: Int32
    below_row: Int32  #: the rows that hold the nearest values on either side of a numeric cut
    above_row: Int32
    level_start: Int32  #: its range of `PartialTrees.levels`
    n_levels: Int32
    start: Int32  #: its range of `Rows.order`
    stop: Int32
    depth: Int32
    n_constant: Int32  #: the number of features that are known to be constant here
    n_used_up: Int32  #: how many of those are excluded, or were split many ways by an ancestor
    next_waiting: Int32  #: the nodes that wait to be split are a linked stack
    is_presorted: Int32  #: whether its range of `Presorted.entries` is filled in


class Candidate:
    """One feature's best split at the current node."""

    score: float
    missing: float  #: the weight of the fractional rows that its table leaves out
    threshold: float  #: of a random cut
    feature: int
    used: int  #: whether an ancestor splits on the feature
    n_cuts: int
    n_branches: int
    first_branch: int  #: its table is `n_branches` rows of `NodeSplits.tables`, from this one on
    cut: int  #: for a numeric feature, codes below this go left
    missing_go_to_left: int
    level_start: int  #: for a nominal feature, its range of `NodeSplits.levels`
    n_levels: int


class SweepRange:
    """The tables of a batch that come from one sweep over one candidate's values."""

    candidate: int
    start: int
    stop: int
    missing_go_to_left: int
    n_cuts: int


class State:
    """The kernel's scalars, which let it return to Python and resume."""

    n_started: int  #: the jobs whose trees have been started
    n_nodes: int
    n_levels: int
    n_entries: int  #: the used length of `Rows.order`
    waiting: int  #: the top of the stack of nodes that wait to be split, or -1
    random: int
    n_leaves: int  #: in best-first growth, the tree's leaves so far
    n_provisional: int  #: and the size of the heap

    # The latest call of the criterion, which Python repeats to explain a failure.
    asked: int  #: the address of the function
    tables: int
    n_tables: int
    n_branches: int
    n_columns: int
    n_candidates: int
    n_considered: int
    depth: int
    choice: int

    n_batched: int  #: the tables in the batch
    n_sweeps: int
    presorted_start: int  #: the range of `Rows.order` that `Presorted.entries` covers
    presorted_stop: int
    orders_seen: int  #: in a node of two rows, a bit for each row that some feature puts first

    unit: float  #: of weight
    least_weight: float  #: of a branch in this tree
    score_scale: float  #: the largest magnitude of a score so far
    best_score: float  #: at the current node
    lower_bound: float  #: on the values of the current node's children, under monotonic constraints
    upper_bound: float


def record_dtype(record: type) -> np.dtype[Any]:
    """The structured dtype with the fields that a class annotates."""
    fields = get_type_hints(record, include_extras=True).items()
    widths = {int: np.int64, float: np.float64}
    return np.dtype([(name, widths.get(hint) or get_args(hint)[1]) for name, hint in fields])
