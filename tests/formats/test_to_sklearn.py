import pickle

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, tree
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_iris, load_wine
from sklearn.feature_selection import SelectFromModel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state

import silvics
from silvics import (
    EnsembleClassifier,
    Pool,
    RandomForestClassifier,
    RandomForestRegressor,
    TreeClassifier,
    TreeRegressor,
    to_sklearn,
)
from tests import samples

X, Y = load_wine(return_X_y=True, as_frame=True)
X = X.mask(np.random.default_rng(0).random(X.shape) < 0.1).assign(
    dark=(Y + X.index % 5 // 4) % 2 == 0
)
NAMES = np.array(["c", "a", "b"])[Y]
MODELS = {
    "tree": (TreeClassifier("entropy"), tree.DecisionTreeClassifier),
    "leaf": (TreeClassifier(min_samples_split=999), tree.DecisionTreeClassifier),
    "regression tree": (TreeRegressor(max_leaf_nodes=7), tree.DecisionTreeRegressor),
    "forest": (RandomForestClassifier(8, class_weight="balanced"), ensemble.RandomForestClassifier),
    "regression forest": (RandomForestRegressor(8, max_samples=50), ensemble.RandomForestRegressor),
    "votes": (samples.ensemble(combiner="majority"), ensemble.RandomForestClassifier),
    "distilled": (samples.ensemble(keep=2, combiner="distil"), ensemble.RandomForestClassifier),
}


def outputs(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def fitted(name):
    model = clone(MODELS[name][0]).set_params(random_state=0)
    return model.fit(X, Y if "regression" in name else NAMES)


@pytest.mark.parametrize("name", MODELS)
def test_it_is_a_plain_estimator_with_the_same_nodes_and_predictions(name):
    model = fitted(name)
    data = pickle.dumps(to_sklearn(model))
    plain = pickle.loads(data)
    assert type(plain) is MODELS[name][1]
    assert b"silvics" not in data
    rows = X.apply(lambda column: column.sample(frac=1, random_state=len(column.name)).array)
    np.testing.assert_allclose(outputs(plain, rows), outputs(model, rows), atol=1e-12)
    np.testing.assert_array_equal(plain.apply(rows), model.apply(rows))
    np.testing.assert_array_equal(getattr(plain, "classes_", []), getattr(model, "classes_", []))
    assert clone(plain).fit(X, Y).n_features_in_ == X.shape[1]


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_sizes_and_impurities_are_those_that_scikit_learn_finds_itself(criterion):
    rows, weights = load_wine().data, np.random.default_rng(0).uniform(1, 2, len(Y))
    kinds = TreeClassifier, tree.DecisionTreeClassifier
    if criterion == "squared_error":
        kinds = TreeRegressor, tree.DecisionTreeRegressor
    ours, theirs = (kind(criterion=criterion, max_depth=2).fit(rows, Y, weights) for kind in kinds)
    ours, theirs = to_sklearn(ours).tree_, theirs.tree_
    for field in ("n_node_samples", "weighted_n_node_samples", "impurity", "value"):
        own, wanted = (np.sort(getattr(each, field), axis=0) for each in (ours, theirs))
        np.testing.assert_allclose(own, wanted, atol=1e-7)


def test_importances_are_the_same_and_the_samples_are_not_made_up():
    model = fitted("forest")
    np.testing.assert_allclose(to_sklearn(model).feature_importances_, model.feature_importances_)
    assert not hasattr(to_sklearn(model), "estimators_samples_")


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_decimals_that_lie_on_thresholds_go_the_same_way(dtype):
    rows, y = load_iris(return_X_y=True)
    model = RandomForestClassifier(30, random_state=0).fit(rows.astype(dtype), y)
    grid = (np.random.default_rng(0).integers(160, size=(3000, 4)) / 20).astype(dtype)
    np.testing.assert_array_equal(to_sklearn(model).apply(grid), model.apply(grid))


@pytest.mark.parametrize("labels", [[0, 1, 0], [0, 1, 1], [0, 0, 1]])
@pytest.mark.parametrize("swap", [False, True])
def test_a_boolean_that_may_be_missing_splits_as_a_number(labels, swap):
    rows = pd.DataFrame({"flag": pd.array([False, True, None], "boolean")})
    model = TreeClassifier(nominal_split="binary").fit(rows, labels)
    if swap:
        other = attrs.evolve(model.tree_, level_branch=1 - model.tree_.level_branch)
        model._adopt(attrs.evolve(model.model_, pool=Pool([other])))
    np.testing.assert_array_equal(to_sklearn(model).predict(rows), model.predict(rows))


@pytest.mark.parametrize("name", ["tree", "forest", "regression forest", "distilled"])
def test_shap_reads_it_and_finds_our_values(name):
    shap = pytest.importorskip("shap")
    model = fitted(name)
    theirs = shap.TreeExplainer(to_sklearn(model)).shap_values(X[:20])
    np.testing.assert_allclose(theirs, silvics.explain(model, X[:20])[0], atol=1e-9)


@pytest.mark.parametrize(
    "parameters",
    [
        {"criterion": "poisson", "max_samples": 0.5, "min_samples_leaf": 3},
        {"class_weight": {0: 5, 1: 1, 2: 1}, "criterion": "log_loss", "max_features": 4},
        {"class_weight": "balanced_subsample", "ccp_alpha": 0.01},
    ],
)
def test_a_forest_keeps_its_parameters(parameters):
    name = "RandomForestClassifier" if "class_weight" in parameters else "RandomForestRegressor"
    ours, theirs = (getattr(m, name)(3, random_state=1, **parameters) for m in (silvics, ensemble))
    assert clone(to_sklearn(ours.fit(X, Y))).get_params() == theirs.get_params()


def test_a_tree_and_an_ensemble_keep_the_parameters_that_scikit_learn_has():
    own = TreeClassifier("c45", class_weight="balanced", max_depth=3, missing="branch")
    wanted = {"class_weight": "balanced", "max_depth": 3}
    assert (
        to_sklearn(own.fit(X, Y)).get_params() == tree.DecisionTreeClassifier(**wanted).get_params()
    )
    model = EnsembleClassifier(own, "random_forest(n_trees=2, max_samples=90)", random_state=1)
    theirs = ensemble.RandomForestClassifier(2, max_samples=90, random_state=1, **wanted)
    assert to_sklearn(model.fit(X, Y)).get_params() == theirs.get_params()


def test_no_tool_can_rebuild_a_wrong_sample_from_a_trees_seed():
    member = to_sklearn(fitted("regression forest")).estimators_[0]
    with pytest.raises(ValueError, match="No seed gives the sample"):
        check_random_state(member.random_state)  # as forestci does


def test_skl2onnx_converts_a_whole_pipeline():
    skl2onnx, runtime = pytest.importorskip("skl2onnx"), pytest.importorskip("onnxruntime")
    rows = load_wine().data.astype(np.float32)
    selecting = SelectFromModel(RandomForestClassifier(3, random_state=0))
    pipeline = make_pipeline(StandardScaler(), selecting, RandomForestClassifier(5, random_state=0))
    plain = to_sklearn(pipeline.fit(rows, Y))
    assert b"silvics" not in pickle.dumps(plain)
    graph = skl2onnx.to_onnx(plain, rows[:1], options={"zipmap": False}, target_opset=16)
    _, proba = runtime.InferenceSession(graph.SerializeToString()).run(None, {"X": rows})
    np.testing.assert_allclose(proba, pipeline.predict_proba(rows), atol=1e-6)


def test_scikit_learn_prints_it():
    model = RandomForestRegressor(2, max_depth=1).fit(
        *load_diabetes(return_X_y=True, as_frame=True)
    )
    member = model.get_tree(0)
    text = tree.export_graphviz(to_sklearn(member), feature_names=model.feature_names_in_)
    assert f"{model.feature_names_in_[member.tree_.feature[0]]} <= " in text
    assert f"samples = {member.tree_.n_rows[1]}" in text


def test_a_pipeline_keeps_its_other_steps():
    pipeline = make_pipeline(StandardScaler(), TreeClassifier()).fit(X, Y)
    plain = to_sklearn(pipeline)
    assert (type(plain[-1]), type(pipeline[-1])) == (tree.DecisionTreeClassifier, TreeClassifier)
    np.testing.assert_array_equal(plain.predict(X), Y)


@pytest.mark.parametrize(
    ("model", "column", "reason"),
    [
        (TreeClassifier(), NAMES, "'new' holds categories"),
        (TreeClassifier(), [f"P{row % 50}" for row in X.index], "'new' holds categories"),
        (TreeClassifier(), pd.date_range("2024", periods=len(Y)), "'new' holds dates"),
        (TreeClassifier(), pd.array(np.array([True, False, None])[Y], "boolean"), "two ways"),
        (TreeClassifier(), 1.7e9 + Y, "'new' is split between values .* float32"),
        (TreeClassifier(discretiser="mdl"), 0, "cut into intervals"),
        (TreeClassifier(missing="fractional"), 0, "spreads a missing value"),
        (samples.ensemble(combiner="lca"), 0, "'lca' looks at each row"),
        (EnsembleClassifier(TreeClassifier(max_depth=1), "adaboost(n_trees=3)"), 0, "unequally"),
    ],
)
def test_what_scikit_learn_cannot_hold_is_refused_with_the_reason(model, column, reason):
    with pytest.raises(ValueError, match=f"cannot hold this {type(model).__name__}. .*{reason}"):
        to_sklearn(model.fit(X.assign(new=column), Y))
