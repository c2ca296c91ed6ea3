import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, export_text

import silvics
from silvics import EnsembleClassifier, shrink
from silvics.estimators.fitted import model_of

ALL_X, ALL_Y = make_classification(2400, 8, n_informative=6, n_classes=3, random_state=0)
X, y, X_val, y_val = ALL_X[:400], ALL_Y[:400], ALL_X[400:], ALL_Y[400:]
FORESTS = [
    RandomForestClassifier(30, oob_score=True, random_state=0),
    ExtraTreesClassifier(30, random_state=0),
    BaggingClassifier(n_estimators=30, max_features=0.7, oob_score=True, random_state=0),
    AdaBoostClassifier(DecisionTreeClassifier(max_depth=3), n_estimators=30, random_state=0),
    EnsembleClassifier(pool="random_forest(n_trees=30)", random_state=0),
    EnsembleClassifier(silvics.TreeClassifier(max_depth=3), "adaboost(n_trees=30)", random_state=0),
]


@pytest.fixture(scope="module")
def forest():
    return RandomForestClassifier(60, random_state=0).fit(X, y)


def size(model):
    return len(model.trees_ if hasattr(model, "trees_") else model.estimators_)


@pytest.mark.parametrize("whole", FORESTS, ids=lambda each: type(each).__name__)
def test_the_result_has_the_same_type_and_the_original_is_untouched(whole):
    labels = np.array(["b", "a", "c"])[y]
    whole.fit(X, labels, sample_weight=np.ones(len(y)))
    before = whole.predict_proba(X_val)
    small = shrink(whole, X, keep=5, random_state=0)
    assert type(small) is type(whole)
    assert (size(small), size(whole)) == (5, 30)
    np.testing.assert_array_equal(whole.predict_proba(X_val), before)
    proba = small.predict_proba(X_val)
    assert proba.min() >= 0
    np.testing.assert_allclose(proba.sum(axis=1), 1)
    assert (small.predict(X_val) == whole.predict(X_val)).mean() > 0.7
    assert not hasattr(small, "oob_score_")
    assert getattr(small, "_sample_weight", None) is None


@pytest.mark.parametrize("combiner", ["distil", "distil(regrow=true)"])
@pytest.mark.parametrize("whole", FORESTS[:3], ids=lambda each: type(each).__name__)
def test_the_cut_forest_predicts_what_the_fitted_rule_does(whole, combiner):
    """With missing cells, and on rows that lie on and beside the thresholds."""
    holed = np.where(np.random.default_rng(0).random(ALL_X.shape) < 0.1, np.nan, ALL_X)
    holed = holed.astype(np.float32)
    whole, rows = clone(whole).fit(holed[:400], y), holed[400:]
    options = {"keep": 6, "combiner": combiner, "random_state": 0}
    small = shrink(whole, holed[:400], **options)
    ours = EnsembleClassifier(pool=whole, **options).fit(holed[:400], y)
    for tree, part in zip(ours.trees_, np.array_split(rows, 6)):
        node = np.flatnonzero(np.isfinite(tree.threshold))[0]
        part[:, tree.feature[node]] = cut = np.float32(tree.threshold[node])
        part[::2, tree.feature[node]] = np.nextafter(cut, np.float32(np.inf))
    np.testing.assert_allclose(small.predict_proba(rows), ours.predict_proba(rows), atol=1e-12)


def test_the_default_stays_nearer_to_the_forest_than_random_trees_do(forest):
    def error(**options):
        small = shrink(forest, X, **options)
        return np.square(small.predict_proba(X_val) - forest.predict_proba(X_val)).mean()

    at_random = [error(selector="random", combiner=None, random_state=seed) for seed in range(5)]
    assert error(random_state=0) < 0.6 * min(at_random)


def test_threads_and_labels_that_the_forest_knows_by_heart_change_nothing(forest):
    a, b = shrink(forest, X, random_state=1), shrink(forest, X, y, random_state=1, n_jobs=2)
    np.testing.assert_array_equal(a.predict_proba(X_val), b.predict_proba(X_val))


@pytest.mark.parametrize(
    "whole",
    [
        RandomForestClassifier(200, random_state=0),
        EnsembleClassifier(pool="bagging(n_trees=200)", random_state=0),
    ],
)
def test_a_tenth_of_the_trees_takes_under_a_fifth_of_the_bytes(whole, tmp_path):
    small = shrink(whole.fit(X, y), X, random_state=0)
    assert size(small) == 20
    n_nodes = [sum(tree.n_nodes for tree in model_of(each).trees) for each in (small, whole)]
    assert n_nodes[0] < 0.11 * n_nodes[1]
    # A distilled tree holds values beside its counts, which is half as much again.
    assert len(pickle.dumps(small)) < 0.17 * len(pickle.dumps(whole))
    assert X[0].tobytes() not in pickle.dumps(small)
    for name, model in (("small", small), ("whole", whole)):
        silvics.save(model, tmp_path / name)
    # New leaves have mixed counts and values, and so compress less than the forest's pure ones.
    assert (tmp_path / "small").stat().st_size < 0.2 * (tmp_path / "whole").stat().st_size


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_regrown_trees_serve_scikit_learns_own_tools(criterion):
    whole = RandomForestClassifier(40, criterion=criterion, max_depth=6, random_state=0).fit(X, y)
    small = shrink(whole, X, random_state=0)
    assert np.corrcoef(small.feature_importances_, whole.feature_importances_)[0, 1] > 0.8
    for member in small.estimators_:
        tree, depths = member.tree_, member.decision_path(X_val).sum(axis=1) - 1
        assert depths.max() <= member.get_depth() <= 6
        assert export_text(member).count("class:") == member.get_n_leaves()
        inner, sizes = tree.children_left > 0, tree.weighted_n_node_samples
        below = sizes[tree.children_left[inner]] + sizes[tree.children_right[inner]]
        np.testing.assert_array_equal(sizes[inner], below)
    np.testing.assert_array_equal(clone(small).fit(X, y).classes_, whole.classes_)


@pytest.mark.parametrize(
    "options", [{"selector": "cluster"}, {"selector": "mimic"}, {"combiner": "distil"}]
)
def test_a_named_selector_or_plain_distil_keeps_the_splits(forest, options):
    splits = {member.tree_.threshold.tobytes() for member in forest.estimators_}
    small = shrink(forest, X, **options)
    assert {member.tree_.threshold.tobytes() for member in small.estimators_} < splits


def test_a_distilled_tree_and_its_evidence_show_the_models_own_values():
    whole = EnsembleClassifier(pool="random_forest(n_trees=10)", random_state=0).fit(X, y)
    small = shrink(whole, X, keep=1, combiner="distil", random_state=0)
    proba = small.predict_proba(X_val)
    assert np.abs(proba - whole.get_tree(small.selected_[0]).predict_proba(X_val)).max() > 0.2
    np.testing.assert_allclose(small.get_tree(0).predict_proba(X_val), proba)
    np.testing.assert_allclose(silvics.evidence(small, X_val).shares(0), proba)


@pytest.mark.parametrize("size", [{}, {"max_nodes": 500}])
@pytest.mark.parametrize(
    "whole",
    [
        RandomForestClassifier(30, monotonic_cst=[1, *[0] * 7]),
        EnsembleClassifier(silvics.TreeClassifier(monotonic_cst=[1, *[0] * 7])),
    ],
)
def test_a_monotonic_forest_stays_monotonic(whole, size):
    whole.set_params(random_state=0).fit(X, y == 1)
    small, raised = shrink(whole, X, random_state=0, **size), X_val + 0.3 * np.eye(8)[0]
    assert (small.predict_proba(raised)[:, 1] >= small.predict_proba(X_val)[:, 1] - 1e-12).all()


def test_a_cut_forest_runs_where_silvics_is_not_installed(forest, tmp_path):
    small = shrink(forest, X, keep=3)
    (tmp_path / "small.pickle").write_bytes(pickle.dumps((small, X_val[:20])))
    program = (
        "import sys, pickle; sys.modules['silvics'] = sys.modules['silvics_plugins'] = None\n"
        "model, X = pickle.load(open('small.pickle', 'rb')); print(model.predict(X).tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed.strip() == str(small.predict(X_val[:20]).tolist())


@pytest.mark.parametrize("classes", [[10, 20, 30], [1, 2, 3], ["x", "y", "z"]])
def test_one_tree_still_predicts_the_users_labels(classes):
    whole = RandomForestClassifier(5, random_state=0).fit(X, np.array(classes)[y])
    assert set(shrink(whole, X, keep=1).predict(X).tolist()) == set(classes)


def test_members_that_lack_a_class_can_be_distilled():
    class NoWeights(DecisionTreeClassifier):  # so that Bagging hands it only the rows it drew
        def fit(self, X, y):
            return super().fit(X, y)

    rare = np.where(np.arange(len(y)) == 7, -1, y)
    whole = BaggingClassifier(NoWeights(), 20, max_samples=0.3, random_state=0).fit(X, rare)
    small = shrink(whole, X, keep=8, random_state=0)
    assert any(len(member.classes_) == 3 for member in small.estimators_)
    np.testing.assert_allclose(small.predict_proba(X_val).sum(axis=1), 1)
    assert small.predict_proba(X_val).shape[1] == 4


def test_a_pipeline_and_a_frozen_forest_keep_their_wrappers(forest):
    pipeline = make_pipeline(StandardScaler(), RandomForestClassifier(20, random_state=0)).fit(X, y)
    small = shrink(pipeline, X, keep=4, random_state=0)
    alone = shrink(pipeline[-1], pipeline[0].transform(X), keep=4, random_state=0)
    assert small[0] is not pipeline[0]
    assert size(pipeline[-1]) == 20
    np.testing.assert_array_equal(small.predict(X_val), alone.predict(small[0].transform(X_val)))
    assert size(shrink(FrozenEstimator(forest), X, keep=2).estimator) == 2


def test_nominal_missing_and_sparse_rows_are_distilled(forest):
    frame = pd.DataFrame(X).assign(kind=np.array(["p", "q", None])[y]).mask(X[:, [0] * 9] > 2)
    frame.columns = frame.columns.astype(str)
    whole = EnsembleClassifier(random_state=0).fit(frame, y)
    assert (shrink(whole, frame).predict(frame) == whole.predict(frame)).mean() > 0.97
    dense, sparse = (
        shrink(forest, rows, random_state=0) for rows in (X, scipy.sparse.csr_array(X))
    )
    np.testing.assert_array_equal(dense.predict_proba(X_val), sparse.predict_proba(X_val))


@pytest.mark.parametrize("scoring", ["accuracy", "balanced_accuracy"])
def test_max_loss_finds_the_fewest_trees_within_it(forest, scoring):
    def score(model):
        if scoring == "accuracy":
            return model.score(X_val, y_val)
        return balanced_accuracy_score(y_val, model.predict(X_val))

    small = shrink(
        forest, X, max_loss=0.02, X_val=X_val, y_val=y_val, scoring=scoring, random_state=0
    )
    assert score(small) >= score(forest) - 0.02
    for fewer in range(1, size(small)):
        assert score(shrink(forest, X, keep=fewer, random_state=0)) < score(forest) - 0.02


def test_when_no_fewer_trees_will_do_all_are_kept_and_it_says_so():
    whole = RandomForestClassifier(3, random_state=0).fit(X, y)
    with pytest.warns(UserWarning, match="all trees are kept"):
        small = shrink(whole, X, max_loss=0, X_val=X_val, y_val=whole.predict(X_val))
    np.testing.assert_array_equal(small.predict(X_val), whole.predict(X_val))


def test_our_own_ensemble_can_hold_a_dynamic_rule():
    whole = EnsembleClassifier(pool="bagging(n_trees=10)", random_state=0).fit(X, y)
    small = shrink(whole, X, keep=4, combiner="lca", X_val=X_val[:200], y_val=y_val[:200])
    assert len(np.unique(small.tree_weights(X_val), axis=0)) > 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_loss": 0.01}, "Pass X_val and y_val"),
        ({"keep": (0.1, 0.5)}, "Pass X_val and y_val"),
        ({"keep": 5, "max_loss": 0.01}, "either keep or"),
        ({"keep": 61}, "more trees than the 60"),
        ({"keep": 0}, "keep must be"),
        ({"combiner": "lca"}, "RandomForestClassifier cannot hold the combiner 'lca'"),
        ({"y": np.array(["a"] * len(y))}, "does not know"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(forest, options, message):
    with pytest.raises(ValueError, match=message):
        shrink(forest, X, **options)


def test_without_a_budget_what_is_not_a_fitted_forest_is_refused():
    for other in (AdaBoostRegressor(n_estimators=2), GradientBoostingClassifier(n_estimators=2)):
        with pytest.raises(TypeError, match=type(other).__name__):
            shrink(other.fit(X, y), X)
    with pytest.raises(ValueError, match="not fitted"):
        shrink(RandomForestClassifier(), X)
    with pytest.raises(ValueError, match="AdaBoost counts votes"):
        shrink(AdaBoostClassifier(n_estimators=9).fit(X, y), X, keep=3, combiner="distil")
