"""Libraries that are written for scikit-learn's forests take ours as they are."""

import copy
import inspect
import pickle
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn import ensemble
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.ensemble._forest import _generate_sample_indices
from sklearn.inspection import partial_dependence
from sklearn.model_selection import GridSearchCV
from sklearn.tree import BaseDecisionTree, plot_tree

import silvics
from silvics import RandomForestClassifier, RandomForestRegressor
from tests import samples

X, Y = load_wine(return_X_y=True)
X = X.astype(np.float32)
NAMES = [
    f"{kind}{task}"
    for kind in ("RandomForest", "ExtraTrees")
    for task in ("Classifier", "Regressor")
]


@pytest.fixture(params=NAMES)
def forest(request):
    return getattr(silvics, request.param)(5, random_state=0).fit(X, Y)


def outputs(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def test_it_is_scikit_learns_forest_of_scikit_learns_trees(forest):
    assert isinstance(forest, getattr(ensemble, type(forest).__name__))
    assert len(forest) == 5
    assert list(forest) == list(forest.estimators_) == [forest[at] for at in range(5)]
    assert all(isinstance(tree, BaseDecisionTree) for tree in forest)
    mean = np.mean([outputs(tree, X) for tree in forest], axis=0)
    np.testing.assert_allclose(mean, outputs(forest, X), atol=1e-12)
    np.testing.assert_array_equal(forest[2].apply(X), forest.apply(X)[:, 2])


def test_shap_explains_it(forest):
    shap = pytest.importorskip("shap")
    explained = shap.Explainer(forest)(X[:5])
    total = explained.values.sum(axis=1) + explained.base_values
    np.testing.assert_allclose(total, outputs(forest, X[:5]), atol=1e-9)


def test_treelite_imports_it(forest):
    treelite = pytest.importorskip("treelite")
    predicted = treelite.gtil.predict(treelite.sklearn.import_model(forest), X, nthread=1)
    np.testing.assert_allclose(predicted.squeeze(), outputs(forest, X), atol=1e-6)


def test_plot_tree_draws_its_trees():
    forest = RandomForestClassifier(1, max_depth=1, random_state=0).fit(X, Y)
    root = plot_tree(forest[0], ax=FigureCanvasAgg(Figure()).figure.subplots())[0].get_text()
    assert root.startswith(f"x[{forest.trees_[0].feature[0]}] <=")


def rebuilt_sample(tree, n_rows, weights=None):
    """As forestci does."""
    takes_weights = "sample_weight" in inspect.signature(_generate_sample_indices).parameters
    return _generate_sample_indices(tree.random_state, n_rows, n_rows, *[weights] * takes_weights)


@pytest.mark.parametrize("weights", [None, 1 + np.arange(178) % 3])
def test_a_sample_that_is_rebuilt_from_a_trees_random_state_is_the_true_one(weights):
    forest = RandomForestClassifier(3, random_state=0).fit(X, Y, weights)
    for tree, rows in zip(
        pickle.loads(pickle.dumps(forest.estimators_)), forest.estimators_samples_
    ):
        np.testing.assert_array_equal(rebuilt_sample(tree, 178, weights), rows)
    with pytest.raises(ValueError, match="drew 178 times"):
        rebuilt_sample(forest[0], 100)
    with pytest.raises(ValueError, match="shrink"):
        rebuilt_sample(silvics.shrink(forest, X, keep=2, combiner=None)[0], 178)
    assert clone(forest[0]).fit(X, Y).score(X, Y) == 1


def test_forestci_gets_the_variances_of_the_true_samples():
    forestci = pytest.importorskip("forestci")
    forest = RandomForestRegressor(20, random_state=0).fit(X, Y)
    in_bag = np.array([np.bincount(rows, minlength=178) for rows in forest.estimators_samples_]).T
    np.testing.assert_array_equal(forestci.calc_inbag(178, forest), in_bag)
    assert (forestci.random_forest_error(forest, X.shape, X[::5]) > 0).all()


def test_assigning_some_of_its_trees_keeps_those_alone():
    whole = RandomForestRegressor(5, random_state=0).fit(X, Y)
    forest = copy.deepcopy(whole)
    forest.estimators_ = [forest[3], forest[1]]
    np.testing.assert_allclose(forest.predict(X), (whole[3].predict(X) + whole[1].predict(X)) / 2)
    np.testing.assert_array_equal(forest.estimators_samples_[0], whole.estimators_samples_[3])
    with pytest.raises(ValueError, match="own trees"):
        forest.estimators_ += whole.estimators_


def test_a_warm_start_replaces_the_trees_that_were_dropped():
    forest = RandomForestRegressor(4, warm_start=True, random_state=0).fit(X, Y)
    forest.estimators_ = forest.estimators_[2:]
    longer = RandomForestRegressor(6, random_state=0).fit(X, Y)
    np.testing.assert_array_equal(forest.fit(X, Y).apply(X), longer.apply(X)[:, 2:])


def test_trees_are_converted_only_on_demand_and_never_pickled():
    forest = RandomForestClassifier(2).fit(X, Y)
    size = len(pickle.dumps(forest))
    forest._repr_html_()
    assert "_converted" not in vars(forest)
    assert forest.estimators_ is forest.estimators_
    assert len(pickle.dumps(forest)) == size


def test_a_forest_of_categories_says_what_to_use_in_place_of_estimators():
    forest = RandomForestClassifier(2).fit(*samples.mixed())
    with pytest.raises(ValueError, match=r"'colour'.*get_tree"):
        forest[0]
    assert len(forest) == 2
    assert "RandomForestClassifier" in forest._repr_html_()


def test_partial_dependence_is_that_of_scikit_learns_traversal():
    forest = RandomForestRegressor(3, random_state=0).fit(X, Y)
    ours, theirs = (
        partial_dependence(each, X, [6, 12], grid_resolution=7)["average"]
        for each in (forest, silvics.to_sklearn(forest))
    )
    assert np.ptp(theirs) > 0.5
    np.testing.assert_allclose(ours, theirs)


def test_partial_dependence_takes_categories():
    X = pd.DataFrame({"town": ["a", "b"] * 200, "x": np.random.default_rng(0).random(400)})
    forest = RandomForestRegressor(3, random_state=0).fit(X, 5 * (X["town"] == "b") + X["x"])
    found = partial_dependence(forest, X, ["town"], categorical_features=["town"])
    np.testing.assert_allclose(found["average"], [[0.5, 5.5]], atol=0.1)


def test_metadata_routing_brings_it_the_weights():
    weights = (Y > 0) * 1.0
    with sklearn.config_context(enable_metadata_routing=True):
        forest = RandomForestClassifier(3, random_state=0).set_fit_request(sample_weight=True)
        forest.set_score_request(sample_weight=True)
        search = GridSearchCV(forest, {}, cv=2).fit(X, Y, sample_weight=weights)
    assert 0 not in search.predict(X)


@pytest.mark.parametrize("name", NAMES)
def test_it_requests_the_weights_by_default_if_scikit_learns_forest_does(name):
    with sklearn.config_context(enable_metadata_routing=True):
        ours, theirs = (
            getattr(each, name)().get_metadata_routing() for each in (silvics, ensemble)
        )
    assert ours.consumes("fit", ["sample_weight"]) == theirs.consumes("fit", ["sample_weight"])


def test_it_takes_its_threads_from_parallel_config(monkeypatch):
    pools, executor = [], silvics.threads.ThreadPoolExecutor
    monkeypatch.setattr(
        silvics.threads, "ThreadPoolExecutor", lambda n: pools.append(n) or executor(n)
    )
    RandomForestClassifier(8).fit(X, Y)
    assert not pools
    with joblib.parallel_config(n_jobs=2):
        RandomForestClassifier(8).fit(X, Y)
    assert pools


@pytest.mark.parametrize("method", ["predict", "apply", "decision_path"])
def test_it_warns_if_only_the_training_rows_or_the_new_ones_have_names(method):
    frame = pd.DataFrame(X).add_prefix("c")
    named, unnamed = (
        getattr(RandomForestClassifier(1).fit(each, Y), method) for each in (frame, X)
    )
    with pytest.warns(UserWarning, match="X does not have valid feature names"):
        named(X)
    with pytest.warns(UserWarning, match="X has feature names"):
        unnamed(frame)
    with warnings.catch_warnings(action="error"):
        named(frame), unnamed(X), unnamed(pd.DataFrame(X)), unnamed(X.tolist())
