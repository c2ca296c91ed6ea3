"""Notice a pool whose trees were grown on transformed rows, which `predict` would never see.

No type tells such rows from resampled, synthetic or noised ones, which are fine. The trees do: on
the real rows they fall far short of what they achieved on their own.
"""

import math

import numpy as np

from silvics.arrays import Floats, Ints
from silvics.data.table import Table
from silvics.data.validity import USE_PROJECTIONS
from silvics.ensemble.pool import Pool
from silvics.tree.grow.grower import Grower
from silvics.tree.tree import Tree

#: So many of the trees that another grower made are tried, on at most so many rows.
_N_TREES, _N_ROWS = 5, 2000
#: Less than this share of what is expected falls far short.
_FAR_SHORT = 0.5
#: A node that should get so many rows does not stay empty by chance.
_MANY_ROWS = 10
_SIGNIFICANT = 3  # standard errors


def check_rows_were_real(pool: Pool, table: Table, grower: Grower) -> None:
    """Raise a ValueError if the pool's trees belong to other features than the table's."""
    trees = [m for m in pool.members if isinstance(m, Tree) and m not in grower.grown]
    trees = [tree for tree in trees if tree.n_nodes > 1][:_N_TREES]
    if all(_cuts_between_real_values(tree, table) for tree in trees):
        return
    rows = np.random.default_rng(0).permutation(len(table))[:_N_ROWS]
    sample = table.take(rows)
    is_astray = np.mean([_unreached_share(tree, sample) for tree in trees]) > _FAR_SHORT
    if pool.link is None and table.labelled:  # else a tree's values are not meant to fit y
        skill = np.mean([_skill(tree, sample) for tree in trees])
        if skill >= _FAR_SHORT * np.mean([_skill_on_own_rows(tree) for tree in trees]):
            return
        usual = np.mean([_usual_skill(tree, table, rows, grower) for tree in trees])
        is_learnable = usual > _SIGNIFICANT / math.sqrt(len(rows))
        is_astray |= is_learnable and skill < _FAR_SHORT * usual
    if is_astray:
        raise ValueError(
            "its trees do not fit the table's rows, as if they were grown on transformed rows; "
            f"they would be given untransformed rows to predict. {USE_PROJECTIONS}"
        )


def _cuts_between_real_values(tree: Tree, table: Table) -> bool:
    """Whether the first cuts are midway between real values, as on a sample with any labels."""
    nodes = np.flatnonzero(np.isfinite(tree.threshold) & (tree.feature < table.n_features))
    for node in nodes[:_N_TREES]:
        halves = np.unique(table.columns(tree.feature[[node]])) / 2
        halves, cut = halves[np.isfinite(halves)], tree.threshold[node]
        partners = np.searchsorted(halves, cut - halves)[:, None] + [-1, 0]
        if not (halves.take(partners, mode="clip") + halves[:, None] == cut).any():
            return False
    return True


def _unreached_share(tree: Tree, sample: Table) -> float:
    """The share of the tree's weight that lies beneath large nodes which no row reaches."""
    n_reached = tree.subtree_sums(np.bincount(tree.apply(sample), minlength=tree.n_nodes))
    shares = tree.cover / tree.cover[0]
    is_first = (n_reached == 0) & (n_reached[tree.parents] > 0)
    return float(shares[is_first & (shares * len(sample) >= _MANY_ROWS)].sum())


def _skill(tree: Tree, sample: Table) -> float:
    """The slope of the predictions on the truth: 1 if they are perfect, and 0 if unrelated."""
    truth: Floats = sample.targets
    if not sample.is_regression:
        truth = np.zeros((len(sample), sample.n_classes))
        np.put_along_axis(truth, sample.targets, 1, axis=1)
    truth = truth - truth.mean(axis=0)
    predicted = tree.normalised(tree.values if tree.is_regression else tree.counts.clip(1e-300))
    return float((predicted[tree.apply(sample)] * truth).sum() / (np.square(truth).sum() or 1))


def _skill_on_own_rows(tree: Tree) -> float:
    """The same on the rows that it was grown on, which is the share of the impurity that fell."""
    risks = tree.cover * tree.impurity
    return float(1 - risks[tree.is_leaf].sum() / risks[0]) if risks[0] > 0 else 0.0


def _usual_skill(like: Tree, table: Table, rows: Ints, grower: Grower) -> float:
    """The held-out skill of a tree that has as few real rows and features as this one had."""
    n_own = like.cover[0] if like.n_rows is None else like.n_rows[0]
    weights, half = np.zeros(len(table)), len(rows) // 2
    weights[rows[half:][: math.ceil(n_own)]] = 1
    features = np.unique(like.feature[~like.is_leaf]) if like.projections is None else None
    tree = grower.grow(weights, features=features, max_depth=like.depth)
    return _skill(tree, table.take(rows[: max(half, 1)]))
