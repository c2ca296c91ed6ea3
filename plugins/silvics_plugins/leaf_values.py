"""Combiners that keep the trees' splits and give their nodes better values."""

import math

import attrs
import numpy as np
import scipy.sparse
from scipy.sparse.linalg import lsqr

from silvics import (
    AdditiveRule,
    Combiner,
    Components,
    Evidence,
    Floats,
    Ints,
    Pool,
    Table,
    Tree,
    hookimpl,
)
from silvics_plugins._shared.brier import require_plain_aim, truth_of
from silvics_plugins._shared.least_squares import non_negative_minimum

#: Refined scores are no probabilities. Their softmax gives a perfect score these odds.
_ODDS = 49
_N_ALTERNATIONS = 3
#: By so many, bootstrap samples may differ from the rows in the share of a class.
_STANDARD_ERRORS = 4
_CELLS_AT_ONCE = 1 << 20


@attrs.frozen
class HierarchicalShrinkage:
    """Draw each node's value toward its ancestors', the more the fewer rows they hold.

    Parameters
    ----------
    strength : float
        The step from a parent to its child is divided by 1 + strength / (the parent's cover).

    Examples
    --------
    >>> import silvics
    >>> model = silvics.EnsembleRegressor(
    ...     pool="extra_trees(n_trees=1)", combiner="hierarchical_shrinkage(strength=2)"
    ... )
    >>> model.fit([[0], [1]], [0, 4]).predict([[0], [1]])
    array([1., 3.])
    """

    citation = "Agarwal, Tan, Ronen, Singh and Yu (2022), Hierarchical shrinkage"
    needs_trees = True
    task = "any"

    strength: float = attrs.field(default=1.0, converter=float, validator=attrs.validators.ge(0))

    def fit(self, evidence: Evidence, kept: Ints) -> AdditiveRule:
        pool = evidence.pool.only(kept)
        values = [
            _shrunk(tree, pool.node_values(at), self.strength) for at, tree in enumerate(pool.trees)
        ]
        if pool.link is None and not evidence.table.is_regression:
            values = [each.clip(0) for each in values]  # of rounding errors
        return AdditiveRule(values, pool.weights, bias=pool.bias, link=pool.link)


def _shrunk(tree: Tree, values: Floats, strength: float) -> Floats:
    shrunk, parents, cover, depths = values.copy(), tree.parents, tree.cover, tree.depths
    kept_share = (cover / (cover + strength) if strength else np.ones(len(cover)))[:, None]
    for nodes in np.split(np.argsort(depths), np.bincount(depths).cumsum())[1:-1]:
        above = parents[nodes]
        shrunk[nodes] = shrunk[above] + kept_share[above] * (values[nodes] - values[above])
    return shrunk


@attrs.frozen
class LeafRefinement:
    """Fit the leaves of all the trees together to the labels, by least squares.

    Parameters
    ----------
    l2 : float
        The penalty on changes to the leaves. At 1, a row that is alone in its leaves has half of
        its error corrected.
    l1 : float
        The penalty on the trees' weights, as a share of the target's variance. Above 0 it drops
        the trees that add least.

    Examples
    --------
    >>> import silvics
    >>> from sklearn.datasets import load_wine
    >>> model = silvics.EnsembleClassifier(combiner="leaf_refinement(l1=0.1)", random_state=0)
    >>> len(model.fit(*load_wine(return_X_y=True)).trees_) < 100
    True
    """

    citation = (
        "Ren, Cao, Wei and Sun (2015), Global refinement of random forest; "
        "Buschjäger and Morik (2023), Joint leaf-refinement and ensemble pruning"
    )
    needs_trees = True
    task = "any"

    l2: float = attrs.field(default=1.0, validator=attrs.validators.gt(0))
    l1: float = attrs.field(default=0.0, validator=[attrs.validators.ge(0), attrs.validators.lt(1)])

    def fit(self, evidence: Evidence, kept: Ints) -> AdditiveRule:
        table, pool = evidence.table, evidence.pool.only(kept)
        if pool.link not in (None, "identity"):
            raise ValueError(f"least squares cannot refine trees under the link {pool.link!r}")
        require_plain_aim(pool)
        table = table if table.is_regression else _with_class_totals_of(evidence.pool, table)
        truth = truth_of(table)
        weights, bias, offset = pool.weights, pool.bias, np.zeros(1)
        if bias is None:  # centred, so that a lower weight draws a tree toward the mean
            weights = weights / weights.sum()
            bias = offset = np.average(truth, axis=0, weights=table.weights)
        unit = np.abs(truth - bias).max() or 1.0
        roots = np.sqrt(table.weights / table.weights.mean())[:, None]
        ends = [tree.ends(table).matrix(len(table), tree.n_nodes) for tree in pool.trees]
        problem = _Problem(
            scipy.sparse.csr_array(scipy.sparse.hstack(ends).multiply(roots)),
            np.repeat(np.arange(len(pool)), [tree.n_nodes for tree in pool.trees]),
            (np.concatenate([pool.node_values(at) for at in range(len(pool))]) - offset) / unit,
            (truth - bias) * roots / unit,
        )
        values = problem.start
        for _ in range(_N_ALTERNATIONS if self.l1 else 0):
            weights = problem.best_weights(values, self.l1)
            values = problem.best_values(weights, self.l2)
        if not self.l1:
            values = problem.best_values(weights, self.l2)
        own = np.split(values * unit, np.flatnonzero(np.diff(problem.owner)) + 1)
        if table.is_regression:
            return AdditiveRule(own, weights, bias=bias, link="identity")
        sharpness = math.log(_ODDS * max(table.n_classes - 1, 1))
        return AdditiveRule(own, sharpness * weights, bias=sharpness * bias, link="softmax")


def _with_class_totals_of(pool: Pool, table: Table) -> Table:
    """The rows, with each class as heavy as the trees had it, so that class weights still hold."""
    # Unequal votes are AdaBoost's, in which only the first tree had the user's weights.
    trees = pool.trees[:1] if np.ptp(pool.weights) else pool.trees
    wanted = np.mean([tree.counts[0] / tree.cover[0] for tree in trees], axis=0)
    found = np.bincount(table.y, table.weights, table.n_classes) / table.weights.sum()
    sampling_errors = np.sqrt(found / (len(table) * len(trees)))
    agree = (np.abs(wanted - found) <= _STANDARD_ERRORS * sampling_errors).all()
    if agree or not wanted[found > 0].any():  # or the trees had none of these rows' classes
        return table
    return table.with_weights(table.weights * (wanted / np.where(found > 0, found, 1))[table.y])


@attrs.frozen(eq=False)
class _Problem:
    """The prediction is `ends @ (weights[owner] × values)`, with the nodes of all trees in turn."""

    ends: scipy.sparse.csr_array  #: `[row, node]`
    owner: Ints  #: each node's tree
    start: Floats  #: the values `[node, class]` before any refinement
    wanted: Floats  #: `[row, class]`

    def best_values(self, weights: Floats, l2: float) -> Floats:
        design = scipy.sparse.csr_array(self.ends.multiply(weights[self.owner]))
        damping = math.sqrt(l2 * weights @ weights)
        errors = self.wanted - design @ self.start
        changes: Floats = np.column_stack([lsqr(design, each, damping)[0] for each in errors.T])
        return self.start + changes

    def best_weights(self, values: Floats, l1: float) -> Floats:
        """The non-negative lasso. If it would drop every tree, the best one stays."""
        n_trees, (n_rows, n_columns) = self.owner[-1] + 1, self.wanted.shape
        nodes, columns = np.indices(values.shape).reshape(2, -1)
        cells = values.ravel(), (nodes, columns * n_trees + self.owner[nodes])
        by_tree = scipy.sparse.csr_array(cells, (len(values), n_columns * n_trees))
        products, with_wanted = np.zeros((n_trees, n_trees)), np.zeros(n_trees)
        step = _CELLS_AT_ONCE // (n_trees * n_columns) + 1
        for rows in (slice(start, start + step) for start in range(0, n_rows, step)):
            terms = (self.ends[rows] @ by_tree).toarray().reshape(-1, n_trees)
            products += terms.T @ terms
            with_wanted += self.wanted[rows].ravel() @ terms
        weights = non_negative_minimum(
            products, with_wanted - l1 * np.square(self.wanted).sum() / 2
        )
        return weights if weights.any() else np.eye(1, n_trees, int(with_wanted.argmax())).ravel()


@hookimpl
def silvics_combiners() -> Components[Combiner]:
    return {"hierarchical_shrinkage": HierarchicalShrinkage, "leaf_refinement": LeafRefinement}
