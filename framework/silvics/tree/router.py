"""Send rows down many trees at once.

All nodes lie in one array of 16-byte steps, and a row that has ended steps in place. Hundreds of
walkers (a row in a tree) each take a step in turn, so the processor overlaps their loads and has
no branch to mispredict. Every few steps those that have ended are taken out.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from silvics.arrays import Array, Floats, Ints
from silvics.compiler import kernel
from silvics.data.table import Table
from silvics.threads import map_threads, thread_count
from silvics.tree.tree import Routing, Tree, find_level

#: For a number, `target` is the first child. For a nominal value it is a place in `Map.jumps`,
#: and `threshold` is the length of what lies there.
_STEP = np.dtype([("threshold", "f8"), ("target", "u4"), ("feature", "u4")])
#: The kinds of step, kept in the top bits of `feature`. A table has an entry for each value up to
#: the last known one, then one for the rest; a list has the known values, then their nodes.
_MISSING_LEFT, _MISSING_RIGHT, _TABLE, _LIST = range(4)
_KIND_SHIFT = 30
_FEATURE_MASK = (1 << _KIND_SHIFT) - 1

WALKERS = 1024
_STEPS_PER_SWEEP = 3
_CELLS_PER_BLOCK = 1 << 21
_STEPS_PER_BLOCK = 1 << 21


class Map(NamedTuple):
    """The nodes of all trees, numbered through."""

    steps: Array
    jumps: Array
    roots: Array  #: each tree's first node, then the number of nodes


class Router:
    """Some trees, laid out for prediction."""

    def __init__(self, trees: Sequence[Tree]) -> None:
        roots = np.cumsum([0] + [tree.n_nodes for tree in trees])
        steps = np.empty(roots[-1], _STEP)
        jumps, n_jumps = [np.zeros(1, np.uint32)], 1
        for tree, root in zip(trees, roots):
            jumps.append(_lay_out(tree.routing, steps, root, n_jumps))
            n_jumps += len(jumps[-1])
        if max(roots[-1], n_jumps) >= 1 << 32:
            raise ValueError(f"These trees have {roots[-1]:,} nodes; the limit is 2**32")
        self.map = Map(steps, np.concatenate(jumps), roots)
        self.n_trees = len(trees)

    def apply(self, table: Table, n_jobs: int | None = None) -> Ints:
        """The node `[tree, row]` that each row ends in."""
        nodes = np.empty((self.n_trees, len(table)), np.int32)

        def apply_block(rows: slice) -> None:
            _apply(*self.map, table.block(rows), nodes, rows.start)

        self.for_blocks(apply_block, table, n_jobs)
        return nodes

    def for_blocks(self, action: Callable[[slice], None], table: Table, n_jobs: int | None) -> None:
        """Act on blocks of rows that bound the memory, share the threads and let Ctrl-C in."""
        n_rows = len(table)
        share = -(-n_rows // thread_count(n_jobs))
        size = min(_STEPS_PER_BLOCK // self.n_trees, max(share, 16 * WALKERS // self.n_trees))
        size = max(min(size, _CELLS_PER_BLOCK // table.n_features), 1)
        map_threads(action, [slice(at, at + size) for at in range(0, n_rows, size)], n_jobs)


@kernel
def _lay_out(tree: Routing, steps: Array, root: int, first_jump: int) -> Array:
    """Write one tree's steps, and return its jumps."""
    n_jumps = 0
    for node in range(len(tree.feature)):
        step = steps[root + node]
        n_levels = tree.level_start[node + 1] - tree.level_start[node]
        kind = _MISSING_LEFT
        if n_levels:
            width = tree.levels[tree.level_start[node + 1] - 1] + 1
            kind = _TABLE if width <= 8 * n_levels + 48 else _LIST
            step.threshold, step.target = (
                width if kind == _TABLE else n_levels,
                first_jump + n_jumps,
            )
            n_jumps += width + 1 if kind == _TABLE else 2 * n_levels
        elif tree.n_children[node]:
            kind = _MISSING_LEFT if tree.missing_go_to_left[node] else _MISSING_RIGHT
            step.threshold, step.target = tree.threshold[node], root + tree.first_child[node]
        else:
            step.threshold, step.target = np.inf, root + node
        step.feature = kind << _KIND_SHIFT | max(tree.feature[node], 0)
    jumps = np.empty(n_jumps, np.uint32)
    for node in range(len(tree.feature) if n_jumps else 0):
        step, start = steps[root + node], tree.level_start[node]
        kind, here = step.feature >> _KIND_SHIFT, jumps[step.target - first_jump :]
        for at in range(int(step.threshold) + 1 if kind == _TABLE else 0):
            here[at] = root + node
        for at in range(tree.level_start[node + 1] - start):
            level = tree.levels[start + at]
            child = root + tree.first_child[node] + tree.level_branch[start + at]
            if kind == _TABLE:
                here[level] = child
            else:
                here[at], here[int(step.threshold) + at] = level, child
    return jumps


def _step_numeric(steps: Array, node: int, values: Floats, offset: int) -> int:
    """A step where every split is numeric and no value is missing."""
    step = steps[node]
    value = values[np.uint32(offset + (step.feature & _FEATURE_MASK))]
    return np.uint32(step.target + (value > step.threshold))  # type: ignore[return-value]


def _step_any(steps: Array, jumps: Array, node: int, values: Floats, offset: int) -> int:
    step = steps[node]
    kind = step.feature >> _KIND_SHIFT
    value = values[np.uint32(offset + (step.feature & _FEATURE_MASK))]
    if kind == _LIST:
        n_levels = int(step.threshold)
        at = find_level(jumps, np.int64(step.target), step.target + n_levels, value)
        return jumps[at + n_levels] if at >= 0 else node  # type: ignore[no-any-return]
    right = (value > step.threshold) | ((value != value) & (kind == _MISSING_RIGHT))
    # Both outcomes are worked out, and a mask picks one. The clamps keep any value in its table.
    mask = -np.int64(kind == _TABLE)
    level = value if value < step.threshold else step.threshold
    level = level if level > 0 else 0.0
    jump = jumps[np.uint32((step.target + int(level if level < 4e9 else 0.0)) & mask)]
    return np.uint32(np.int64(jump) & mask | np.int64(step.target + right) & ~mask)  # type: ignore[return-value]


def is_plain(jumps: Array, values: Floats) -> bool:
    """Whether every split is numeric and no value is missing."""
    missing = False
    for i in range(len(values)):
        missing |= values[i] != values[i]
    return len(jumps) == 1 and not missing


def walk(
    trees: Map, rows: Floats, plain: bool, first_tree: int, n_trees: int, scratch: Array
) -> Array:
    """The end nodes of up to `WALKERS` rows in some trees: all rows of one tree, then the next."""
    ends, nodes, offsets, walkers = scratch[0], scratch[1], scratch[2], scratch[3]
    values, n_active = rows.ravel(), 0
    for tree in range(first_tree, first_tree + n_trees):
        for row in range(len(rows)):
            at = np.uint32(n_active + row)
            nodes[at], offsets[at], walkers[at] = trees.roots[tree], row * rows.shape[1], at
        n_active += len(rows)
    while n_active:
        for _ in range(_STEPS_PER_SWEEP - 1):
            if plain:
                for i in range(n_active):
                    nodes[i] = _step_numeric(trees.steps, nodes[i], values, offsets[i])
            else:
                for i in range(n_active):
                    nodes[i] = _step_any(trees.steps, trees.jumps, nodes[i], values, offsets[i])
        n_left = np.uint32(0)
        for i in range(n_active):
            node, offset, walker = nodes[i], offsets[i], walkers[i]
            if plain:
                after = _step_numeric(trees.steps, node, values, offset)
            else:
                after = _step_any(trees.steps, trees.jumps, node, values, offset)
            ends[walker] = after
            nodes[n_left], offsets[n_left], walkers[n_left] = after, offset, walker
            n_left = np.uint32(n_left + (after != node))
        n_active = int(n_left)
    return ends  # type: ignore[no-any-return]


@kernel
def _apply(
    steps: Array, jumps: Array, roots: Array, rows: Floats, out: Array, first_row: int
) -> None:
    trees, scratch = Map(steps, jumps, roots), np.empty((4, WALKERS), np.uint32)
    plain, together = is_plain(jumps, rows.ravel()), max(WALKERS // len(rows), 1)
    for first in range(0, len(out), together):
        n_trees = min(together, len(out) - first)
        for start in range(0, len(rows), WALKERS):
            part = rows[start : start + WALKERS]
            ends = walk(trees, part, plain, first, n_trees, scratch)
            for tree in range(n_trees):
                source, target = ends[tree * len(part) :], out[first + tree, first_row + start :]
                for row in range(len(part)):
                    target[row] = source[row] - roots[first + tree]
