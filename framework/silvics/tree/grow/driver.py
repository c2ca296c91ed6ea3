"""Run the growing kernel through a batch of trees, and give it the memory that it asks for."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from silvics.arrays import Array, Floats, Ints, read_only
from silvics.data.table import Table
from silvics.tree.criterion.compiling import Criterion
from silvics.tree.grow import growth
from silvics.tree.grow.codes import Codes
from silvics.tree.grow.finishing import Grown, finish
from silvics.tree.grow.planning import Plan
from silvics.tree.grow.workspace import (
    LANES,
    Jobs,
    PartialTrees,
    Workspace,
    allocate,
    empty_trees,
    enlarged,
)
from silvics.tree.tree import Tree

#: The nodes start with room for so many numbers, to stay in the second-level cache. A node takes so
#: many, and one more for each column.
_FIRST_CELLS, _CELLS_PER_NODE = 1 << 18, 12


class Job(NamedTuple):
    """One tree to grow."""

    plan: Plan
    weights: Floats
    features: Ints  #: all of them, the excluded first
    seed: int


class _Data(NamedTuple):
    """What the kernel reads by row: of the whole table, or a copy of one subtree's rows."""

    columns: Array
    uncommon: Array
    work: Workspace
    statistics: Floats | None


class Driver:
    """One thread's memory, which serves for batch after batch."""

    def __init__(self, y: Array, codes: Codes, n_columns: int, has_statistics: bool) -> None:
        self.codes = codes
        self._work = allocate(y, codes.columns, n_columns, has_statistics, len(codes.uncommon))
        self._trees = empty_trees(_FIRST_CELLS // (_CELLS_PER_NODE + n_columns) + 1, n_columns)
        self._state = self._work.state[0]
        self._fractions = self._work.rows.weights[:0]

    def grow(
        self, jobs: Sequence[Job], criterion: Criterion, table: Table, stop: threading.Event
    ) -> list[Tree]:
        """The trees of some jobs that have the same plan."""
        plan, state, finished = jobs[0].plan, self._state, list[Tree]()
        arrays = Jobs(
            weights=np.array([job.weights for job in jobs]),
            features=np.array([job.features for job in jobs], np.int64),
            seeds=np.array([job.seed for job in jobs], np.int64),
            least_weights=np.array([_least_weight(plan, job.weights) for job in jobs]),
        )
        state["n_started"], state["waiting"], state["n_provisional"] = 0, -1, 0
        while len(finished) < len(jobs):
            state["n_nodes"] = state["n_levels"] = state["n_entries"] = 0
            if plan.fractional:
                self._make_room(plan)
            self._run(plan, arrays, criterion, stop)
            weights = arrays.weights[len(finished) : state["n_started"]]
            sizes = int(state["n_nodes"]), int(state["n_levels"])
            grown = Grown(self._trees, *sizes, self._work.rows.order, weights)
            finished += finish(grown, plan, criterion, table)
        return finished

    def _run(
        self,
        plan: Plan,
        jobs: Jobs,
        criterion: Criterion,
        stop: threading.Event,
        copy: _Data | None = None,
    ) -> None:
        """Call the kernel until it has no tree under way."""
        codes = self.codes
        statistics = None if criterion.statistics is None else criterion.statistics.rows
        while True:
            data = copy or _Data(codes.columns, codes.uncommon, self._work, statistics)
            try:
                # numba compiles a variant for each mix of None and other values in the last three.
                status = growth.grow(
                    plan.parameters,
                    data.columns,
                    data.uncommon,
                    data.work,
                    self._trees,
                    jobs,
                    data.statistics,
                    self._fractions if plan.fractional else None,
                    True if plan.extended else None,
                )
            except ArithmeticError:
                failure = criterion.explain_failure(self._work)
                raise failure from failure.__cause__
            if status == growth.DONE:
                return
            if stop.is_set():
                raise InterruptedError
            if status == growth.OUT_OF_ROOM:
                self._make_room(plan)
            elif status == growth.WANTS_COPY:
                self._grow_on_copy(plan, jobs, criterion, stop, data)

    def _grow_on_copy(
        self, plan: Plan, jobs: Jobs, criterion: Criterion, stop: threading.Event, data: _Data
    ) -> None:
        """Grow the next waiting node's whole subtree on a copy of its rows, which fits the cache.

        The rows are numbered from 0 in the copy, in the same order, so the subtree is the same.
        """
        state, every = self._state, data.work.rows
        index, first_new = int(state["waiting"]), int(state["n_nodes"])
        node = self._trees.nodes[index]
        entries = every.order[node["start"] : node["stop"]]
        rows = entries.astype(np.intp)
        columns, _kept_alive = self.codes.of_rows(rows)
        own = every._replace(y=every.y[rows], weights=every.weights[rows])
        if data.statistics is not None:
            own = own._replace(sums=enlarged(every.sums.take(rows, axis=0), len(rows) + LANES))
        copy = _Data(
            columns,
            data.uncommon.take(rows, axis=1),
            data.work._replace(rows=own),
            None if data.statistics is None else read_only(data.statistics.take(rows, axis=0)),
        )
        entries[:] = np.arange(len(rows))
        later, node["next_waiting"] = int(node["next_waiting"]), -1
        plan = plan._replace(parameters=plan.parameters._replace(most_copied=0))
        self._run(
            plan, jobs._replace(seeds=jobs.seeds[: state["n_started"]]), criterion, stop, copy
        )
        state["waiting"], entries[:] = later, rows[entries]
        for nodes in np.s_[index : index + 1], np.s_[first_new : state["n_nodes"]]:
            for side in self._trees.nodes["below_row"], self._trees.nodes["above_row"]:
                side[nodes] = rows.take(side[nodes], mode="clip")  # a leaf holds any number there

    def _make_room(self, plan: Plan) -> None:
        state, work = self._state, self._work
        n_nodes, n_levels = (
            state[each] + plan.parameters.most_nodes for each in ("n_nodes", "n_levels")
        )
        sizes = (n_nodes, n_nodes, n_levels, n_levels, n_nodes, n_nodes)
        self._trees = PartialTrees._make(map(enlarged, self._trees, sizes))
        if plan.fractional:
            self._fractions = enlarged(
                self._fractions, state["n_entries"] + plan.parameters.most_fractions
            )
            order = enlarged(work.rows.order, len(self._fractions))
            self._work = work._replace(rows=work.rows._replace(order=order))


def _least_weight(plan: Plan, weights: Floats) -> float:
    """The least weight that a branch may have."""
    least = plan.least_share * weights.sum() if plan.least_share else 0.0
    if plan.fractional and plan.parameters.min_samples_leaf > 1:
        # Many small fractions must not pass for so many rows.
        least = max(least, plan.parameters.min_samples_leaf * weights[weights > 0].min())
    return float(least)
