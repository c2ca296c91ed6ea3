"""Minimal cost-complexity pruning, and the choice of its α by cross-validation."""

import heapq
import math
from typing import Literal, TypeAlias

import attrs
import numpy as np
from scipy.special import entr, kl_div

from silvics import TIE, Floats, Table, Tree
from silvics_plugins._shared.held_out import Grow, Losses, stratified_order, validate
from silvics_plugins._shared.subtrees import subtree_costs
from silvics_plugins.cart.criteria import CITATION

Impurity: TypeAlias = Literal["auto", "entropy", "poisson"]


def risks(tree: Tree, impurity: Impurity = "auto") -> Floats:
    """Each node's impurity, times its share of the weight."""
    if impurity != "auto" and tree.is_regression != (impurity == "poisson"):
        raise ValueError(f"impurity={impurity} does not suit this task; leave it at auto")
    cover, impurities = tree.cover, tree.impurity
    if impurity == "entropy":
        impurities = entr(tree.counts / cover[:, None]).sum(axis=1) / math.log(2) / tree.n_targets
    risk: Floats = cover / cover[0] * impurities
    if impurity == "poisson":  # half the deviance, less that within the leaves, which no cut alters
        means, parents = tree.values, tree.parents[1:]
        falls = cover[1:] / cover[0] * kl_div(means[1:], means[parents]).mean(axis=1)
        risk = tree.subtree_sums(np.bincount(parents, falls, tree.n_nodes))
    return risk


def _savings(tree: Tree, risk: Floats) -> Floats:
    """How far each split lowers the risk."""
    return risk - np.bincount(tree.parents[1:], risk[1:], tree.n_nodes)


def weakest_links(tree: Tree, impurity: Impurity = "auto") -> Floats:
    """For each inner node, the α from which on it is a leaf or gone; 0 at a leaf.

    A group of splits is worth the risk that it saves for each leaf that it adds. A split cannot go
    before those beneath it, so it takes into its group any that are worth more than it is.
    """
    saved, parents = _savings(tree, risks(tree, impurity)).tolist(), tree.parents
    added, above = (tree.n_children - 1).tolist(), parents.tolist()
    inner, alphas = np.flatnonzero(tree.n_children).tolist(), [0.0] * tree.n_nodes
    beneath: dict[int, list[tuple[float, int]]] = {}  # heaps of groups, the worthiest on top
    for node in reversed(inner):
        groups = beneath.pop(node, [])
        while groups and -groups[0][0] >= saved[node] / added[node]:
            _, top = heapq.heappop(groups)
            saved[node] += saved[top]
            added[node] += added[top]
        alphas[node] = max(saved[node] / added[node], 0.0)
        heapq.heappush(groups, (-alphas[node], node))
        fewer, more = sorted([groups, beneath.get(above[node], [])], key=len)
        for group in fewer:
            heapq.heappush(more, group)
        beneath[above[node]] = more
    for node in inner[1:]:
        alphas[node] = min(alphas[node], alphas[above[node]])
    return np.array(alphas)


def losses_along(alphas: Floats, tree: Tree, losses: Losses, impurity: Impurity = "auto") -> Floats:
    """The held-out sums `[α, loss or squared loss]` of the tree when it is pruned at each α."""
    as_split = losses.ending.copy()
    np.add.at(as_split, tree.parents[1:], losses.as_leaf[1:])
    links = weakest_links(tree, impurity)
    order = np.argsort(links)
    rises = np.cumsum((losses.as_leaf - as_split)[order], axis=0)  # a leaf's is 0
    n_pruned = np.searchsorted(links[order], alphas + TIE * links[0], "right")
    sums: Floats = losses.ending.sum(axis=0) + rises[n_pruned - 1]
    return sums


def _check_alpha(_: object, __: object, alpha: float | str) -> None:
    if not isinstance(alpha, str) and alpha < 0:
        raise ValueError(f"alpha must be cv or a number from 0 up, not {alpha!r}")


@attrs.frozen
class CostComplexity:
    """The smallest subtree with the least impurity plus `alpha` for each leaf.

    The impurity "auto" is Gini's, or in regression the variance. `alpha` is scikit-learn's
    `ccp_alpha`, and as there, 0 prunes nothing. With `alpha="cv"` it is the largest whose error
    over `folds` folds is within one standard error of the least. First, any split that saves less
    than `min_decrease` goes with all beneath it, as under scikit-learn's `min_impurity_decrease`.
    """

    citation = CITATION
    task = "any"
    several_targets = True

    alpha: float | Literal["cv"] = attrs.field(default=0.01, validator=_check_alpha)
    folds: int = attrs.field(default=10, validator=attrs.validators.ge(2))
    seed: int = attrs.field(default=0, validator=attrs.validators.ge(0))
    impurity: Impurity = "auto"
    min_decrease: float = attrs.field(default=0.0, validator=attrs.validators.ge(0))

    def prune(self, tree: Tree, table: Table, grow: Grow | None = None) -> Tree:
        tree = self._without_weak_splits(tree)
        if self.alpha == 0 or tree.n_nodes == 1:
            return tree
        if self.alpha != "cv":
            risk = risks(tree, self.impurity)
            as_leaf = risk + min(self.alpha, risk[0] + 1)  # more prunes no more, but may overflow
            as_subtree = subtree_costs(tree, as_leaf, may_prune=True)
            return tree.pruned(np.flatnonzero(as_leaf <= as_subtree))
        if grow is None:
            raise ValueError("alpha=cv needs `grow`, to grow a tree for each fold")
        links = weakest_links(tree, self.impurity)
        return tree.pruned(np.flatnonzero(links <= self._by_one_standard_error(links, table, grow)))

    def _without_weak_splits(self, tree: Tree) -> Tree:
        if self.min_decrease == 0:
            return tree
        savings = _savings(tree, risks(tree, self.impurity))
        return tree.pruned(np.flatnonzero(savings < self.min_decrease * (1 - TIE)))

    def _by_one_standard_error(self, links: Floats, table: Table, grow: Grow) -> float:
        # Each subtree is best over a range of α, for which its geometric middle stands.
        steps = np.unique(links)
        steps = steps[np.diff(steps, append=math.inf) > TIE * links[0]]
        alphas = np.append(np.sqrt(steps[:-1]) * np.sqrt(steps[1:]), math.inf)
        rows, total = stratified_order(table, self.seed), table.weights.sum()
        folds = [rows[fold :: self.folds] for fold in range(min(self.folds, len(rows)))]
        held = (validate(table, lambda w: self._without_weak_splits(grow(w)), f) for f in folds)
        sums = [losses_along(alphas, tree, losses, self.impurity) for tree, losses in held]
        error, mean_square = np.sum(sums, axis=0).T / total
        best, n_effective = np.argmin(error), 1 / np.square(table.weights / total).sum()
        variance = max(mean_square[best] - error[best] ** 2, 0) / n_effective
        within = error <= error[best] + math.sqrt(variance) + TIE * error.max()
        return float(steps[within][-1])
