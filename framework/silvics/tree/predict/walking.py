"""Walk rows down trees, a step at a time.

Hundreds of walkers (a row in a tree) each take a step in turn, so the processor overlaps their
loads and has no branch to mispredict. Every few steps those that have ended are taken out.
"""

from typing import Any

import numpy as np

from silvics.arrays import Array, Floats, Ints, as_floats
from silvics.compiler import kernel
from silvics.compiler.intrinsics import address_of, array_at, signed, unsigned
from silvics.tree.predict.steps import (
    ANYTHING,
    MISSING,
    NUMBERS,
    TABLES,
    Layout,
    is_leaf,
    take_step,
)
from silvics.tree.projections import Projections

_WALKERS = 1024
_CELLS_IN_CACHE = 1 << 15  # of the rows that go through every tree before the next rows start
_STEPS_PER_SWEEP = 4
#: Of the room that a walk needs. It is padded to avoid 4K aliasing.
_SCRATCH_SHAPE = 3, 2 * _WALKERS + 200
_CELLS_MADE_DENSE = 1 << 18


def walk(
    trees: Layout,
    chosen: Ints,
    rows: Any,
    nodes: Array,
    started: bool,
    projections: Projections | None = None,
) -> None:
    """Take `nodes[tree, row]` to the ends of the chosen trees; unless started, from the roots."""
    scratch = np.empty(_SCRATCH_SHAPE, np.uint32)
    if isinstance(rows, np.ndarray) and projections is None:
        _walk_rows(trees, chosen, rows, nodes, 0, started, scratch)
        return
    n_columns = rows.shape[1] + (0 if projections is None else projections.n_projections)
    step = max(_CELLS_MADE_DENSE // n_columns, 1)
    for at in range(0, rows.shape[0], step):
        some = rows[at : at + step]
        dense = some if isinstance(some, np.ndarray) else as_floats(some.toarray())
        if projections is not None:
            dense = projections.appended_to(dense)
        _walk_rows(trees, chosen, dense, nodes, at, started, scratch)


@kernel(allocates=False)
def _walk_rows(
    trees: Layout,
    chosen: Ints,
    rows: Floats,
    nodes: Array,
    first_row: int,
    started: bool,
    scratch: Array,
) -> None:
    n_rows, n_features = rows.shape
    step = min(_WALKERS, max(_CELLS_IN_CACHE // n_features, 64))
    ends = array_at(address_of(nodes), (nodes.size,), np.uint32)
    for start in range(0, n_rows, step):
        n_listed = min(step, n_rows - start)
        values = array_at(address_of(rows[start]), (n_listed * n_features,), np.float64)
        mode, n_active = _mode_of(trees, values), 0
        for at in range(len(chosen)):
            root, first = trees.roots[chosen[at]], chosen[at] * nodes.shape[1] + first_row + start
            for row in range(n_listed):
                place, walker = unsigned(n_active), unsigned(first + row)
                node = unsigned(ends[walker] if started else root)
                scratch[0, place], scratch[1, place] = node, row * n_features
                scratch[2, place] = walker
                n_active += not (started and is_leaf(trees.steps, node))
            if n_active > _WALKERS // 2 or at == len(chosen) - 1:
                _walk(trees, values, signed(n_active), scratch, ends, mode)
                n_active = 0


def _mode_of(trees: Layout, values: Floats) -> int:
    """The simplest steps that will do for these trees and values."""
    if trees.mode != NUMBERS:
        return trees.mode
    missing = False
    for i in range(len(values)):
        missing |= values[i] != values[i]
    return MISSING if missing else NUMBERS


def _walk(
    trees: Layout, values: Floats, n_active: int, scratch: Array, ends: Array, mode: int
) -> None:
    if mode == NUMBERS:
        _walk_to_the_ends(trees, values, n_active, scratch, ends, NUMBERS)
    elif mode == MISSING:
        _walk_to_the_ends(trees, values, n_active, scratch, ends, MISSING)
    elif mode == TABLES:
        _walk_to_the_ends(trees, values, n_active, scratch, ends, TABLES)
    else:
        _walk_to_the_ends(trees, values, n_active, scratch, ends, ANYTHING)


def _walk_to_the_ends(
    trees: Layout, values: Floats, n_active: int, scratch: Array, ends: Array, mode: int
) -> None:
    nodes, offsets, walkers = scratch[0], scratch[1], scratch[2]
    while n_active:
        for _ in range(_STEPS_PER_SWEEP - 1 if mode < TABLES else 1):
            for i in range(n_active):
                nodes[i] = take_step(trees, nodes[i], values, offsets[i], mode)
        n_left = 0
        for i in range(n_active):
            node, offset, walker, at = nodes[i], offsets[i], walkers[i], unsigned(n_left)
            after = take_step(trees, node, values, offset, mode)
            # Where only leaves are ends, that is known without waiting for the step.
            n_left += (trees.steps[node].target if mode < TABLES else after) != node
            ends[walker], nodes[at], offsets[at], walkers[at] = after, after, offset, walker
        n_active = n_left
