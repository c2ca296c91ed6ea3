"""Turn the keys of a node's rows into branches, and partition the rows among its children."""

from silvics.arrays import Array
from silvics.compiler.intrinsics import signed, unsigned
from silvics.tree.grow.records import Candidate, Node
from silvics.tree.grow.workspace import PartialTrees, Workspace

# A key and its row are packed into one number, so that one minimum or maximum finds both.
_ROW_BITS = 31
_ROW_MASK, _HIGHEST = (1 << _ROW_BITS) - 1, 1 << 62


def branches_by_cut(
    keys: Array, rows: Array, node: Node, split: Candidate, missing_code: int, spreads: bool
) -> None:
    """Split on a number, and note a row on each side of the cut, to place the threshold by."""
    cut, below, above = split.cut, 0, _HIGHEST
    for i in range(len(rows)):
        keyed_row = (signed(keys[i]) << _ROW_BITS) | signed(rows[i])
        below = max(below, keyed_row if keys[i] < cut else 0)
        above = min(above, keyed_row if keys[i] >= cut else _HIGHEST)
    node.below_row, node.above_row = below & _ROW_MASK, above & _ROW_MASK
    node.threshold = split.threshold
    missing_branch = 2 if spreads else 1 - split.missing_go_to_left
    for i in range(len(rows)):
        keys[i] = missing_branch if keys[i] == missing_code else signed(keys[i] >= cut)


def branches_by_level(
    work: Workspace,
    trees: PartialTrees,
    n_rows: int,
    node: Node,
    split: Candidate,
    missing_code: int,
    spreads: bool,
) -> None:
    """Split on a nominal feature, and record the branch of each value."""
    state, keys, branch_of = work.state[0], work.ranking.keys, work.ranking.slots
    node.level_start, node.n_levels = state.n_levels, split.n_levels
    if spreads:
        branch_of[missing_code] = split.n_branches
    for at in range(split.level_start, split.level_start + split.n_levels):
        level, branch = work.splits.levels[at], work.splits.level_branch[at]
        trees.levels[state.n_levels], trees.level_branch[state.n_levels] = level, branch
        state.n_levels += 1
        branch_of[level] = branch
    for i in range(n_rows):
        keys[i] = branch_of[keys[i]]


def partition_rows(
    rows: Array, branches: Array, spare: Array, parent: Node, children: Array, extended: bool | None
) -> None:
    """A stable partition of the parent's range of rows."""
    if extended is not None and len(children) > 2:
        _partition_multiway(rows, branches, spare, parent, children)
    else:
        n_right = _partition_in_two(rows, branches, spare)
        children[0].start, children[1].stop = parent.start, parent.stop
        children[0].stop = children[1].start = parent.stop - n_right
    for branch in range(len(children)):
        children[branch].n_rows = children[branch].stop - children[branch].start


def _partition_in_two(rows: Array, branches: Array, spare: Array) -> int:
    """Move the rows of the second branch to the end, and count them.

    Each row is written to both sides and one side advances, so no branch can be mispredicted.
    """
    n_right = 0
    for place in range(len(rows)):
        row = rows[place]
        rows[unsigned(place - n_right)] = spare[unsigned(n_right)] = row
        n_right += signed(branches[place])
    right = rows[len(rows) - n_right :]
    for place in range(n_right):
        right[place] = spare[place]
    return n_right


def _partition_multiway(
    rows: Array, branches: Array, spare: Array, parent: Node, children: Array
) -> None:
    for branch in range(len(children)):
        children[branch].stop = 0
    for i in range(len(rows)):
        children[branches[i]].stop += 1
    start = signed(parent.start)
    for branch in range(len(children)):
        child = children[branch]
        start, child.start, child.stop = start + child.stop, start, start
    for i in range(len(rows)):
        child = children[branches[i]]
        spare[child.stop - parent.start] = rows[i]
        child.stop += 1
    for i in range(len(rows)):
        rows[i] = spare[i]
