"""Grow trees together within a budget of nodes, a few leaves at a time.

In each round every tree in turn is improved, given the others, on a fresh sample of the rows. No
split is final: each is chosen again in every round, as the trees around it grow.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import attrs
import numpy as np

from silvics import Array, Evidence, Floats, Ints, Pool, Tree
from silvics_plugins._shared.brier import standardisation
from silvics_plugins.distil.alternation import leaves_of, realigned
from silvics_plugins.distil.backfit import Backfit
from silvics_plugins.distil.bins import bins_of
from silvics_plugins.distil.columns import Codes, Columns
from silvics_plugins.distil.cover import Limits, recounted
from silvics_plugins.distil.margins import QUOTA, WANTED, WEIGHT, ForestLoss, TreeLoss
from silvics_plugins.distil.resizing import (
    LeafRule,
    binary_tree,
    node_sums,
    with_best_splits,
    without_starved,
    without_weakest,
)
from silvics_plugins.distil.transfer import TransferSet

_GROWTH = 1.6  # of the trees from one round to the next
_ROUNDS_AT_FULL_SIZE = 4
_SURPLUS = 0.3  # the share of leaves that such a round adds, and then takes away again
_LAST_SWEEPS = 3  # of the values alone, on a larger sample
_DRAWS, _DRAWS_PER_LEAF, _LARGER = 40_000, 12, 3
_MOST_REAL_ROWS = 100_000  # that are in a sample whatever they weigh, to count toward the limits
_DAMPING = 0.2  # of the mean weight of a tree's leaves


class _Sample(NamedTuple):
    codes: Codes
    quotas: Array
    loss: ForestLoss


@attrs.define(eq=False, repr=False)
class _Growing:
    """One tree, and its view of the present sample."""

    tree: Tree
    rule: LeafRule
    limits: Limits
    sample: _Sample = attrs.field(init=False)
    leaves: Ints = attrs.field(init=False)
    loss: TreeLoss = attrs.field(init=False)  #: only in its turn

    def predictions(self) -> Array:
        return self.tree.values.astype(np.float32).take(self.leaves, axis=0)

    def reshape(self, n_leaves: int, surplus: int) -> None:
        """Choose its splits anew, grow it to so many leaves and more, and prune it back."""
        codes, split_quota = self.sample.codes, self.limits.split_rows / self.limits.leaf_rows
        self.tree = realigned(self.tree, codes, self.loss, self.leaves)
        quotas = self.refit()[:, QUOTA]
        self._become(without_starved(self.tree, quotas, split_quota))
        rows, limits = (codes, self.leaves, self._statistics()), (self.limits.depth, split_quota)
        n_splits = n_leaves + surplus - self.tree.n_leaves
        self._become(with_best_splits(self.tree, *rows, self.rule, limits, n_splits))
        sums = self.refit()
        while self.tree.n_leaves > n_leaves:
            self._become(without_weakest(self.tree, sums, self.rule, n_leaves))
            sums = self.refit()

    def refit(self) -> Floats:
        """Take one of Newton's steps in the values, and return the nodes' sums."""
        sums = node_sums(self.tree, self.leaves, self._statistics())
        self.rule = self.rule._replace(damping=_DAMPING * sums[0, WEIGHT] / self.tree.n_leaves)
        self.tree = attrs.evolve(self.tree, values=self.rule.fitted(sums, self.tree.values)[0])
        return sums

    def _statistics(self) -> Array:
        return self.loss.statistics(self.tree.values, self.leaves, self.sample.quotas)

    def _become(self, tree: Tree) -> None:
        if tree is not self.tree:
            self.tree, self.leaves = tree, leaves_of(tree, self.sample.codes)


def grown_within(fit: Backfit, evidence: Evidence, limits: Limits, max_nodes: int) -> Pool | None:
    """New trees in the places of the fit's members, if any can be grown."""
    if limits.depth == 0:
        return None
    transfer, bins = fit.transfer, evidence.shared(bins_of, lambda: bins_of(evidence))
    if not bins.is_known[: len(transfer.real)].any():
        return None
    offset, scale = standardisation(transfer.target, transfer.real.is_regression)
    target, random = (transfer.target - offset) / scale, np.random.default_rng(evidence.seed)
    columns, bounds = Columns.of(bins, target), (float(target.min()), float(target.max()))
    mean, rules = target.mean(axis=0), [LeafRule(each.known, bounds) for each in fit.members]
    forest = [_Growing(_root(rule, mean), rule, limits) for rule in rules]
    n_trees, n_leaves = len(forest), (max_nodes + len(forest)) // 2
    n_draws = max(_DRAWS, _DRAWS_PER_LEAF * n_leaves // n_trees)

    def draw(n_draws: int) -> _Sample:
        rows, weights, quotas = _drawn(transfer, bins.is_known, limits, n_draws, random)
        loss = ForestLoss.of(target[rows], weights, n_trees)
        return _Sample(Codes.of(columns.dense[rows]), quotas, loss)

    n_rounds = math.ceil(math.log(n_leaves / n_trees, _GROWTH))
    for rounds_left in range(n_rounds - 1, -_ROUNDS_AT_FULL_SIZE, -1):
        total = math.ceil(n_leaves / _GROWTH ** max(rounds_left, 0))
        for position, member in enumerate(_turns(forest, draw(n_draws), 1)):
            spare = total - sum(each.tree.n_leaves for each in forest)
            size = member.tree.n_leaves + math.ceil(spare / (n_trees - position))
            size = min(size, limits.n_leaves)
            member.reshape(size, math.ceil(_SURPLUS * size) if rounds_left < 0 else 0)
    for member in _turns(forest, draw(_LARGER * n_draws), _LAST_SWEEPS):
        member.refit()
    trees = [_finished(member, columns, fit) for member in forest]
    return Pool(trees) if all(map(limits.allow, trees)) else None


def _root(rule: LeafRule, mean: Floats) -> Tree:
    values, _ = rule.fitted(np.zeros((1, WANTED + len(mean))), mean)
    return binary_tree(np.array([-1]), np.array([np.nan]), np.array([0]), values)


def _drawn(
    transfer: TransferSet,
    is_known: Array,
    limits: Limits,
    n_draws: int,
    random: np.random.Generator,
) -> tuple[Ints, Floats, Array]:
    """Some rows, their weights and their quotas. Only a real row has a quota."""
    n_real, weights = len(transfer.real), transfer.weights * is_known
    weights[transfer.held_out] = 0
    weights *= n_draws / weights.sum()
    chances = weights.copy()
    chances[:n_real] += is_known[:n_real] * (_MOST_REAL_ROWS / n_real)
    rows = np.flatnonzero(random.random(len(chances)) < chances)
    real, quotas = rows[rows < n_real], np.zeros(len(rows), np.float32)
    quotas[: len(real)] = limits.quotas(transfer.real.weights)[real]
    return rows, weights[rows] / chances[rows].clip(max=1), quotas


def _turns(forest: list[_Growing], sample: _Sample, n_sweeps: int) -> Iterator[_Growing]:
    """Each tree in turn, with its loss given the others as they are by then."""
    total = np.zeros_like(sample.loss.aim)
    for member in forest:
        member.sample, member.leaves = sample, leaves_of(member.tree, sample.codes)
        total += member.predictions()
    for member in forest * n_sweeps:
        total -= member.predictions()
        member.loss = sample.loss.given(total)
        yield member
        del member.loss
        total += member.predictions()


def _finished(member: _Growing, columns: Columns, fit: Backfit) -> Tree:
    weights = np.bincount(member.leaves, member.sample.loss.weights, member.tree.n_nodes)
    tree = columns.decoded(member.tree, member.tree.subtree_sums(weights))
    nodes = tree.apply(fit.transfer.real)
    return fit.with_values(recounted(tree, nodes, fit.transfer), nodes, tree.values)
