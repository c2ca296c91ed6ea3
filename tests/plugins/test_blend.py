import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.datasets import make_friedman1
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB

import silvics
from silvics import EnsembleClassifier, EnsembleRegressor, Feature, Grower, Schema, Table
from silvics_plugins.pools import blend
from tests.plugins.pools_of import messy

SMALL = "blend(n_trees=10)"


def classifier(**settings):
    return EnsembleClassifier(pool=SMALL, random_state=0, **settings)


def test_it_saves_and_loads_with_categories_gaps_weights_and_a_class_of_one_row(tmp_path):
    X, y = messy(300, 0)
    y[0] = 7
    model = classifier().fit(X, y, np.random.default_rng(0).uniform(0.5, 2, 300))
    X_new, y_new = messy(300, 1)
    proba = model.predict_proba(X_new)
    assert model.score(X_new, y_new) > 0.55
    assert proba.min() > 0
    silvics.save(model, tmp_path / "blend.silvics")
    assert (silvics.load(tmp_path / "blend.silvics").predict_proba(X_new) == proba).all()


@pytest.mark.parametrize("column", ["numbers", "identifiers", "postcodes"])
def test_on_random_labels_no_kind_looks_skilled_and_the_blend_is_not_confident(column):
    random, seen = np.random.default_rng(0), []
    X, y = pd.DataFrame(random.normal(size=(600, 40))).add_prefix("x"), random.integers(2, size=600)
    if column != "numbers":
        codes = np.arange(600) if column == "identifiers" else random.integers(60, size=600)
        X = X.iloc[:, :2].assign(code=[f"c{code}" for code in codes])

    def every(evidence, size):
        seen.append(evidence.accuracy)
        return np.arange(size)

    model = classifier(selector=every, keep=4).fit(X[:300], y[:300])
    assert seen[0].max() < 0.6
    assert log_loss(y[300:], model.predict_proba(X[300:])) < np.log(2) + 0.03


def test_it_learns_from_wide_sparse_counts():
    random = np.random.default_rng(0)
    y = np.arange(200) % 2
    X = scipy.sparse.random_array((200, 1200), density=0.005, format="lil", random_state=0)
    X[np.arange(200), 3 * y + random.integers(3, size=200)] = 1
    X = X.tocsr()
    assert classifier().fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.9


def test_in_regression_it_beats_a_forest_and_any_one_kind_is_a_sound_model():
    X, y = make_friedman1(600, noise=0.5, random_state=0)
    y += 1000
    forest, whole, one = (
        EnsembleRegressor(**settings, random_state=0).fit(X[:300], y[:300]).score(X[300:], y[300:])
        for settings in ({}, {"pool": SMALL}, {"pool": SMALL, "selector": "random", "keep": 1})
    )
    assert whole > forest + 0.03
    assert one > 0.6


@pytest.mark.parametrize("n_rows", [1, 2, 4])
def test_it_takes_fewer_rows_than_folds(n_rows):
    X = np.arange(2.0 * n_rows).reshape(n_rows, 2)
    assert classifier().fit(X, np.arange(n_rows)).predict_proba(X).sum(1) == pytest.approx(1)
    assert EnsembleRegressor(pool=SMALL).fit(X, [5.0] * n_rows).predict(X) == pytest.approx(5)


def test_a_large_table_gets_smaller_forests_and_fewer_boosters(monkeypatch):
    monkeypatch.setattr(blend, "_MANY_ROWS", 50)
    X, y = make_friedman1(50, random_state=0)
    table = Table(Schema(tuple(Feature(f"x{at}") for at in range(10))), X, y=y)
    grower = Grower(table, "squared_error")
    fitter = blend._Fitter(table, table.originals(), grower, np.random.default_rng(0))
    assert [len(kind.pool) for kind in fitter.kinds(15)] == [10, 10, 10, 3]


@pytest.mark.parametrize("n_classes", [0, 3])
def test_the_weights_minimise_the_squared_error_plus_the_pull_toward_even(n_classes):
    random, y = np.random.default_rng(0), np.arange(500) % 3
    truth = np.eye(3)[y] if n_classes else y[:, None]
    said = truth + random.normal(size=(4, *truth.shape)) * np.reshape([0.5, 1, 2, 4], (4, 1, 1))
    said, mean = (softmax(said, axis=2), 0) if n_classes else (said, y.mean())
    labels = y.astype(np.int32 if n_classes else float)
    table = Table(Schema((Feature("x"),)), np.zeros((500, 1)), np.arange(n_classes), labels)

    def error(weights):
        return np.square(mean + np.tensordot(weights, said - mean, 1) - truth).mean()

    def objective(weights):
        return error(weights) / error(np.full(4, 0.25)) + np.square(weights - 0.25).sum() / 5

    sum_to_one = [{"type": "eq", "fun": lambda weights: weights.sum() - 1}] if n_classes else []
    best = minimize(
        objective, [0.25] * 4, bounds=[(0, None)] * 4, constraints=sum_to_one, tol=1e-12
    )
    assert blend._weights(said, table) == pytest.approx(best.x, abs=1e-4)


@pytest.mark.parametrize("pool", [SMALL, "gradient_boosting(n_trees=30)"])
def test_importances_name_the_features_that_matter(pool):
    X, y = make_friedman1(300, random_state=0)
    importances = EnsembleRegressor(pool=pool, random_state=0).fit(X, y).feature_importances_
    assert set(importances.argsort()[-4:]) == {0, 1, 3, 4}


def test_a_rival_like_catboost_gets_one_hot_columns_unless_it_is_told_its_categories():
    class LikeCatBoost(GaussianNB):
        get_cat_feature_indices = list

        def __sklearn_tags__(self):
            tags = super().__sklearn_tags__()
            tags.input_tags.categorical = True
            return tags

    X = pd.DataFrame({"word": ["a", "b", "c"] * 10})
    assert silvics.compare((X, X["word"]), LikeCatBoost(), folds=2).scores["accuracy"].min() == 1


@pytest.mark.parametrize("outlier", [1e3, 1e9])
def test_one_huge_target_does_not_draw_the_other_rows_to_the_mean(outlier):
    random = np.random.default_rng(0)
    X = random.normal(size=(1200, 3))
    truth = 10 * np.sin(X[:, 0]) + 3 * X[:, 1]
    y = truth + random.normal(scale=0.3, size=len(X))
    y[0] += outlier
    errors = {}
    for pool in "blend", "random_forest":
        model = EnsembleRegressor(pool=pool, random_state=0).fit(X[:800], y[:800])
        errors[pool] = np.median(np.abs(model.predict(X[800:]) - truth[800:]))
    assert errors["blend"] < 2 * errors["random_forest"]


def test_a_rare_class_keeps_its_mean_probability():
    random = np.random.default_rng(0)
    X = random.normal(size=(8000, 4))
    y = random.random(len(X)) < 1 / (1 + np.exp(5 - 1.5 * X[:, 0]))
    model = EnsembleClassifier(pool="blend", random_state=0).fit(X[:3000], y[:3000])
    assert model.predict_proba(X[3000:])[:, 1].mean() == pytest.approx(y[:3000].mean(), rel=0.2)
