"""A forest that scikit-learn fitted predicts here exactly what it does there."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.ensemble import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from silvics import EnsembleClassifier, LabelledPartition, TreeClassifier, diversity
from tests.reference.wjd import wjd

FORESTS = {
    "random forest": RandomForestClassifier(6),
    "fractional weights": RandomForestClassifier(6, class_weight="balanced", min_samples_leaf=3),
    "best first": RandomForestClassifier(6, max_leaf_nodes=9, ccp_alpha=0.01),
    "extra trees": ExtraTreesClassifier(6, min_samples_leaf=2),
    "bagging": BaggingClassifier(None, 6, max_features=0.5, max_samples=0.2),
    "repeated columns": BaggingClassifier(None, 6, bootstrap_features=True),
    "adaboost": AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), n_estimators=8),
    "adaboost that stops early": AdaBoostClassifier(DecisionTreeClassifier(), n_estimators=8),
}
_random = np.random.default_rng(0)
X = _random.normal(size=(90, 4)) * [1, 1e-3, 1e6, 1] + [0, 0, 1.7e9, 0]
X[:, 3] = X[:, 3].round()
CODES = np.append(_random.integers(1, 4, size=89), 0)  # most members lack the first class
LABELS = {"numbers": [1, 2, 3, 4], "tens": [10, 20, 30, 40], "words": ["a", "b", "c", "d"]}


def on_the_thresholds(forest, X):
    """Rows whose values are the thresholds, and their neighbours in float64 and in float32."""
    cuts = np.concatenate([member.tree_.threshold for member in forest.estimators_])
    cuts = cuts[np.isfinite(cuts)]
    narrow = cuts.astype(np.float32)
    halfway = [
        (narrow + np.nextafter(narrow, way).astype(float)) / 2 for way in np.float32([-1e30, 1e30])
    ]
    values = np.concatenate([cuts, *halfway])
    values = np.concatenate([values, np.nextafter(values, np.inf), np.nextafter(values, -np.inf)])
    random = np.random.default_rng(0)
    rows = X[random.integers(len(X), size=(len(values), 4)).ravel()]
    rows[np.arange(len(rows)), np.tile(np.arange(4), len(values))] = values.repeat(4)
    return rows


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("name", FORESTS)
def test_the_same_labels_and_probabilities(name, labels):
    boosted, y = name.startswith("adaboost"), np.array(LABELS[labels])[CODES]
    gaps = np.random.default_rng(1).random(X.shape) < (0 if boosted else [0.3, 0, 0.1, 0])
    seen = np.where(gaps, np.nan, X)
    forest = clone(FORESTS[name]).set_params(random_state=len(labels)).fit(seen, y)
    rows = on_the_thresholds(forest, seen)
    if not boosted:
        rows[::7, 1] = np.nan  # in a column that had none
    model = EnsembleClassifier(pool=forest).fit(seen, y)
    np.testing.assert_array_equal(model.predict(rows), forest.predict(rows), strict=True)
    if not boosted:
        # Shares of fractional weights need not sum to exactly 1, and Silvics divides by the sum.
        last_bit = 1e-15 if name == "fractional weights" else 0
        ours, theirs = model.predict_proba(rows), forest.predict_proba(rows)
        np.testing.assert_allclose(ours, theirs, rtol=last_bit)


@pytest.mark.parametrize("labels", LABELS)
def test_a_forest_cut_to_one_tree_gives_the_users_labels_and_is_untouched(labels):
    y = np.array(LABELS[labels])[CODES]
    forest = RandomForestClassifier(5, random_state=0).fit(X, y)
    forest.predict(X)
    before = pickle.dumps(forest)
    model = EnsembleClassifier(pool=forest, selector="cluster", keep=1).fit(X, y)
    assert pickle.dumps(forest) == before
    positions = forest.estimators_[model.selected_[0]].predict(X).astype(int)
    np.testing.assert_array_equal(model.predict(X), forest.classes_[positions])


def test_frames_and_sparse_matrices():
    frame = pd.DataFrame(X, columns=list("wxyz")).assign(flag=X[:, 0] > 0)
    forest = RandomForestClassifier(5, random_state=0).fit(frame, CODES)
    model = EnsembleClassifier(pool=forest).fit(frame, CODES)
    for rows in (frame.iloc[:, ::-1], scipy.sparse.csr_array(frame.to_numpy(float))):
        np.testing.assert_array_equal(model.predict_proba(rows), forest.predict_proba(frame))


def test_diversity_is_that_of_the_members_own_leaves_and_labels_even_behind_a_pipeline():
    forest = BaggingClassifier(None, 3, max_features=2, max_samples=0.3, random_state=0)
    pipeline = make_pipeline(StandardScaler(), forest).fit(X, CODES)
    scaled = pipeline[0].transform(X)
    partitions = [
        LabelledPartition(member.apply(scaled[:, columns]), member.predict(scaled[:, columns]))
        for member, columns in zip(forest.estimators_, forest.estimators_features_)
    ]
    expected = [[wjd(a, b) for b in partitions] for a in partitions]
    np.testing.assert_allclose(diversity(pipeline, X), expected)


@pytest.mark.parametrize(
    ("forest", "y", "message"),
    [
        (AdaBoostRegressor(n_estimators=2), CODES, "AdaBoostRegressor cannot serve as a pool"),
        (GradientBoostingClassifier(n_estimators=2), CODES, "GradientBoostingClassifier cannot"),
        (RandomForestClassifier(2), np.column_stack([CODES, CODES]), "predicts 2 targets"),
    ],
)
def test_anything_else_is_refused(forest, y, message):
    forest.fit(X, y)
    for use in (
        lambda: diversity(forest, X),
        lambda: EnsembleClassifier(pool=forest).fit(X, CODES),
    ):
        with pytest.raises((TypeError, ValueError), match=message):
            use()


def test_labels_that_the_forest_does_not_know_are_named():
    forest = RandomForestClassifier(2).fit(X, CODES)
    with pytest.raises(ValueError, match=r"does not know: \['\d'"):
        EnsembleClassifier(pool=forest).fit(X, CODES.astype(str))


@pytest.mark.parametrize(("n_features", "labels"), [(4, CODES % 2), (2, CODES)])
def test_a_tree_from_a_forest_of_more_features_or_classes_is_refused(n_features, labels):
    forest = RandomForestClassifier(2).fit(X[:, :2], CODES % 2)
    forest.estimators_.append(DecisionTreeClassifier().fit(X[:, :n_features], labels))
    with pytest.raises(ValueError, match="Tree 2 of this RandomForestClassifier has other"):
        diversity(forest, X[:, :2])


@pytest.mark.skipif(
    "categorical_features" not in DecisionTreeClassifier().get_params(),
    reason="scikit-learn's trees take categories from version 1.10",
)
def test_scikit_learns_own_categorical_splits_are_refused_and_not_misread():
    rows, labels = np.arange(40)[:, None] % 4, np.arange(40) % 2
    for forest in (
        RandomForestClassifier(3, categorical_features=[0]),
        BaggingClassifier(DecisionTreeClassifier(categorical_features=[0]), 3),
    ):
        with pytest.raises(ValueError, match="fitted with categorical_features"):
            diversity(forest.fit(rows, labels), rows)


def test_an_unfitted_forest_has_no_diversity():
    with pytest.raises(ValueError, match="not fitted"):
        diversity(RandomForestClassifier(2), X)


@pytest.mark.parametrize("kind", [RandomForestClassifier, BaggingClassifier, AdaBoostClassifier])
def test_an_unfitted_forest_is_grown_on_the_training_rows_with_levels_as_positions(kind):
    rng = np.random.default_rng(0)
    numbers = np.column_stack([rng.normal(size=200), rng.integers(4, size=200)])
    labels = np.where((numbers[:, 0] > 0) ^ (numbers[:, 1] == 2), "yes", "no")
    forest = kind(n_estimators=5, random_state=0)
    tree = TreeClassifier(categorical_features=[1])
    ours = EnsembleClassifier(tree, pool=forest).fit(numbers[:150], labels[:150])
    assert not hasattr(forest, "estimators_")
    theirs = forest.fit(numbers[:150], labels[:150])
    assert (ours.predict(numbers) == theirs.predict(numbers)).all()
