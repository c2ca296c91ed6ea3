"""`oob_importances`: permutation importance on out-of-bag rows (Breiman 2001)."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from silvics.arrays import Bools, Floats, Ints
from silvics.data.encoding import encode_table
from silvics.data.table import Table
from silvics.ensemble.model import Model
from silvics.estimators.base import Estimator, draw_seed
from silvics.estimators.fitted import last_step, learns_from_y, model_of
from silvics.estimators.forests.bags import TrainingRows, common_rows
from silvics.estimators.forests.out_of_bag import N_FOLDS, folds, needs_folds
from silvics.estimators.forests.permuting import Truth, rises_in_loss
from silvics.registry import declared
from silvics.threads import map_threads
from silvics.tree.tree import Tree

_NAME = "oob_importances"
#: A row with so many copies is out of bag in under 1% of the trees. A larger share of such rows
#: than this would bias the result.
_MANY_COPIES, _MOST_UNJUDGED = 5, 0.1
#: From a tree's position to how often its sample drew each row.
TimesDrawn = Callable[[int], Ints]


def oob_importances(
    forest: Any, X: Any, y: Any, *, random_state: Any = 0, n_jobs: int | None = None
) -> Floats:
    """How much a tree's loss on its out-of-bag rows rises when each feature is permuted.

    A feature that only adds noise gets about 0, however many values it has. A categorical feature
    is permuted as one. The loss is the mean squared error, or for classes half the Brier score,
    which for pure leaves is the error rate. Rows weigh what they did in `fit`.

    Parameters
    ----------
    forest : fitted forest
        A random forest or extra trees, Silvics's or scikit-learn's, with `bootstrap=True`; or a
        pipeline that ends in one, in which case the features are those that the forest sees.
    X : array, data frame or sparse matrix of shape (n_samples, n_features)
        The training rows, in the order that `fit` had them.
    y : array of shape (n_samples,) or (n_samples, n_outputs)
        Their targets.
    random_state : int, generator or None, default=0
        Draws the permutations.
    n_jobs : int, optional
        Threads; by default the forest's. The result does not depend on it.

    Returns
    -------
    array of shape (n_features,)
        The rise in loss, averaged over the trees and the targets.

    Examples
    --------
    >>> import numpy as np
    >>> import silvics
    >>> X = np.random.default_rng(0).random((500, 2))
    >>> y = X[:, 1] > 0.5
    >>> forest = silvics.RandomForestClassifier(random_state=0).fit(X, y)
    >>> silvics.oob_importances(forest, X, y).round(1).clip(0) + 0
    array([0. , 0.5])
    """
    if learns_from_y(forest):
        raise ValueError(
            "A step of this pipeline encodes X by y, which leaks each row's label into the trees "
            "that did not draw it. Fit a Silvics forest on the categorical columns as they are"
        )
    forest, X = last_step(forest, X)
    model = forest._fitted if isinstance(forest, Estimator) else model_of(forest)
    model.require(_NAME, projections=True, several_targets=True)
    n_jobs = getattr(forest, "n_jobs", None) if n_jobs is None else n_jobs
    table, seed = encode_table(X, model.schema, model.classes, y), draw_seed(random_state)
    originals = table.originals()
    is_oversampled = np.mean(np.bincount(originals)[originals] >= _MANY_COPIES) > _MOST_UNJUDGED
    if not isinstance(forest, Estimator):
        table, times_drawn = _sklearn_samples(forest, model, table)
        if is_oversampled or _never_out(table, times_drawn, len(model.trees)).any():
            raise ValueError(
                "Weights or copies put some rows into every tree's sample, so no tree can be "
                "judged on them. Fit a Silvics forest, which is then cross-validated"
            )
        return _mean_rises(model.trees, table, _with_copies(times_drawn, originals), seed, n_jobs)
    if not hasattr(forest, "_bags"):
        raise TypeError(
            f"This {type(forest).__name__} does not keep its samples. {_NAME} takes "
            "RandomForestClassifier and its relatives, whose criterion may be any"
        )
    rows, bags = common_rows(forest._bags, _NAME)
    rows.check_same(table, _NAME)
    if model.is_regression and declared(rows.settings.tree.criterion, "value"):
        raise ValueError(
            "This forest's criterion gives its leaves values of its own, such as an uplift, so the "
            "squared error of y cannot judge it. Use feature_importances_, which follow its score"
        )
    if any(bag.times_drawn is None for bag in bags):
        raise _no_rows_out_of_bag()
    table = table if rows.weights is None else table.with_weights(rows.weights)

    def times(tree: int) -> Ints:
        return bags[tree].times()

    if is_oversampled or needs_folds(model, rows, _never_out(table, times, len(bags))).any():
        return _by_folds(model, rows, X, y, seed, n_jobs)
    return _mean_rises(model.trees, table, _with_copies(times, originals), seed, n_jobs)


def _never_out(table: Table, times_drawn: TimesDrawn, n_trees: int) -> Bools:
    """Under unequal weights, the rows that every tree drew."""
    if not np.ptp(table.weights):
        return np.zeros(len(table), bool)
    return functools.reduce(np.logical_and, (times_drawn(tree) > 0 for tree in range(n_trees)))


def _with_copies(times_drawn: TimesDrawn, originals: Ints) -> TimesDrawn:
    """A tree that drew a row has seen all its copies."""
    return lambda tree: np.bincount(originals, times_drawn(tree))[originals]


def _no_rows_out_of_bag() -> ValueError:
    return ValueError(f"{_NAME} needs rows that a tree did not draw. Fit with bootstrap=True")


def _sklearn_samples(forest: Any, model: Model, table: Table) -> tuple[Table, TimesDrawn]:
    """The rows as scikit-learn's trees see them, and how often each tree drew each."""
    samples = getattr(forest, "estimators_samples_", None)
    if samples is None:
        raise TypeError(f"This {type(forest).__name__} does not tell which rows its trees drew")
    table, first = attrs.evolve(table, matrix=table.matrix.astype(np.float32)), model.trees[0]
    # A tree's own sample reaches every leaf, which other rows seldom do.
    is_as_long = getattr(forest, "_n_samples", None) == len(table)
    if not is_as_long or len(np.unique(first.apply(table.take(samples[0])))) < first.n_leaves:
        raise ValueError(f"{_NAME} needs the very rows that the forest was fitted on, in order")
    if (weights := getattr(forest, "_sample_weight", None)) is not None:
        table = table.with_weights(weights)
    return table, lambda tree: np.bincount(samples[tree], minlength=len(table))


def _mean_rises(
    trees: Sequence[Tree],
    table: Table,
    times_drawn: Callable[[int], Ints | int],
    seed: int,
    n_jobs: int | None,
) -> Floats:
    """The mean, over the trees that have rows out of bag, of the rise in loss on those rows."""
    if isinstance(table.matrix, np.ndarray):  # so that a row's cells are side by side
        table = attrs.evolve(table, matrix=table.values)
    truth, weights = Truth.of(table), table.weights
    counts = weights > 0

    def of_tree(at: int) -> Floats | None:
        rows = np.flatnonzero((times_drawn(at) == 0) & counts)
        if not len(rows):
            return None
        np.random.default_rng((seed, at)).shuffle(rows)
        rises: Floats = rises_in_loss(trees[at], table, truth, rows, weights) / weights[rows].sum()
        return rises

    each = [rises for rises in map_threads(of_tree, range(len(trees)), n_jobs) if rises is not None]
    if not each:
        raise _no_rows_out_of_bag()
    mean: Floats = np.mean(each, axis=0) / table.schema.n_targets
    return mean if table.is_regression else mean / 2


def _by_folds(
    model: Model, rows: TrainingRows, X: Any, y: Any, seed: int, n_jobs: int | None
) -> Floats:
    """As many trees in all are grown again, each without one fold, on which it is then judged."""
    unranked = tuple(each.source if each.ranked else each for each in model.schema.features)
    schema = attrs.evolve(model.schema, features=unranked)
    table = encode_table(X, schema, model.classes, y, rows.sample_weight)
    weights = np.ones(len(table)) if rows.weights is None else rows.weights[rows.in_table]
    n_trees, total = math.ceil(len(model.trees) / N_FOLDS), np.zeros(table.n_features)
    for held, evidence in folds(rows.settings, table, n_trees, n_jobs):
        if share := weights[held].sum() / weights.sum():
            judged = evidence.table.with_weights(weights[held])
            total += share * _mean_rises(evidence.pool.trees, judged, lambda _: 0, seed, n_jobs)
    return total
