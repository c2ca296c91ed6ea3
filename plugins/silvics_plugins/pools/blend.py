"""Several kinds of ensemble, each cross-fitted, and weighed by its out-of-fold predictions."""

import functools
import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import attrs
import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from silvics import Floats, Grower, Ints, Pool, Table
from silvics_plugins._shared.brier import truth_of
from silvics_plugins._shared.least_squares import non_negative_minimum
from silvics_plugins.pools.gradient_boosting import GradientBoosting, require_plain_values
from silvics_plugins.pools.rotation_forest import RotationForest
from silvics_plugins.pools.sampling import stratified_folds
from silvics_plugins.pools.standardised import Matrix, Standardised

DrawProjections = Callable[[Floats, np.random.Generator], Matrix]

_N_FOLDS, _N_REPEATS = 5, 2
#: From so many rows on, averaging gains less: the forests are smaller, and the boosters fewer.
_MANY_ROWS, _N_BOOSTERS_ON_MANY_ROWS = 5000, 3
#: The pull of the kinds' weights toward the even mean, in rows' worth of squared error.
_PRIOR_ROWS = 100
#: A whole forest is less noisy than the part that predicts out of fold, so it can be sharper.
_SHARPENING = 1.1
_SHARPNESS_RANGE, _N_SCALINGS = (0.01, 30.0), 5
#: A typical error is this quantile of the absolute errors; so many times as much is far above it.
_TYPICAL, _FAR_ABOVE = 0.9, 2
#: A booster holds a number for each class in each node and row, and projections are dense.
_MOST_CLASSES_TO_BOOST, _MOST_FEATURES_TO_PROJECT = 100, 1000
#: The most terms of a discriminant direction, and its ridge penalty for each unit of variance.
_MOST_TERMS, _RIDGE = 8, 0.05


class Kind(NamedTuple):
    """One kind of ensemble, and what it predicts `[row, class]` for rows that it has not seen."""

    pool: Pool
    out_of_fold: Floats


@attrs.frozen
class Blend:
    """Plain, rotated and oblique forests and boosters, weighed by how they predict out of fold.

    Parameters
    ----------
    n_trees : int
        The trees in each of the three forests; two thirds as many from 5,000 rows on. The
        boosters' most rounds are in proportion.

    Examples
    --------
    >>> import silvics
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = silvics.EnsembleClassifier(pool="blend", random_state=0).fit(X, y)
    >>> model.predict(X[[0, 50, 100]])
    array([0, 1, 2])
    """

    combiner = None
    out_of_sample = True
    task = "any"

    n_trees: int = attrs.field(default=60, validator=attrs.validators.ge(1))

    def generate(self, table: Table, grower: Grower, seed: int) -> Pool:
        require_plain_values(table, grower)
        if len(table) == 1:
            return Pool([grower.grow(table.weights)])
        fitter = _Fitter(table, table.originals(), grower, np.random.default_rng(seed))
        kinds = fitter.kinds(self.n_trees)
        weights = _weights(np.array([kind.out_of_fold for kind in kinds]), table)
        if table.is_regression:
            kinds, weights = _for_numbers(kinds, weights, table)
        pools, out_of_fold = zip(*kinds)
        return Pool(pools, weights / weights.sum(), out_of_sample=out_of_fold)


@attrs.frozen(eq=False)
class _Fitter:
    table: Table
    originals: Ints
    grower: Grower
    random: np.random.Generator

    def kinds(self, n_trees: int) -> list[Kind]:
        table, rotated, oblique = self.table, None, None
        numbers = Standardised.of(table, self._seed())
        if len(numbers) > 1 and table.n_features <= _MOST_FEATURES_TO_PROJECT:
            rotated = functools.partial(RotationForest().rotation, table, numbers)
            oblique = functools.partial(_discriminants, table, numbers)
        few: float | str = 0.5 if table.is_regression else "sqrt"
        many: float | str = 0.5 if table.n_features <= _MOST_FEATURES_TO_PROJECT else "sqrt"
        size = n_trees if len(table) < _MANY_ROWS else math.ceil(2 * n_trees / 3)
        kinds = [
            self._forest(size, None, few, "best"),
            self._forest(size, rotated, many, "random"),
            self._forest(size, oblique, few, "best"),
        ]
        if table.n_classes <= _MOST_CLASSES_TO_BOOST:
            kinds.append(self._boosters(n_trees))
        return kinds

    def _forest(
        self,
        n_trees: int,
        draw: DrawProjections | None,
        max_features: float | str,
        cuts: Literal["best", "random"],
    ) -> Kind:
        """The trees of a fold share their projections, which saves most of the time of those."""
        table, per_fold = self.table, math.ceil(n_trees / (_N_REPEATS * _N_FOLDS))

        def grow(held_out: Ints) -> Pool:
            weights = table.weights.copy()
            weights[held_out] = 0
            trees = self.grower.grow_many(
                per_fold,
                lambda _: weights,
                self._seed(),
                projections=draw and draw(weights, self.random),
                max_features=max_features,
                cuts=cuts,
                nominal_split="binary",
            )
            return Pool(trees)

        folds = [fold for _ in range(_N_REPEATS) for fold in self._folds(_N_FOLDS)]
        pools = [grow(held_out) for held_out in folds]
        trees = [tree for pool in pools for tree in pool.trees]
        forest = Kind(Pool(trees), self._out_of_fold(pools, folds) / _N_REPEATS)
        return forest if table.is_regression else _calibrated(forest, table)

    def _boosters(self, n_trees: int) -> Kind:
        table, n_folds = self.table, _N_FOLDS
        booster = GradientBoosting(n_trees, 0.3, max_features=0.5, cuts="both", l2=2, patience=6)
        if table.is_regression:
            booster = GradientBoosting(5 * n_trees // 2, 0.25, 5, cuts="both", l2=8, patience=15)
        if len(table) >= _MANY_ROWS:
            booster = attrs.evolve(booster, n_trees=3 * booster.n_trees // 2, subsample=0.7)
            n_folds = _N_BOOSTERS_ON_MANY_ROWS
        folds = self._folds(n_folds)
        pools = booster.boost(table, self.grower, folds, self._seed())
        return Kind(Pool(pools), self._out_of_fold(pools, folds))

    def _out_of_fold(self, pools: list[Pool], folds: list[Ints]) -> Floats:
        """For each row, the sum of what the pools that held it out predict."""
        sums = np.zeros((len(self.table), max(self.table.n_classes, 1)))
        for pool, held_out in zip(pools, folds):
            sums[held_out] += pool.predict_proba(self.table.take(held_out))
        return sums

    def _folds(self, n_folds: int) -> list[Ints]:
        return stratified_folds(self.table, self.originals, n_folds, self._seed())

    def _seed(self) -> int:
        return int(self.random.integers(2**31))


def _discriminants(
    table: Table, numbers: Standardised, weights: Floats, random: np.random.Generator
) -> Matrix:
    """For random groups of features, the ridge regression of the target, or of two classes."""
    n_groups, n_terms = max(len(numbers) // 2, 2), min(_MOST_TERMS, len(numbers))
    terms = numbers.draw_terms(n_groups, n_terms, random)
    is_used = np.arange(n_terms) < random.integers(2, n_terms + 1, (n_groups, 1))
    shares = weights[numbers.rows] / (weights[numbers.rows].sum() or 1)
    truth = truth_of(table.take(numbers.rows))
    truth = truth - shares @ truth
    truth /= np.abs(truth).max() or 1
    variances = shares @ truth**2
    weighted = numbers.values.T * shares
    slopes = weighted @ truth / np.where(variances > 0, variances, 1)  # [feature, class]
    columns = random.random((n_groups, truth.shape[1])).argsort(axis=1)
    wanted = slopes[terms, columns[:, :1]]
    if table.n_classes > 1:
        wanted = wanted - slopes[terms, columns[:, 1:2]]
    covariances = (weighted @ numbers.values)[terms[:, :, None], terms[:, None]]
    covariances = covariances * (is_used[:, :, None] & is_used[:, None]) + _RIDGE * np.eye(n_terms)
    directions = np.linalg.solve(covariances, (wanted * is_used)[..., None])[..., 0]
    lengths = np.linalg.norm(directions, axis=1, keepdims=True)
    return numbers.matrix(terms, directions / np.where(lengths > 0, lengths, 1))


def _calibrated(forest: Kind, table: Table) -> Kind:
    """The softmax of the forest's shares times a sharpness, which gives no class a zero."""
    # One row's worth of doubt, as in Platt scaling, or a perfect forest would be infinitely sharp.
    truth = (len(table) * truth_of(table) + 1 / table.n_classes) * table.weights[:, None]

    totals, agreement = truth.sum(axis=1), np.vdot(truth, forest.out_of_fold)

    def log_loss(sharpness: float) -> float:
        normalisers = np.exp(sharpness * forest.out_of_fold) @ np.ones(table.n_classes)
        return float(totals @ np.log(normalisers) - sharpness * agreement)

    best = minimize_scalar(log_loss, bounds=_SHARPNESS_RANGE, options={"xatol": 0.01}).x
    bias = _bias_for_totals(softmax(_SHARPENING * best * forest.out_of_fold, axis=1), truth)
    pool = Pool([forest.pool], [_SHARPENING * best], bias=bias, link="softmax")
    return Kind(pool, softmax(best * forest.out_of_fold, axis=1))


def _bias_for_totals(proba: Floats, truth: Floats) -> Floats:
    """The scores to add so that each class has its true total, by iterative proportional fitting.

    Sharpening alone would take probability from a rare class.
    """
    factors, row_totals = np.ones(proba.shape[1]), truth.sum(axis=1)
    for _ in range(_N_SCALINGS):
        factors = truth.sum(axis=0) / (row_totals / (proba @ factors) @ proba)
    bias: Floats = np.log(factors)
    return bias


def _for_numbers(kinds: list[Kind], weights: Floats, table: Table) -> tuple[list[Kind], Floats]:
    """The kinds stretched by the sum of their weights, unless outliers have set those weights.

    A few huge targets rule the squared error, which then draws every row to their mean. That shows
    in a typical error far above some kinds' own, and those kinds are then averaged evenly.
    """

    def typical_error(predicted: Floats) -> float:
        return float(np.quantile(np.abs(predicted[:, 0] - table.target), _TYPICAL))

    stretched = [_stretched(kind, weights.sum(), table) for kind in kinds]
    blended = np.average([kind.out_of_fold for kind in stretched], axis=0, weights=weights)
    errors = np.array([typical_error(kind.out_of_fold) for kind in kinds])
    # If nearly all targets are one value, the others are no outliers but all there is to learn.
    varies = np.ptp(np.quantile(table.target, [1 - _TYPICAL, _TYPICAL])) > 0
    if varies and typical_error(blended) > _FAR_ABOVE * errors.min() > 0:
        return kinds, 1.0 * (errors <= _FAR_ABOVE * errors.min())
    return stretched, weights


def _stretched(kind: Kind, factor: float, table: Table) -> Kind:
    """The kind with its distance from the mean target multiplied by a factor."""
    bias = np.average(table.target, weights=table.weights) * (1 - factor)
    pool = Pool([kind.pool], [factor], bias=bias, link="identity")
    return Kind(pool, bias + factor * kind.out_of_fold)


def _weights(predictions: Floats, table: Table) -> Floats:
    """The least squared error, with a pull toward the even mean that counts most on few rows.

    For classes they add up to 1. For a number they need not, since forests shrink toward the mean.
    """
    truth, even = truth_of(table), np.full(len(predictions), 1 / len(predictions))
    origin = np.average(truth, axis=0, weights=table.weights) if table.is_regression else truth
    roots = np.sqrt(table.weights / table.weights.sum())[:, None]
    roots = roots / (np.abs(truth - origin).max() or 1)
    terms = ((predictions - origin) * roots).reshape(len(predictions), -1)
    wanted = ((truth - origin) * roots).ravel()
    n_rows = table.weights.sum() ** 2 / (table.weights @ table.weights)
    pull = _PRIOR_ROWS / n_rows * np.square(even @ terms - wanted).sum() or 1.0
    quadratic = terms @ terms.T + pull * np.eye(len(even))
    if table.is_regression:
        weights = non_negative_minimum(quadratic, terms @ wanted + pull * even)
        return weights if weights.any() else even
    weights = non_negative_minimum(quadratic, even)  # scaled, it is the minimum on the simplex
    return weights / float(weights.sum())
