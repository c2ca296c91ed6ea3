"""Walk rows down trees, a step at a time.

Hundreds of walkers (a row in a tree) each take a step in turn, so the processor overlaps their
loads and has no branch to mispredict. Every few steps those that have ended are taken out.
"""

from collections.abc import Callable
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
    Steps,
    is_leaf,
    take_step,
)
from silvics.tree.projections import LANES, Projections

_WALKERS = 1024
_CELLS_IN_CACHE = 1 << 15  # of the rows that go through every tree before the next rows start
_STEPS_PER_SWEEP = 4
#: Of the room that a walk needs. It is padded to avoid 4K aliasing.
_SCRATCH_SHAPE = 3, 2 * _WALKERS + 200
_CELLS_MADE_DENSE, _CELLS_PROJECTED = 1 << 18, 1 << 16


def walk(
    trees: Steps,
    chosen: Ints,
    rows: Any,
    nodes: Array,
    started: bool,
    projections: Projections | None = None,
) -> None:
    """Take `nodes[tree, row]` to the ends of the chosen trees; unless started, from the roots."""
    scratch = np.empty(_SCRATCH_SHAPE, np.uint32)
    if isinstance(rows, np.ndarray) and projections is None:
        _walk_block(trees, chosen, rows, nodes, 0, started, scratch)
        return
    n_columns = rows.shape[1] + (0 if projections is None else projections.n_projections)
    step = max(_CELLS_MADE_DENSE // n_columns, 1)
    if projections is not None:
        step = (_CELLS_PROJECTED // n_columns // LANES + 1) * LANES
        # Looking for a missing value among all the projections would take longer than the walk.
        trees = trees._replace(mode=max(trees.mode, MISSING))
    for at in range(0, rows.shape[0], step):
        some = rows[at : at + step]
        dense = some if isinstance(some, np.ndarray) else as_floats(some.toarray())
        if projections is not None:
            dense = projections.appended_to(dense)
        _walk_block(trees, chosen, dense, nodes, at, started, scratch)


def _walk_block(trees: Steps, *arguments: Any) -> None:
    """With the simplest steps that will do. Each mode is compiled only once it is needed."""
    if not _KERNELS[trees.mode](trees.steps, trees.jumps, trees.roots, *arguments):
        _KERNELS[MISSING](trees.steps, trees.jumps, trees.roots, *arguments)


def _kernel_for(mode: int) -> Callable[..., bool]:
    @kernel(allocates=False)
    def walk_rows(
        steps: Array,
        jumps: Array,
        roots: Array,
        chosen: Ints,
        rows: Floats,
        nodes: Array,
        first_row: int,
        started: bool,
        scratch: Array,
    ) -> bool:
        """Returns False, perhaps part of the way, if the mode cannot take a missing value."""
        trees, (n_rows, n_features) = Steps(steps, jumps, roots, signed(mode)), rows.shape
        step = min(_WALKERS, max(_CELLS_IN_CACHE // n_features, 64))
        ends = array_at(address_of(nodes), (nodes.size,), np.uint32)
        for start in range(0, n_rows, step):
            n_listed, n_active = min(step, n_rows - start), 0
            values = array_at(address_of(rows[start]), (n_listed * n_features,), np.float64)
            if mode == NUMBERS and _has_missing(values):
                return False
            for at in range(len(chosen)):
                root, first = roots[chosen[at]], chosen[at] * nodes.shape[1] + first_row + start
                for row in range(n_listed):
                    place, walker = unsigned(n_active), unsigned(first + row)
                    node = unsigned(ends[walker] if started else root)
                    scratch[0, place], scratch[1, place] = node, row * n_features
                    scratch[2, place] = walker
                    n_active += not (started and is_leaf(steps, node))
                if n_active > _WALKERS // 2 or at == len(chosen) - 1:
                    _walk_to_the_ends(trees, values, signed(n_active), scratch, ends, mode)
                    n_active = 0
        return True

    return walk_rows


_KERNELS = {mode: _kernel_for(mode) for mode in (NUMBERS, MISSING, TABLES, ANYTHING)}


def _has_missing(values: Floats) -> bool:
    missing = False
    for i in range(len(values)):
        missing |= values[i] != values[i]
    return missing


def _walk_to_the_ends(
    trees: Steps, values: Floats, n_active: int, scratch: Array, ends: Array, mode: int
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
