"""A y of several columns, for classes and for numbers, against scikit-learn and brute force."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn import tree as peers
from sklearn.base import is_classifier

import silvics
from silvics import EnsembleClassifier, EnsembleRegressor, TreeClassifier, TreeRegressor
from silvics.tree.criterion import statistics

pytestmark = pytest.mark.filterwarnings("error::silvics.SlowCriterionWarning")

N, RANDOM = 300, np.random.default_rng(0)
X = RANDOM.normal(size=(N, 4)).astype(np.float32)
WEIGHTS = RANDOM.uniform(1, 3, N)
# The criteria are compiled for each number of columns, so all the tests keep to these.
NUMBERS = np.exp(X[:, :2] * [1, 0.5] + RANDOM.normal(0, 0.3, (N, 2)))
CLASSES = np.column_stack([NUMBERS[:, 0] > 1, np.digitize(NUMBERS[:, 1], [0.8, 1.3]) + 5])
TASKS = [(TreeClassifier, CLASSES), (TreeRegressor, NUMBERS)]
FORESTS = [(EnsembleClassifier, CLASSES), (EnsembleRegressor, NUMBERS)]


def outputs(model, rows):
    return np.hstack(model.predict_proba(rows)) if is_classifier(model) else model.predict(rows)


def targets_of(model, y):
    """What a node's outputs are the mean of."""
    if not is_classifier(model):
        return y
    return np.hstack([np.equal.outer(column, np.unique(column)) for column in y.T])


@pytest.mark.parametrize("alpha", [0, 0.02])
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
def test_a_tree_is_scikit_learns(criterion, alpha):
    regression = criterion in ("squared_error", "poisson")
    kind, y = TASKS[regression]
    peer_kind = peers.DecisionTreeRegressor if regression else peers.DecisionTreeClassifier
    impurity = criterion if criterion in ("entropy", "poisson") else "auto"
    pruning = f"cost_complexity(alpha={alpha}, impurity={impurity})"
    limits = {"criterion": criterion, "max_depth": 3, "min_samples_leaf": 10}
    ours = kind(pruning=pruning, **limits).fit(X, y, WEIGHTS)
    peer = peer_kind(ccp_alpha=alpha, **limits).fit(X, y, WEIGHTS)
    np.testing.assert_allclose(outputs(ours, X), outputs(peer, X), atol=1e-12)
    np.testing.assert_allclose(ours.predict(X), peer.predict(X))
    assert ours.n_outputs_ == peer.n_outputs_ == 2
    assert ours.tree_.cover[0] == pytest.approx(WEIGHTS.sum())
    if criterion != "entropy":
        np.testing.assert_allclose(ours.feature_importances_, peer.feature_importances_)


def test_gini_of_the_class_counts_grows_the_tree_that_gini_of_their_contrasts_does():
    def of_counts(counts):
        return silvics.gini_gain(counts)

    of_counts.several_targets = True
    own, usual = (
        TreeClassifier(c, max_depth=4).fit(X, CLASSES, WEIGHTS) for c in (of_counts, "gini")
    )
    np.testing.assert_allclose(outputs(own, X), outputs(usual, X), atol=1e-12)


@pytest.mark.parametrize("class_weight", ["balanced", [{0: 3, 1: 1}, {5: 1, 6: 2, 7: 5}]])
def test_a_rows_class_weight_is_the_product_over_the_targets(class_weight):
    ours = TreeClassifier(max_depth=2, class_weight=class_weight).fit(X, CLASSES)
    peer = peers.DecisionTreeClassifier(max_depth=2, class_weight=class_weight).fit(X, CLASSES)
    np.testing.assert_allclose(outputs(ours, X), outputs(peer, X), atol=1e-12)


@pytest.mark.parametrize("class_weight", [{0: 2, 1: 1}, [{0: 2, 1: 1}], [{0: 1}, "balanced"]])
def test_class_weights_must_be_a_dict_for_each_target(class_weight):
    with pytest.raises(ValueError, match="a list of 2 dicts"):
        TreeClassifier(class_weight=class_weight).fit(X, CLASSES)


def test_each_column_of_a_frame_keeps_its_own_labels():
    y = pd.DataFrame(
        {"ill": CLASSES[:, 0] > 0, "size": np.array(["s", "m", "l"])[CLASSES[:, 1] - 5]}
    )
    tree = pickle.loads(pickle.dumps(TreeClassifier().fit(X, y)))
    assert [each.tolist() for each in tree.classes_] == [[False, True], ["l", "m", "s"]]
    assert tree.n_classes_ == [2, 3]
    assert tree.predict(X).tolist() == y.to_numpy().tolist()
    assert [each.shape for each in tree.predict_log_proba(X[:1])] == [(1, 2), (1, 3)]
    assert tree.fit(X, y["ill"]).n_outputs_ == 1


@pytest.mark.parametrize(("kind", "y"), TASKS)
def test_a_leaf_holds_the_means_of_its_rows_with_nominal_and_missing_cells(kind, y):
    frame = (
        pd.DataFrame(X).mask(RANDOM.random(X.shape) < 0.1).assign(town=np.digitize(X[:, 0], [0, 1]))
    )
    tree = kind(max_depth=3, categorical_features=["town"]).fit(frame, y, WEIGHTS)
    together = np.equal.outer(tree.apply(frame), tree.apply(frame)) * WEIGHTS
    means = together @ targets_of(tree, y) / together.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(outputs(tree, frame), means, atol=1e-12)


@pytest.mark.parametrize("pool", ["random_forest", "bagging", "extra_trees", "random_subspace"])
@pytest.mark.parametrize(("kind", "y"), FORESTS)
def test_a_forest_is_the_mean_of_its_trees(kind, y, pool):
    forest = kind(pool=f"{pool}(n_trees=4)", random_state=0).fit(scipy.sparse.csr_array(X), y)
    each = [outputs(forest.get_tree(at), X + 0.1) for at in range(4)]
    np.testing.assert_allclose(outputs(forest, X + 0.1), np.mean(each, axis=0))


@pytest.mark.parametrize(("kind", "y"), TASKS)
@pytest.mark.parametrize("telling", [False, True])
def test_many_values_are_ranked_by_the_target_that_they_tell_of(kind, y, telling):
    towns = np.argsort(np.argsort(y[:, 1], kind="stable")) // 6 if telling else np.arange(N) % 50
    rows = np.column_stack([X[:, 3], RANDOM.permutation(50)[towns]])
    tree = kind(max_depth=1, categorical_features=[1]).fit(rows, y)
    assert tree.feature_importances_[1] == telling


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (TreeClassifier("posppd"), "criterion 'posppd'"),
        (TreeClassifier(pruning="error_based"), "pruner 'error_based'"),
        (TreeClassifier("cart"), "pruner 'cost_complexity"),
        (TreeClassifier(discretiser="mdl"), "discretiser 'mdl'"),
        (TreeRegressor("uplift"), "criterion 'uplift'"),
        (EnsembleClassifier(pool="adaboost"), "pool 'adaboost'"),
        (EnsembleClassifier(selector="cluster"), "selector 'cluster'"),
        (EnsembleClassifier(combiner="majority"), "combiner 'majority'"),
        (EnsembleRegressor(shortlist=5), "shortlist"),
    ],
)
def test_what_takes_one_target_is_refused_by_name(model, name):
    with pytest.raises((ValueError, silvics.ComponentError), match=f"(?s){name}.*one target"):
        model.fit(X, CLASSES)


@pytest.mark.parametrize(
    "use",
    [
        lambda forest: silvics.shrink(forest, X, keep=2),
        lambda forest: silvics.diversity(forest, X),
    ],
)
def test_functions_of_one_target_refuse_a_forest_of_several(use):
    forest = EnsembleClassifier(pool="bagging(n_trees=3)").fit(X, CLASSES)
    with pytest.raises(ValueError, match="2 targets"):
        use(forest)


def test_too_many_classes_for_the_rows_are_refused(monkeypatch):
    monkeypatch.setattr(statistics, "MAX_CLASS_CELLS", 5 * N - 1)
    with pytest.raises(ValueError, match="300 rows and 5 classes"):
        TreeClassifier().fit(X, CLASSES)


def test_the_score_is_the_share_of_rows_in_which_every_target_is_right():
    y = pd.DataFrame({"high": CLASSES[:, 0] == 1, "kind": np.array(list("abc"))[CLASSES[:, 1] - 5]})
    tree = TreeClassifier(max_depth=3).fit(X, y)
    is_right = [tuple(own) == row for own, row in zip(tree.predict(X), y.itertuples(index=False))]
    assert 0.3 < tree.score(X, y, WEIGHTS) == pytest.approx(WEIGHTS[is_right].sum() / WEIGHTS.sum())
