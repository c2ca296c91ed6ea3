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
from silvics.compiler.intrinsics import address_of, array_at, as_matrix, signed, unsigned
from silvics.data.table import Table
from silvics.threads import map_threads, thread_count
from silvics.tree.tree import Routing, Tree, find_level

#: For a number, `target` is the first child. For a nominal value it is a place in `Map.jumps`,
#: and `threshold` is the length of what lies there.
_STEP = np.dtype([("threshold", "f8"), ("target", "u4"), ("feature", "u4")])
#: The kinds of step, kept in the low bits of `feature`. A table has an entry for each value up to
#: the last known one, then one for the rest; a list has the known values, then their nodes.
_MISSING_LEFT, _MISSING_RIGHT, _TABLE, _LIST = range(4)
_KIND_BITS, _KIND_MASK = 2, 3
#: What a walk has to cope with: numbers alone, missing ones, nominal tables, and lists too.
_NUMBERS, _MISSING, _TABLES, _ANYTHING = range(4)

_WALKERS = 1024
_CELLS_IN_CACHE = 1 << 17  # of the rows that go through every tree before the next rows start
_STEPS_PER_SWEEP = 4
_CELLS_PER_BLOCK = 1 << 21
_STEPS_PER_BLOCK = 1 << 21


class Map(NamedTuple):
    """The nodes of all trees, numbered through."""

    steps: Array
    jumps: Array
    roots: Array  #: each tree's first node
    ground: int  #: what a walk has to cope with, even if no value is missing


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
        lists = n_jumps > 1 and (steps["feature"] & _KIND_MASK).max() == _LIST
        ground = _ANYTHING if lists else _TABLES if n_jumps > 1 else _NUMBERS
        self.map = Map(steps, np.concatenate(jumps), roots[:-1], ground)
        self.n_trees = len(trees)

    def apply(self, table: Table, n_jobs: int | None = None) -> Ints:
        """The node `[tree, row]` that each row ends in."""
        nodes = np.empty((self.n_trees, len(table)), np.int32)

        def apply_block(rows: slice) -> None:
            _apply(self.map, table.block(rows), nodes, rows.start, new_scratch())

        self.for_blocks(apply_block, table, n_jobs)
        return nodes

    def for_blocks(self, action: Callable[[slice], None], table: Table, n_jobs: int | None) -> None:
        """Act on blocks of rows that bound the memory, share the threads and let Ctrl-C in."""
        n_rows = len(table)
        share = -(-n_rows // thread_count(n_jobs))
        size = min(_STEPS_PER_BLOCK // self.n_trees, max(share, 16 * _WALKERS // self.n_trees))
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
        step.feature = max(tree.feature[node], 0) << _KIND_BITS | kind
    jumps = np.empty(n_jumps, np.uint32)
    for node in range(len(tree.feature) if n_jumps else 0):
        step, start = steps[root + node], tree.level_start[node]
        kind, here = step.feature & _KIND_MASK, jumps[step.target - first_jump :]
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


def can_end_in(steps: Array, node: int) -> bool:
    """Whether a node is a leaf, or a nominal node, at which a value with no branch stops."""
    return bool(steps[node].target == node or steps[node].feature & _KIND_MASK >= _TABLE)


def _step(trees: Map, node: int, values: Floats, offset: int, ground: int) -> int:
    """One step of one walker. `ground` is a constant, so what it does not need is not compiled."""
    step = trees.steps[node]
    kind = step.feature & _KIND_MASK
    value = values[unsigned(offset) + unsigned(step.feature >> _KIND_BITS)]
    right = value > step.threshold
    if ground != _NUMBERS:
        right |= (value != value) & (kind == _MISSING_RIGHT)
    child = signed(step.target) + right
    if ground == _ANYTHING and kind == _LIST:
        start, n_levels = signed(step.target), signed(step.threshold)
        at = find_level(trees.jumps, start, start + n_levels, value)
        child = signed(trees.jumps[at + n_levels] if at >= 0 else node)
    elif ground >= _TABLES:
        # Both outcomes are worked out and a mask picks one. Any value stays inside the table.
        mask = -signed(kind == _TABLE)
        level = value if value > 0 else 0.0
        level = level if level < step.threshold else step.threshold
        whole = signed(np.float64(level + 2.0**52).view(np.int64)) & 0xFFFFFFFF
        child ^= (child ^ signed(trees.jumps[unsigned((step.target + whole) & mask)])) & mask
    return unsigned(child)


def batch_shape(rows: Floats) -> tuple[int, int]:
    """How many rows, and how many trees, to walk at once."""
    n_rows = min(len(rows), _WALKERS, max(_CELLS_IN_CACHE // rows.shape[1], 64))
    return n_rows, _WALKERS // n_rows


def new_scratch() -> Array:
    # The rows are not a whole page apart, which the processor would mistake for the same address.
    return np.empty((4, _WALKERS + 200), np.uint32)


def ground_of(trees: Map, rows: Floats) -> int:
    """The simplest steps that will do for these trees and rows."""
    values, missing = array_at(address_of(rows), (rows.size,), np.float64), False
    for i in range(0 if trees.ground else len(values)):
        missing |= values[i] != values[i]
    return _MISSING if missing else trees.ground


def walk(trees: Map, roots: Array, rows: Floats, ground: int, scratch: Array) -> None:
    """Send some rows down the trees at `roots`. `scratch[0]` gets the end nodes `[tree, row]`."""
    nodes, offsets, walkers = scratch[1], scratch[2], scratch[3]
    values, n_active = array_at(address_of(rows), (rows.size,), np.float64), len(roots) * len(rows)
    for tree in range(len(roots)):
        root = roots[tree]
        for row in range(len(rows)):
            at = unsigned(tree * len(rows) + row)
            nodes[at], offsets[at], walkers[at] = root, row * rows.shape[1], at
    if ground == _NUMBERS:
        _walk_to_the_ends(trees, values, n_active, scratch, _NUMBERS)
    elif ground == _MISSING:
        _walk_to_the_ends(trees, values, n_active, scratch, _MISSING)
    elif ground == _TABLES:
        _walk_to_the_ends(trees, values, n_active, scratch, _TABLES)
    else:
        _walk_to_the_ends(trees, values, n_active, scratch, _ANYTHING)


def _walk_to_the_ends(
    trees: Map, values: Floats, n_active: int, scratch: Array, ground: int
) -> None:
    ends, nodes, offsets, walkers = scratch[0], scratch[1], scratch[2], scratch[3]
    while n_active:
        for _ in range(_STEPS_PER_SWEEP - 1 if ground < _TABLES else 1):
            for i in range(n_active):
                nodes[i] = _step(trees, nodes[i], values, offsets[i], ground)
        n_left = 0
        for i in range(n_active):
            node, offset, walker, at = nodes[i], offsets[i], walkers[i], unsigned(n_left)
            after = _step(trees, node, values, offset, ground)
            # Where only leaves are ends, that is known without waiting for the step.
            n_left += (trees.steps[node].target if ground < _TABLES else after) != node
            ends[walker], nodes[at], offsets[at], walkers[at] = after, after, offset, walker
        n_active = n_left


@kernel(allocates=False)
def _apply(
    trees: Map,
    rows: Floats,
    out: Array,
    first_row: int,
    scratch: Array,
) -> None:
    roots = trees.roots
    n_rows, n_trees = batch_shape(rows)
    for start in range(0, len(rows), n_rows):
        part = rows[start : start + n_rows]
        ground = ground_of(trees, part)
        for first in range(0, len(roots), n_trees):
            some = roots[first : first + n_trees]
            walk(trees, some, part, ground, scratch)
            ends = as_matrix(scratch[0], len(some), len(part))
            for tree in range(len(ends)):
                target, root = out[first + tree, first_row + start :], roots[first + tree]
                for row in range(len(part)):
                    target[row] = ends[tree, row] - root
