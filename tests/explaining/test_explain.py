import _thread
import threading
from unittest import mock

import attrs
import numpy as np
import pytest
import scipy.sparse
from scipy.special import softmax
from sklearn import ensemble
from sklearn.datasets import load_diabetes, load_digits, load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from silvics import (
    AdditiveRule,
    EnsembleClassifier,
    EnsembleRegressor,
    Pool,
    TreeClassifier,
    TreeRegressor,
    explain,
)
from silvics.explaining import edges, few_rows, tree_shap
from tests import samples
from tests.reference.shapley import shapley


def assert_is_shapleys(estimator, X):
    """By the cover; and against some of the same rows, by the ways for few rows and for many."""
    model = estimator.model_
    rows = model.table_of(X).values
    against = X[-3:], rows[-3:]
    for most_rows, background, encoded in (0, None, None), (0, *against), (len(rows), *against):
        with mock.patch.object(few_rows, "MOST_ROWS", most_rows):
            values, base = explain(estimator, X, background=background)
        for own, row in zip(values, rows[: None if background is None else 3]):
            wanted, wanted_base = shapley(model, row, encoded)
            np.testing.assert_allclose(own, wanted.reshape(own.shape), atol=1e-13)
            np.testing.assert_allclose(base, wanted_base.reshape(base.shape), atol=1e-13)


def assert_adds_up(estimator, X, atol=1e-12):
    predicted = getattr(estimator, "predict_proba", estimator.predict)(X)
    for background in None, X:
        values, base = explain(estimator, X, background=background)
        np.testing.assert_allclose(base + values.sum(axis=1), predicted, rtol=0, atol=atol)


@pytest.mark.parametrize("name", samples.MODELS)
def test_values_are_shapleys_for_every_shape_of_tree_and_rule(name):
    model = samples.fitted(name)
    assert_is_shapleys(model, samples.queries(model)[::50])
    assert_adds_up(model, samples.queries(model))


@pytest.mark.parametrize("name", samples.ENCODED)
def test_values_are_shapleys_for_ranked_and_binned_features(name):
    model, X = samples.encoded(name)
    assert_is_shapleys(model, X[:4])
    assert_adds_up(model, X)


@pytest.mark.parametrize("missing", ["branch", "fractional"])
@pytest.mark.parametrize("kind", [TreeClassifier, TreeRegressor])
def test_values_are_shapleys_where_values_are_missing(kind, missing):
    X, y = samples.mixed()
    model = kind(missing=missing, max_depth=5).fit(X, np.unique(y, return_inverse=True)[1])
    queries = samples.queries(model)[::60]
    assert_is_shapleys(model, queries.mask(np.random.default_rng(0).random(queries.shape) < 0.3))


@pytest.mark.parametrize("seed", range(4))
def test_values_are_shapleys_with_empty_nodes_stopped_cover_and_other_values(seed):
    estimator, random = samples.fitted("multiway"), np.random.default_rng(seed)
    tree = estimator.tree_
    can_end = tree.is_leaf | (np.diff(tree.level_start) > 0)
    ending = (
        random.random(tree.counts.shape) * (can_end & (random.random(len(can_end)) < 0.4))[:, None]
    )
    tree = attrs.evolve(tree, counts=tree.subtree_sums(ending))
    assert (tree.cover[~tree.is_leaf] == 0).any()
    rule = AdditiveRule(random.random((2, *tree.values.shape)), [1, 3])
    estimator._adopt(attrs.evolve(estimator.model_, pool=Pool([tree, tree]).with_rule(rule)))
    assert_is_shapleys(estimator, samples.queries(estimator)[::100])


@pytest.mark.parametrize(
    ("forest", "load"),
    [
        (ensemble.RandomForestClassifier(4, random_state=0), load_digits),
        (ensemble.ExtraTreesRegressor(4, random_state=0), load_diabetes),
    ],
)
def test_values_are_those_of_shap(forest, load):
    shap = pytest.importorskip("shap")
    X, y = load(return_X_y=True)
    X = np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)
    peer = shap.TreeExplainer(forest.fit(X, y))
    values, base = explain(forest, X[:70])
    np.testing.assert_allclose(values, peer.shap_values(X[:70]), atol=1e-10)
    np.testing.assert_allclose(base, peer.expected_value.reshape(base.shape))


@pytest.mark.parametrize("link", samples.LINKS)
def test_under_a_link_values_are_shapleys_and_add_up_to_the_sum_before_it(link):
    model = samples.with_link(link)
    assert_is_shapleys(model, (X := samples.queries(model))[::100])
    undo = {"softmax": lambda sums: softmax(sums, axis=1), "identity": np.array, "exp": np.exp}
    for rows in None, X[:50]:
        values, base = explain(model, X, background=rows)
        predicted = getattr(model, "predict_proba", model.predict)(X)
        np.testing.assert_allclose(undo[link](base + values.sum(axis=1)), predicted)


def test_rows_that_are_merged_or_taken_in_parts_get_the_values_that_each_gets_alone(monkeypatch):
    model = samples.ensemble(n_trees=2, max_depth=7).fit(*samples.mixed())
    X = samples.queries(model)
    together = explain(model, X, background=X[:200])[0][:3]
    alone = [explain(model, X[:3], background=X[at : at + 1])[0] for at in range(200)]
    np.testing.assert_allclose(together, np.mean(alone, axis=0), atol=1e-14)
    in_words = explain(model, X[:3], background=X[:200])[0]
    np.testing.assert_allclose(in_words, together, atol=1e-14)
    monkeypatch.setattr(few_rows, "MOST_ROWS", 0)
    monkeypatch.setattr("silvics.explaining.background._MOST_ROWS", 64)
    monkeypatch.setattr("silvics.explaining.background._MOST_PAIRS", 1)
    in_parts = explain(model, X[:3], background=X[:200], n_jobs=2)[0]
    np.testing.assert_allclose(in_parts, together, atol=1e-14)


def test_against_a_background_values_are_those_of_shap():
    shap = pytest.importorskip("shap")
    X, y = load_digits(return_X_y=True)
    forest = ensemble.RandomForestClassifier(3, random_state=0).fit(X, y)
    peer = shap.TreeExplainer(forest, X[:50])
    values, base = explain(forest, X[100:130], background=X[:50])
    np.testing.assert_allclose(values, peer.shap_values(X[100:130]), atol=1e-7)
    np.testing.assert_allclose(base, peer.expected_value)


def test_a_hundred_features_that_are_all_needed_share_the_credit_equally():
    X = np.vstack([np.ones(100), 1 - np.eye(100)])
    model = TreeRegressor().fit(X, X.all(axis=1) * 1.0)
    for n_rows in 1, 20:
        values, _ = explain(model, np.ones((n_rows, 100)), background=np.zeros((1, 100)))
        np.testing.assert_allclose(values, np.full((n_rows, 100), 0.01))


def test_a_path_of_hundreds_of_features_is_as_exact_as_a_short_one(monkeypatch):
    X, y = scipy.sparse.eye(600, format="csr"), np.arange(600) % 2
    model = TreeClassifier().fit(X, y)
    queries = (np.random.default_rng(0).random((8, 600)) < np.geomspace(1e-3, 1, 8)[:, None]) * 1.0
    assert model.get_depth() == 300
    assert_adds_up(model, queries)
    values = explain(model, queries)[0]
    monkeypatch.setattr(edges, "quadrature", lambda n: np.array(edges.roots_sh_legendre(n)))
    np.testing.assert_allclose(values, explain(TreeClassifier().fit(X, y), queries)[0], atol=1e-12)


def test_a_feature_that_is_tested_a_thousand_times_gets_all_the_credit():
    model, X = samples.deep_tree()
    assert_adds_up(model, X[::100])


def test_a_large_offset_of_the_target_costs_no_digits():
    X, y = load_diabetes(return_X_y=True)
    near, far = (TreeRegressor().fit(X, y + offset) for offset in (0, 2.0**40))
    np.testing.assert_allclose(explain(far, X[:20])[0], explain(near, X[:20])[0], atol=1e-10)


def test_a_rows_values_depend_neither_on_the_other_rows_nor_on_threads(monkeypatch):
    X, y = load_digits(return_X_y=True)
    model = EnsembleClassifier(pool="random_forest(n_trees=3)", random_state=0).fit(X, y)
    values = explain(model, X[:150])[0]
    assert not values[:, X.std(axis=0) == 0].any()
    monkeypatch.setattr(tree_shap, "_STEPS_PER_CALL", 1)
    np.testing.assert_array_equal(explain(model, X[:150], n_jobs=3)[0], values)
    np.testing.assert_array_equal(explain(model, scipy.sparse.csr_array(X[7:8]))[0], values[7:8])


def test_a_single_class_or_a_constant_target_leaves_nothing_to_explain():
    X = load_iris().data
    for model in (EnsembleClassifier(), EnsembleRegressor()):
        values, base = explain(model.fit(X, np.ones(len(X))), X)
        assert not values.any()
        assert base == pytest.approx(1)


def test_a_pipeline_is_explained_by_what_its_last_step_sees():
    X, y = load_iris(return_X_y=True)
    bagging = ensemble.BaggingClassifier(max_features=2, random_state=0)
    assert_adds_up(make_pipeline(StandardScaler(), bagging).fit(X, y), X)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_ends_the_work(n_jobs, monkeypatch, hears_ctrl_c):
    X, y = load_iris(return_X_y=True)
    model, calls, heard = EnsembleClassifier().fit(X, y), [], threading.Event()

    def interrupted(*_):
        calls.append(1)
        if threading.current_thread() is threading.main_thread():
            heard.set()
            _thread.interrupt_main()
        heard.wait(5)
        threading.Event().wait(0.01)

    monkeypatch.setattr(tree_shap, "_STEPS_PER_CALL", 1)
    monkeypatch.setattr(tree_shap, "_explain", interrupted)
    with pytest.raises(KeyboardInterrupt):
        explain(model, X, n_jobs=n_jobs)
    assert len(calls) < len(model.trees_)


def test_what_cannot_be_explained_is_refused_with_the_reason(monkeypatch):
    X, y = load_iris(return_X_y=True)
    with pytest.raises(ValueError, match="'lca' weighs the trees anew"):
        explain(samples.ensemble(combiner="lca").fit(X, y), X)
    with pytest.raises(ValueError, match=r"explain cannot .* projections.*shrink"):
        explain(samples.with_link(None, projections=samples.PROJECTIONS), X)
    for rows in X[:0], X[:, :2]:
        with pytest.raises(ValueError, match="The background must be rows like those of X"):
            explain(TreeClassifier().fit(X, y), X, background=rows)
    with pytest.raises(ValueError, match="not fitted"):
        explain(TreeClassifier(), X)
    monkeypatch.setattr("silvics.estimators.explanation.MAX_VALUES", 120)
    with pytest.raises(ValueError, match="up to 10 rows at a time"):
        explain(TreeClassifier().fit(X, y), X)


def test_a_single_tree_of_scikit_learn_and_the_vote_of_its_adaboost_add_up():
    X, y = load_iris(return_X_y=True)
    assert_adds_up(DecisionTreeClassifier().fit(X, y), X)
    boosted = ensemble.AdaBoostClassifier(n_estimators=5, random_state=0).fit(X, y)
    votes = [np.eye(3)[tree.predict(X)] for tree in boosted.estimators_]
    values, base = explain(boosted, X)
    wanted = np.average(votes, axis=0, weights=boosted.estimator_weights_)
    np.testing.assert_allclose(base + values.sum(axis=1), wanted, atol=1e-12)
