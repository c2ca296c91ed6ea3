"""Published methods as a stranger would write them: short, and with documented names only."""

import inspect
import itertools

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss

import silvics


class RotationForest:
    def generate(self, table, grower, seed):
        numeric = np.flatnonzero(~table.schema.nominal)
        scale = np.nanstd(table.values, axis=0) + 1e-12
        standard = np.nan_to_num((table.values - np.nanmean(table.values, axis=0)) / scale)

        def rotation(random, weights):
            axes, order = np.zeros((len(numeric), table.n_features)), random.permutation(numeric)
            for start in range(0, len(order), 3):
                group, rows = order[start : start + 3], random.random(len(table)) < 0.75
                _, vectors = np.linalg.eigh(np.atleast_2d(np.cov(standard[rows][:, group].T)))
                axes[start : start + 3, group] = vectors.T / scale[group]
            return axes

        rotated = table.n_features + np.arange(len(numeric))
        features = np.append(np.flatnonzero(table.schema.nominal), rotated)
        trees = grower.grow_many(20, lambda _: table.weights, seed, features, projections=rotation)
        return silvics.Pool(trees)


class Newton:
    def __init__(self, gradients_and_curvatures):
        self.statistics = lambda table: gradients_and_curvatures

    @staticmethod
    def score(sums):
        k = sums.shape[1] // 2
        return (sums[:, :k] ** 2 / (sums[:, k:] + 1)).sum()


class NewtonBoosting:
    def generate(self, table, grower, seed):
        k, trees = table.n_classes, []
        truth, margins = np.eye(k)[table.y], np.zeros((len(table), k))
        for _ in range(30):
            p = softmax(margins, axis=1)
            criterion = Newton(np.hstack([p - truth, p * (1 - p)]))
            tree = grower.with_criterion(criterion).grow(table.weights, max_depth=3)
            trees.append(tree.with_values(-0.3 * tree.sums[:, :k] / (tree.sums[:, k:] + 1)))
            margins += trees[-1].values[tree.apply(table)]
        return silvics.Pool(trees, bias=np.zeros(k), link="softmax")


class Caruana:
    def fit(self, evidence, kept):
        each = np.array([evidence.predictions(member) for member in kept])
        truth, total, chosen, losses = np.eye(evidence.n_classes)[evidence.y], 0, [], []
        for size in range(1, 21):
            errors = np.square((total + each) / size - truth).sum(axis=2) @ evidence.weights
            chosen.append(errors.argmin())
            losses.append(errors.min())
            total = total + each[chosen[-1]]
        best = chosen[: np.argmin(losses) + 1]
        return silvics.AdditiveRule(weights=np.bincount(best, minlength=len(kept)))


class Lookahead:
    def generate(self, table, grower, seed):
        cuts = [(at, np.median(column)) for at, column in enumerate(table.values.T)]

        def errors(splits, rows):
            tree = silvics.Tree.of_splits(rows, splits)
            return rows.weights @ (tree.labels[tree.apply(rows)] != rows.y)

        def best_stump(side):
            rows = table.take(np.flatnonzero(side))
            return min(((*cut, None, None) for cut in cuts), key=lambda s: errors(s, rows))

        def best_beneath(feature, threshold):
            left = table.values[:, feature] <= threshold
            return feature, threshold, best_stump(left), best_stump(~left)

        best = min(itertools.starmap(best_beneath, cuts), key=lambda s: errors(s, table))
        return silvics.Pool([silvics.Tree.of_splits(table, best)])


@pytest.mark.parametrize(
    "parts", [[RotationForest], [Newton, NewtonBoosting], [Caruana], [Lookahead]]
)
def test_each_takes_under_25_lines(parts):
    assert sum(len(inspect.getsourcelines(part)[0]) for part in parts) < 25


def test_a_rotation_forest_follows_a_slanted_boundary_better_than_bagging():
    random = np.random.default_rng(0)
    along, across = random.normal(size=(2, 2200))
    X, y = np.column_stack([3 * along + across, 3 * along - across]), across > 0
    rotated, plain = (
        silvics.EnsembleClassifier(pool=pool, random_state=0).fit(X[:200], y[:200])
        for pool in (RotationForest(), "bagging(n_trees=20)")
    )
    assert 1 - rotated.score(X[200:], y[200:]) < (1 - plain.score(X[200:], y[200:])) / 2


def test_newton_boosting_predicts_the_softmax_of_its_sums_and_learns():
    X, y = make_classification(600, 6, n_informative=4, n_classes=3, random_state=0)
    model = silvics.EnsembleClassifier(pool=NewtonBoosting()).fit(X[:400], y[:400])
    sums = sum(tree.values[nodes] for tree, nodes in zip(model.trees_, model.apply(X).T))
    np.testing.assert_allclose(model.predict_proba(X), softmax(sums, axis=1))
    assert log_loss(y[400:], model.predict_proba(X[400:])) < 0.6 * np.log(3)


def test_caruana_finds_the_mixture_of_stored_predictions_that_is_the_truth():
    y = np.array(["no", "yes"] * 10)
    truth = np.eye(2)[np.arange(20) % 2]
    first_half = (np.arange(20) < 10)[:, None]
    members = [np.where(first_half, truth, 0.5), 1 - truth, np.where(first_half, 0.5, truth)]
    evidence = silvics.Evidence.of_predictions(members, y)
    np.testing.assert_allclose(silvics.select(evidence, combiner=Caruana()), [0.5, 0, 0.5])


def test_a_lookahead_tree_finds_an_exclusive_or_that_a_greedy_one_misses():
    corners = np.array(list(itertools.product([0.0, 1.0], repeat=2)) * 50)
    y = corners[:, 0] != corners[:, 1]
    hint = y + np.random.default_rng(0).normal(0, 1.5, len(y))
    X = np.column_stack([hint, corners])
    assert silvics.TreeClassifier(max_depth=2).fit(X, y).score(X, y) < 0.8
    assert silvics.EnsembleClassifier(pool=Lookahead()).fit(X, y).score(X, y) == 1
