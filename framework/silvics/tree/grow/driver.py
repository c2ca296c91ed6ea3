"""Run the growing kernel to the end of a tree, and give it the memory that it asks for."""

import threading
from typing import NamedTuple

import numpy as np

from silvics.arrays import Array, Floats, Ints
from silvics.tree.criterion.compiling import Criterion
from silvics.tree.grow import growth
from silvics.tree.grow.codes import Codes
from silvics.tree.grow.finishing import Grown, copy_out
from silvics.tree.grow.planning import Plan
from silvics.tree.grow.workspace import (
    PartialTree,
    allocate,
    empty_tree,
    enlarged,
)

_FIRST_NODES = 4096
_NO_VALUES = np.empty(0)


class Job(NamedTuple):
    """One tree to grow."""

    plan: Plan
    weights: Floats
    features: Ints  #: all of them, the excluded first
    n_excluded: int
    seed: int


class Driver:
    """One thread's memory, which serves for tree after tree."""

    def __init__(self, y: Array, codes: Codes, n_columns: int, has_statistics: bool) -> None:
        self._codes = codes
        self._work = allocate(y, codes.columns, n_columns, has_statistics, len(codes.uncommon))
        self._tree = empty_tree(min(2 * len(y), _FIRST_NODES), n_columns)
        self._state = self._work.state[0]
        self._fractions = self._work.rows.weights[:0]

    def grow(self, job: Job, criterion: Criterion, stop: threading.Event) -> Grown:
        plan, weights = job.plan, job.weights
        parameters, codes = plan.parameters, self._codes
        statistics = None if criterion.statistics is None else criterion.statistics.rows
        state = self._state
        self._work.splits.features[:], state["n_excluded"] = job.features, job.n_excluded
        state["n_nodes"], state["n_entries"], state["random"] = 0, 0, job.seed
        state["least_weight"] = _least_weight(plan, weights)
        if plan.fractional:
            self._make_room(plan)
        # Each mix of None and arrays is compiled apart, so all but plain trees share the last two.
        is_plain = statistics is None and not (
            plan.fractional or parameters.best_first or parameters.random_cuts
        )
        distinct = codes.distinct if parameters.random_cuts else _NO_VALUES
        while True:
            optional = (
                statistics,
                self._fractions if plan.fractional else None,
                None if is_plain else self._tree.heap,
                None if is_plain else distinct,
            )
            try:
                status = growth.grow(
                    parameters,
                    codes.columns,
                    codes.uncommon,
                    self._work,
                    self._tree,
                    weights,
                    *optional,
                )
            except ArithmeticError:
                failure = criterion.explain_failure(self._work)
                raise failure from failure.__cause__
            if status == growth.DONE:
                return copy_out(self._tree, state, self._work.rows.order, plan, criterion)
            if stop.is_set():
                raise InterruptedError
            if status == growth.OUT_OF_ROOM:
                self._make_room(plan)

    def _make_room(self, plan: Plan) -> None:
        state, tree, work = self._state, self._tree, self._work
        n_nodes, n_levels = (
            state[each] + plan.parameters.most_nodes for each in ("n_nodes", "n_levels")
        )
        sizes = (n_nodes, n_nodes, n_levels, n_levels, n_nodes)
        self._tree = PartialTree._make(map(enlarged, tree, sizes))
        if plan.fractional:
            self._fractions = enlarged(
                self._fractions, state["n_entries"] + plan.parameters.most_copies
            )
            order = enlarged(work.rows.order, len(self._fractions))
            self._work = work._replace(rows=work.rows._replace(order=order))


def _least_weight(plan: Plan, weights: Floats) -> float:
    """Of a branch."""
    least = plan.least_share * weights.sum() if plan.least_share else 0.0
    if plan.fractional and plan.parameters.min_samples_leaf > 1:
        # Many small fractions must not pass for so many rows.
        least = max(least, plan.parameters.min_samples_leaf * weights[weights > 0].min())
    return float(least)
