"""Grow each tree afresh, on what the others still lack."""

import attrs
import numpy as np

from silvics import Evidence, Floats, Grower, Pool, Table, Tree
from silvics_plugins.distil.backfit import Backfit
from silvics_plugins.distil.bins import Bins, bins_of
from silvics_plugins.distil.cover import Limits, recounted

_FEWEST_DRAWS, _MOST_DRAWS, _DRAWS_PER_NODE = 40_000, 100_000, 6
#: The work for a level of a tree is draws × features × (classes + what a cell costs without any).
_WORK_PER_LEVEL, _WORK_PER_CELL = 25_000_000, 4
_LEAST_LEAF_DRAWS = 4.0
_LIGHTEST_ROW = 1e-3  # in draws. A quota is divided by it, and must keep its precision in a sum.
_TREES_PER_FOCUS = 3
_PATIENCE = 3  # new trees refused in a row, after which no more are grown
_WEIGHT, _QUOTA, _TARGETS = range(3)
_ALMOST = 1 - 1e-7  # of a sum of quotas, each of which was rounded


@attrs.frozen(eq=False)
class SquaredError:
    """The fall in the squared error of a vector, where each branch has enough real rows."""

    rows: Floats  #: `[row, statistic]`: 1, its quota, and its targets
    split_quota: float  #: the least of a node that is split

    def statistics(self, table: Table) -> Floats:
        return self.rows

    def score(self, sums: Floats) -> float:
        left, right = sums[0, _WEIGHT], sums[1, _WEIGHT]
        if (
            min(left, right) < _LEAST_LEAF_DRAWS
            or min(sums[0, _QUOTA], sums[1, _QUOTA]) < _ALMOST
            or sums[0, _QUOTA] + sums[1, _QUOTA] < _ALMOST * self.split_quota
        ):
            return -np.inf
        apart = 0.0
        for column in range(_TARGETS, sums.shape[1]):
            apart += (sums[0, column] * right - sums[1, column] * left) ** 2
        return float(apart / (left * right * (left + right) ** 2)) if apart else -np.inf


def regrow_each(
    fit: Backfit, evidence: Evidence, limits: Limits, random: np.random.Generator
) -> None:
    """Offer a new tree for each member, no larger than it."""
    if limits.depth == 0:
        return
    bins, n_refused = evidence.shared(bins_of, lambda: bins_of(evidence)), 0
    for position, member in enumerate(fit.members):
        n_refused += 1
        if grown := _grow(fit, position, bins, limits, member.tree.n_nodes, random):
            nodes = Pool([grown]).apply(bins.table, evidence.n_jobs)[0]
            tree = recounted(bins.unbinned(grown), nodes, fit.transfer)
            if limits.allow(tree) and fit.offer(position, tree, nodes):
                n_refused = 0
        if n_refused == _PATIENCE:
            break
        if position % _TREES_PER_FOCUS == _TREES_PER_FOCUS - 1:
            fit.refocus()


def _grow(
    fit: Backfit,
    position: int,
    bins: Bins,
    limits: Limits,
    n_nodes: int,
    random: np.random.Generator,
) -> Tree | None:
    real = fit.transfer.real
    n_draws = _n_draws(bins.table, n_nodes)
    weights = fit.weights * (n_draws / fit.weights.sum())
    drawn = _draw(weights, random)
    if len(real) <= n_draws:  # all count toward the limits, so that a leaf can be as small as those
        drawn[: len(real)] = weights[: len(real)].clip(_LIGHTEST_ROW)
    rows = np.flatnonzero((drawn > 0) & bins.is_known)
    if n_nodes < 3 or not len(rows):
        return None
    wanted, own = fit.wanted(position, rows), rows[rows < len(real)]
    if wanted.shape[1] == 2:
        wanted = wanted[:, :1]  # the other class mirrors it
    statistics = np.zeros((len(rows), _TARGETS + wanted.shape[1]))
    statistics[:, _WEIGHT], statistics[:, _TARGETS:] = 1, wanted
    # The grower weighs each statistic, and a row's quota is not to be weighed.
    statistics[: len(own), _QUOTA] = limits.quotas(real.weights)[own] / drawn[own]
    criterion = SquaredError(statistics, limits.split_rows / limits.leaf_rows)
    return Grower(bins.table.take(rows), criterion).grow(
        drawn[rows],
        max_depth=limits.depth,
        max_leaf_nodes=min((n_nodes + 1) // 2, limits.n_leaves),
        nominal_split="binary",
    )


def _n_draws(table: Table, n_nodes: int) -> int:
    affordable = _WORK_PER_LEVEL // (table.n_features * (table.n_classes + _WORK_PER_CELL))
    return max(min(affordable, _MOST_DRAWS), _FEWEST_DRAWS, _DRAWS_PER_NODE * n_nodes)


def _draw(weights: Floats, random: np.random.Generator) -> Floats:
    """How often each row comes up, in draws that are one unit of weight apart."""
    times: Floats = np.diff(np.floor(np.cumsum(weights) + random.random()), prepend=0)
    return times
