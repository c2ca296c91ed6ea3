"""The rotation, oblique and honest forests."""

import numpy as np
import pytest
import scipy.sparse
from sklearn.decomposition import PCA

from silvics import EnsembleClassifier, EnsembleRegressor, TreeRegressor
from tests.plugins.pools_of import messy

PROJECTING = ["rotation_forest(n_trees=10)", "oblique_forest(n_trees=10)"]


def projections_of(tree):
    own = tree.projections
    shape = len(own.start) - 1, own.n_features
    return scipy.sparse.csr_array((own.coefficients, own.features, own.start), shape).toarray()


def diagonal(n_rows, seed):
    """Two features that nearly agree, in different units. Their difference is the class."""
    common, gap = np.random.default_rng(seed).normal(size=(2, n_rows))
    return np.column_stack([common + gap / 20, 1000 * (common - gap / 20)]), gap > 0


def test_a_rotation_has_the_principal_axes_of_the_standardised_features():
    random = np.random.default_rng(0)
    X = random.normal(size=(40, 3)) @ random.normal(size=(3, 3)) * [1, 10, 100]
    model = EnsembleRegressor(pool="rotation_forest(n_trees=1, sample=1)", random_state=0)
    tree = model.fit(X, random.normal(size=40)).trees_[0]
    cosines = projections_of(tree) * X.std(axis=0) @ PCA().fit(X / X.std(axis=0)).components_.T
    assert np.sort(np.abs(cosines)) == pytest.approx(np.tile([0, 0, 1], (3, 1)), abs=1e-9)
    assert tree.feature[~tree.is_leaf].min() >= 3


def test_an_oblique_tree_has_sums_of_standardised_features_with_weights_of_one():
    random = np.random.default_rng(0)
    X = random.normal(size=(40, 6)) * 10.0 ** np.arange(6)
    model = EnsembleRegressor(pool="oblique_forest(n_trees=5)", random_state=0)
    trees = model.fit(X, random.normal(size=40)).trees_
    sums = (np.vstack([projections_of(tree) for tree in trees]) * X.std(axis=0)).round(9)
    assert set(sums.ravel()) == {-1, 0, 1}
    assert set(np.count_nonzero(sums, axis=1)) == {2, 3, 4}


@pytest.mark.parametrize("pool", PROJECTING)
def test_projections_find_a_diagonal_boundary_despite_an_outlier(pool):
    X, y = diagonal(300, 0)
    X[0, 0] = 1e12
    own, plain = (
        EnsembleClassifier(pool=each, random_state=0).fit(X, y).score(*diagonal(500, 1))
        for each in (pool, "random_forest(n_trees=10)")
    )
    assert own > 0.93 > 0.85 > plain


def test_a_rotation_forest_still_splits_on_nominal_features_and_those_with_gaps():
    X, y = messy(200, 0)
    trees = EnsembleClassifier(pool=PROJECTING[0], random_state=0).fit(X, y).trees_
    used = {X.columns[at] for tree in trees for at in tree.feature if 0 <= at < 5}
    assert used == set("abcde")


def test_a_feature_with_gaps_does_not_hide_a_complete_one_from_a_rotation_forest():
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 2))
    y = X[:, 0] > 0
    X[random.random(600) < 0.5, 1] = np.nan
    model = EnsembleClassifier(pool=PROJECTING[0], random_state=0).fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.97


def test_the_trees_of_a_rotation_forest_differ_where_nothing_can_be_rotated():
    random = np.random.default_rng(0)
    X = random.choice(list("abc"), (200, 8))
    trees = EnsembleClassifier(pool=PROJECTING[0], random_state=0).fit(X, X[:, 0] == "a").trees_
    assert len({tree.feature[0] for tree in trees}) > 2


@pytest.mark.parametrize("share", [0.03, 0.4])
def test_a_code_for_unknown_does_not_hide_a_feature_from_a_rotation_forest(share):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 3))
    y, is_coded = X[:, 0] > 0, random.random(300) < share
    coded = X.copy()
    coded[is_coded, 0] = -99999
    model = EnsembleClassifier(pool=PROJECTING[0], random_state=0).fit(coded[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.9


def test_no_tree_splits_on_the_rounding_error_between_copies_of_a_feature():
    x, y = np.random.default_rng(0).normal(size=(2, 100))
    X = np.column_stack([x, 3 * x + 1])
    for tree in EnsembleRegressor(pool=PROJECTING[0], random_state=0).fit(X, y).trees_:
        assert (X @ projections_of(tree).T).std(axis=0).min() > 0.1


@pytest.mark.parametrize("pool", PROJECTING)
def test_a_sparse_matrix_gives_the_same_model_as_a_dense_one(pool):
    X = scipy.sparse.random_array((80, 12), density=0.2, format="csr", random_state=0)
    y = X @ np.arange(12) > 5
    sparse, dense = (
        EnsembleClassifier(pool=pool, random_state=0).fit(each, y).predict_proba(each / 2)
        for each in (X, X.toarray())
    )
    assert sparse == pytest.approx(dense)


def test_an_honest_trees_splits_and_values_come_from_different_rows():
    X, y = np.arange(40.0)[:, None], 2.0 ** np.arange(40)  # a sum of targets tells its rows
    model = EnsembleRegressor(pool="honest_forest(n_trees=1, max_samples=1.0)", random_state=0)
    tree = model.fit(X, y).trees_[0]
    gives_values = (round(tree.values[0, 0] * 20) >> np.arange(40)) % 2 == 1
    assert gives_values.sum() == 20
    grown = TreeRegressor().fit(X[~gives_values], y[~gives_values]).tree_
    assert set(tree.threshold[~tree.is_leaf]) == set(grown.threshold[~grown.is_leaf])
    leaves = model.apply(X[gives_values])[:, 0]
    means = [y[gives_values][leaves == leaf].mean() for leaf in leaves]
    assert model.predict(X[gives_values]) == pytest.approx(means)


def test_an_honest_uplift_forest_finds_the_effect():
    random = np.random.default_rng(0)
    X, treatment = random.uniform(-1, 1, (1500, 2)), np.arange(1500) % 2
    y = 10 + 2 * np.sign(X[:, 0]) * treatment + random.normal(size=1500)
    model = EnsembleRegressor("uplift", "honest_forest(n_trees=20)", random_state=0)
    model.fit(X, y, extra={"treatment": treatment})
    assert model.predict([[-0.5, 0], [0.5, 0]]) == pytest.approx([-2, 2], abs=0.6)
