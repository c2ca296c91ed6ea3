"""Trees laid out for prediction: all nodes in one array of 16-byte steps.

A row that has ended steps in place.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from silvics.arrays import Array, Bools, Floats, read_only
from silvics.compiler import kernel
from silvics.compiler.intrinsics import signed, unsigned
from silvics.tree.routing import Routable, Routing, find_level

#: For a number, `target` is the first child. For a nominal value it is a place in `Steps.jumps`,
#: and `threshold` is the length of what lies there.
_STEP = np.dtype([("threshold", "f8"), ("target", "u4"), ("feature", "u4")])
#: The kinds of step, kept in the low bits of `feature`. A table has an entry for each value up to
#: the last known one, then one for the rest; a list has the known values, then their nodes.
_MISSING_LEFT, _MISSING_RIGHT, _TABLE, _LIST, _MISSING_STOPS = range(5)
_KIND_BITS, _KIND_MASK = 3, 7
#: What a walk has to cope with: numbers alone, missing ones, nominal tables, or any kind of step.
NUMBERS, MISSING, TABLES, ANYTHING = range(4)
#: Adding this to a small whole number leaves it in the low bits of the float: a conversion that,
#: unlike `int()`, takes one cycle.
_ROUNDING_BIAS, _LOW_WORD = 2.0**52, 0xFFFFFFFF


class Steps(NamedTuple):
    """The nodes of all trees, numbered through."""

    steps: Array
    jumps: Array
    roots: Array  #: each tree's first node
    mode: int  #: what a walk has to cope with, even if no value is missing


def lay_out_trees(trees: Sequence[Routable]) -> Steps:
    """The trees' projections are numbered through too, after the features."""
    routings, n_projections = [tree.routing for tree in trees], 0
    roots = np.cumsum([0] + [len(routing.feature) for routing in routings])
    steps, jumps, n_jumps = np.empty(roots[-1], _STEP), [np.zeros(1, np.uint32)], 1
    for tree, routing, root in zip(trees, routings, roots):
        if tree.projections is not None:
            is_projected = routing.feature >= tree.projections.n_features
            feature = routing.feature + is_projected * np.int32(n_projections)
            routing = routing._replace(feature=read_only(feature))
            n_projections += tree.projections.n_projections
        if n_own := _write_steps(routing, tree.missing_spreads, steps, root, n_jumps):
            jumps.append(np.empty(n_own, np.uint32))
            _write_jumps(routing, steps, root, n_jumps, jumps[-1])
            n_jumps += n_own
    if max(roots[-1], n_jumps) >= 1 << 32:
        raise ValueError(f"These trees have {roots[-1]:,} nodes; the limit is 2**32")
    mode = TABLES if n_jumps > 1 else NUMBERS
    if mode == TABLES or any(tree.missing_spreads is not None for tree in trees):
        mode = ANYTHING if (steps["feature"] & _KIND_MASK).max() >= _LIST else mode
    return Steps(steps, np.concatenate(jumps), roots[:-1], mode)


@kernel(allocates=False)
def _write_steps(
    tree: Routing, spreads: Bools | None, steps: Array, root: int, first_jump: int
) -> int:
    """Write one tree's steps, and return the number of its jumps."""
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
            if spreads is not None and spreads[node]:
                kind = _MISSING_STOPS
            step.threshold, step.target = tree.threshold[node], root + tree.first_child[node]
        else:
            step.threshold, step.target = np.inf, root + node
        step.feature = max(tree.feature[node], 0) << _KIND_BITS | kind
    return n_jumps


@kernel(allocates=False)
def _write_jumps(tree: Routing, steps: Array, root: int, first_jump: int, jumps: Array) -> None:
    for node in range(len(tree.feature)):
        step, start = steps[root + node], tree.level_start[node]
        kind, here = step.feature & _KIND_MASK, jumps[step.target - first_jump :]
        if kind == _TABLE:
            for at in range(int(step.threshold) + 1):
                here[at] = root + node
        for at in range(tree.level_start[node + 1] - start):
            level = tree.levels[start + at]
            child = root + tree.first_child[node] + tree.level_branch[start + at]
            if kind == _TABLE:
                here[level] = child
            else:
                here[at], here[int(step.threshold) + at] = level, child


def is_leaf(steps: Array, node: int) -> bool:
    """A nominal node's target is no node, and may have this one's number by chance."""
    return bool((steps[node].target == node) & (steps[node].feature & _KIND_MASK < _TABLE))


def can_end_in(steps: Array, node: int) -> bool:
    """Whether a node is a leaf, or one at which a value with no branch stops."""
    return bool(steps[node].target == node or steps[node].feature & _KIND_MASK >= _TABLE)


def take_step(trees: Steps, node: int, values: Floats, offset: int, mode: int) -> int:
    """One step of one walker. `mode` is a constant, so what it does not need is not compiled."""
    step = trees.steps[node]
    kind = step.feature & _KIND_MASK
    value = values[unsigned(offset) + unsigned(step.feature >> _KIND_BITS)]
    goes_right = value > step.threshold
    if mode != NUMBERS:
        goes_right |= (value != value) & (kind == _MISSING_RIGHT)
    child = signed(step.target) + goes_right
    if mode == ANYTHING and kind == _LIST:
        start, n_levels = signed(step.target), signed(step.threshold)
        at = find_level(trees.jumps, start, start + n_levels, value)
        child = signed(trees.jumps[at + n_levels] if at >= 0 else node)
    elif mode == ANYTHING and kind == _MISSING_STOPS:
        child = signed(node) if np.isnan(value) else child
    elif mode >= TABLES:
        # Both outcomes are worked out and a mask picks one. Any value stays inside the table.
        mask = -signed(kind == _TABLE)
        level = value if value > 0 else 0.0
        level = level if level < step.threshold else step.threshold
        whole = signed(np.float64(level + _ROUNDING_BIAS).view(np.int64)) & _LOW_WORD
        child ^= (child ^ signed(trees.jumps[unsigned((step.target + whole) & mask)])) & mask
    return unsigned(child)
