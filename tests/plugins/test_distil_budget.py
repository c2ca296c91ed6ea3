"""Growing trees together under a budget: the loss, the moves, and the columns that they split."""

import numpy as np
import pytest
import scipy.sparse
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier

import silvics
from silvics_plugins.distil import bins, margins, resizing, synthetic
from silvics_plugins.distil.alternation import leaves_of, realigned
from silvics_plugins.distil.columns import Codes, Columns
from silvics_plugins.distil.margins import WANTED, WEIGHT, ForestLoss
from silvics_plugins.distil.transfer import transfer_set
from tests.plugins.test_distil import evidence_for
from tests.plugins.test_regrow import mixed
from tests.reference import alternation, regrowing

N_ROWS, N_TREES = 120, 6
FIRST_CHILD = np.array([1, 3, 5, 0, 0, 0, 0])


@pytest.fixture(autouse=True)
def few_synthetic_rows(monkeypatch):
    monkeypatch.setattr(synthetic, "MAX_ROWS", 10_000)


def tree_of(splits, values):
    column, cut = np.transpose([splits.get(node, (-1, np.nan)) for node in range(len(values))])
    return resizing.binary_tree(column, cut, FIRST_CHILD, values)


class Case:
    """A tree of four leaves among others. A width of 1 is regression."""

    def __init__(self, width, seed):
        random = np.random.default_rng(seed)

        def vectors(n):
            return random.dirichlet(np.ones(width), n) if width > 1 else random.normal(size=(n, 1))

        self.target, self.others = vectors(N_ROWS), (N_TREES - 1) * vectors(N_ROWS)
        self.weights, self.values = random.uniform(0.5, 2, N_ROWS), vectors(7)
        self.codes = Codes.of(random.integers(5, size=(N_ROWS, 3), dtype=np.uint8))
        self.splits = {0: (0, 1), 1: (1, 2), 2: (2, 1)}
        self.tree = tree_of(self.splits, self.values)
        self.leaves = leaves_of(self.tree, self.codes)
        self.forest_loss = ForestLoss.of(self.target, self.weights, N_TREES)
        self.loss = self.forest_loss.given(self.others.astype(np.float32))

    def defined_loss(self, own):
        settings = self.forest_loss.sharpness, margins._SQUARED_ERROR
        average = (self.others + own) / N_TREES
        return alternation.margin_loss(average, self.target, self.weights, *settings)


@pytest.fixture(params=[(width, seed) for width in (1, 2, 4) for seed in range(3)], ids=str)
def case(request):
    return Case(*request.param)


def test_the_loss_is_its_definition_plus_a_constant(case):
    apart = [
        case.forest_loss.at((case.others + own) / N_TREES) - case.defined_loss(own)
        for own in case.values
    ]
    np.testing.assert_allclose(apart, apart[0], atol=1e-4)


def test_newtons_step_goes_down_the_gradient(case):
    statistics = case.loss.statistics(case.values, case.leaves, np.ones(N_ROWS))
    sums = resizing.node_sums(case.tree, case.leaves, statistics)
    for leaf, label in np.ndindex(4, case.values.shape[1]):
        step = np.zeros(case.values.shape)
        step[3 + leaf, label] = 1e-4
        up, down = (case.defined_loss((case.values + s)[case.leaves]) for s in (step, -step))
        own = sums[3 + leaf]
        gradient = own[WEIGHT] * case.values[3 + leaf, label] - own[WANTED + label]
        assert gradient == pytest.approx(N_TREES * (up - down) / 2e-4, abs=1e-3)


def test_alternation_finds_the_splits_that_brute_force_does(case):
    dense = case.codes.dense
    expected = alternation.realigned(
        case.splits, FIRST_CHILD, dense, lambda ends: case.defined_loss(case.values[ends])
    )
    tree = realigned(case.tree, case.codes, case.loss, case.leaves)
    np.testing.assert_array_equal(case.leaves, alternation.leaves(expected, FIRST_CHILD, dense))
    np.testing.assert_array_equal(case.leaves, leaves_of(tree, case.codes))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("least_real", [1, 7])
def test_leaves_are_split_as_brute_force_does_and_the_weakest_split_goes_first(least_real, seed):
    random = np.random.default_rng(seed)
    codes = Codes.of(random.integers(6, size=(N_ROWS, 3), dtype=np.uint8))
    targets, weights = random.dirichlet(np.ones(3), N_ROWS), random.uniform(1, 2, N_ROWS)
    is_real, rule = random.random(N_ROWS) < 0.5, resizing.LeafRule(np.ones(3, bool), (0, 1), 1e-9)
    statistics = np.column_stack([weights, is_real / least_real, weights[:, None] * targets])
    statistics = statistics.astype(np.float32)

    def groups(tree):
        ends = leaves_of(tree, codes)
        return {frozenset(np.flatnonzero(ends == end).tolist()) for end in set(ends)}

    def error(tree):
        return sum(regrowing._error(targets[[*g]], weights[[*g]]) for g in groups(tree))

    tree = resizing.binary_tree([-1], [np.nan], np.array([0]), np.full((1, 3), 1 / 3))
    for _ in range(4):
        rows = codes, leaves_of(tree, codes), statistics
        tree = resizing.with_best_splits(tree, *rows, rule, (9, 2.0), 1)
    assert groups(tree) == regrowing.leaves(codes.dense, targets, weights, is_real, least_real, 5)
    sums = resizing.node_sums(tree, leaves_of(tree, codes), statistics)
    smaller = [tree.pruned([node]) for node in range(tree.n_nodes)]
    expected = min((each for each in smaller if each.n_leaves == tree.n_leaves - 1), key=error)
    assert groups(resizing.without_weakest(tree, sums, rule, tree.n_leaves - 1)) == groups(expected)


@pytest.mark.parametrize(
    ("of_leaves", "split_quota", "features"),
    [
        ([1, 1, 1, 1], 2, [0, 1, 2]),
        ([0, 2, 1, 1], 2, [0, 2]),
        ([0, 0, 1, 1], 2, [2]),
        ([2, 2, 1, 1], 3, [0, 1]),
    ],
)
def test_a_split_with_too_few_real_rows_gives_way(of_leaves, split_quota, features):
    tree = Case(2, 0).tree
    left = resizing.without_starved(tree, tree.subtree_sums([0, 0, 0, *of_leaves]), split_quota)
    assert left.feature[~left.is_leaf].tolist() == features


@pytest.mark.parametrize("n_levels", [2, 5, 90])
def test_a_tree_on_columns_sends_rows_where_its_decoded_tree_does(n_levels):
    random = np.random.default_rng(0)
    evidence = evidence_for(mixed(random, 400, n_levels), random.integers(3, size=400))
    transfer = transfer_set(evidence)
    columns = Columns.of(bins.bins_of(evidence), transfer.target)
    codes = Codes.of(columns.dense)
    for _ in range(40):
        chosen = random.integers(codes.dense.shape[1], size=3)
        splits = {
            node: (column, random.choice(np.unique(codes.dense[:, column])[:-1]))
            for node, column in enumerate(chosen)
        }
        tree = tree_of(splits, np.ones((7, 3)))
        decoded = columns.decoded(tree, np.ones(7))
        ends = np.concatenate([decoded.apply(table) for table in transfer.tables])
        np.testing.assert_array_equal(ends, leaves_of(tree, codes))


def test_a_few_nodes_learn_sets_of_nominal_values_and_missing_numbers():
    X = mixed(np.random.default_rng(0), 3000, 10)
    y = (X["kind"].astype(int) % 2 == 0) & X["holed"].notna()
    X["kind"] = "k" + X["kind"]
    forest = silvics.EnsembleClassifier(random_state=0).fit(X[:1500], y[:1500])
    X.loc[:1499:10, "kind"] = "new"
    small = silvics.shrink(forest, X[:1500], y[:1500], max_nodes=15, random_state=0)
    assert small.score(X[1500:], y[1500:]) > 0.98


def test_the_tops_stay_where_new_trees_cannot_use_the_features_that_matter(monkeypatch):
    monkeypatch.setattr(bins, "MAX_FEATURES", 1)
    X = np.random.default_rng(0).normal(size=(600, 4))
    forest = RandomForestClassifier(20, random_state=0).fit(X, X.sum(axis=1) > 0)
    small = silvics.shrink(forest, X, max_nodes=200, random_state=0)
    assert np.count_nonzero(small.feature_importances_) == 4


def test_a_tree_that_never_saw_a_class_gives_it_no_share():
    X = np.random.default_rng(0).normal(size=(300, 3))
    y = np.append([2, 2], X[2:].sum(axis=1) > 0)
    forest = BaggingClassifier(n_estimators=20, max_samples=0.3, random_state=0).fit(X, y)
    small = silvics.shrink(forest, X, y, max_nodes=100, random_state=0)
    np.testing.assert_allclose(small.predict_proba(X).sum(axis=1), 1)


def test_sparse_text_fits_a_budget():
    X = scipy.sparse.random(1200, 700, density=0.02, format="csr", random_state=0)
    y = X[:, :20].sum(axis=1).A1 > 0
    forest = RandomForestClassifier(20, random_state=0).fit(X[:800], y[:800])
    small = silvics.shrink(forest, X[:800], y[:800], max_nodes=200, random_state=0)
    assert small.score(X[800:], y[800:]) > forest.score(X[800:], y[800:]) - 0.02
