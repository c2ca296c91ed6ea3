"""Send rows down many trees at once: past the hot nodes as bitsets, and from there by walking."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from silvics.arrays import Array, Ints
from silvics.data.table import Table, check_table
from silvics.threads import map_threads, thread_count
from silvics.tree.predict.bitsets import ROWS_PER_BITSET, BitsetWorkspace, allocate, pass_hot_nodes
from silvics.tree.predict.hot_nodes import HotNodes, find_hot_nodes
from silvics.tree.predict.steps import lay_out_trees
from silvics.tree.predict.walking import walk
from silvics.tree.projections import Projections
from silvics.tree.routing import Routable

_CELLS_PER_BLOCK = 1 << 21
_NODES_PER_BLOCK, _NODES_PER_THREAD = 1 << 18, 1 << 14
#: Hot nodes are found once so many rows have come, which have made so many walks down a tree.
_ROWS_UNTIL_HOT, WALKS_UNTIL_HOT = 2048, 1 << 16
_LEAST_ROWS_FOR_BITSETS = 48
#: What an instruction costs, however few the rows, in steps of a walk.
_STEPS_PER_INSTRUCTION = 5
#: More nodes than these miss the second-level cache, which doubles the cost of a step.
_NODES_IN_CACHE = 1 << 17
#: What it costs to compare a row's value with a column's thresholds, in steps of a walk.
_STEPS_PER_COLUMN, _STEPS_PER_SPARSE_COLUMN = 3.0, 0.25


def _last_feature(tree: Routable) -> int:
    """The highest column of a table that a tree reads."""
    if tree.projections is None:
        return int(tree.routing.feature.max())
    return tree.projections.n_features - 1


class Router:
    """Some trees, laid out for prediction."""

    def __init__(self, trees: Sequence[Routable]) -> None:
        self.layout, self._trees = lay_out_trees(trees), trees
        projections = [tree.projections for tree in trees if tree.projections is not None]
        self._projections = Projections.joined(projections) if projections else None
        self._last_feature = max(map(_last_feature, trees))
        self._every_tree: Ints = np.arange(len(trees))
        self._rows_until_hot = max(_ROWS_UNTIL_HOT, WALKS_UNTIL_HOT // len(trees))
        self._spare_workspaces: list[BitsetWorkspace] = []

    def apply(self, table: Table, n_jobs: int | None = None) -> Ints:
        """The node `[tree, row]` that each row ends in."""
        ends = np.empty((len(self._trees), len(table)), np.int32)
        roots = self.layout.roots.astype(np.uint32)[:, None]

        def number_by_tree(rows: slice, nodes: Array) -> None:
            np.subtract(nodes, roots, out=ends[:, rows].view(np.uint32))

        self.route_blocks(number_by_tree, table, n_jobs)
        return ends

    def route(self, rows: Any) -> Array:
        """The node `[tree, row]` that each row ends in, numbered through the trees.

        The rows are a block of a table, or a CSR matrix.
        """
        if self._last_feature >= rows.shape[1]:
            raise ValueError(
                f"the trees split on feature {self._last_feature}, but rows have {rows.shape[1]}"
            )
        nodes, chosen = np.empty((len(self._trees), rows.shape[0]), np.uint32), self._every_tree
        if started := rows.shape[0] >= _LEAST_ROWS_FOR_BITSETS and self._should_use_bitsets(rows):
            self._pass_hot_nodes(rows, nodes)
            chosen = self._hot.unfinished
        if len(chosen):
            walk(self.layout, chosen, rows, nodes, started, self._projections)
        return nodes

    def route_blocks(
        self, action: Callable[[slice, Array], None], table: Table, n_jobs: int | None
    ) -> None:
        """Act on the ends of blocks of rows, which bound the memory and let Ctrl-C in."""
        check_table(table)
        n_rows, n_trees = len(table), len(self._trees)
        is_dense = isinstance(table.matrix, np.ndarray)
        if n_rows >= self._rows_until_hot > 0:
            self._should_use_bitsets(table.matrix)  # so that only one thread finds the hot nodes
        share = max(-(-n_rows // thread_count(n_jobs)), _NODES_PER_THREAD // n_trees)
        size = min(share, _NODES_PER_BLOCK // n_trees) + ROWS_PER_BITSET
        size -= size % ROWS_PER_BITSET
        if is_dense:
            size = max(min(size, _CELLS_PER_BLOCK // table.n_features), 1)

        def route_block(rows: slice) -> None:
            action(rows, self.route(table.block(rows) if is_dense else table.matrix[rows]))

        map_threads(route_block, [slice(at, at + size) for at in range(0, n_rows, size)], n_jobs)

    def _should_use_bitsets(self, rows: Any) -> bool:
        """Whether hot nodes are worth finding by now, and spare more steps than they cost."""
        n_rows = rows.shape[0]
        self._rows_until_hot -= n_rows
        if self._rows_until_hot > 0 or self._projections is not None:
            return False
        programs = self._hot.programs
        per_column = _STEPS_PER_COLUMN if isinstance(rows, np.ndarray) else _STEPS_PER_SPARSE_COLUMN
        spared = n_rows * (self._hot.n_steps - per_column * len(programs.features))
        if len(self.layout.steps) > _NODES_IN_CACHE:
            spared *= 2
        return bool(spared > _STEPS_PER_INSTRUCTION * len(programs.instructions))

    def _pass_hot_nodes(self, rows: Any, nodes: Array) -> None:
        """The workspace is kept for the next batch, since it takes as long to make as to use."""
        try:
            work = self._spare_workspaces.pop()
        except IndexError:
            work = allocate(self._hot.programs)
        pass_hot_nodes(self._hot.programs, work, rows, nodes)
        self._spare_workspaces.append(work)

    @cached_property
    def _hot(self) -> HotNodes:
        return find_hot_nodes(self._trees, self.layout.roots)
