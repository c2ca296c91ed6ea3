"""The grower against its slow twin, on inputs chosen to reach each of its paths."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from sklearn.tree import DecisionTreeClassifier

from silvics import Pool, SlowCriterionWarning, gain, gini_gain
from silvics.tree.grow.codes import Codes
from silvics.tree.validity import check_tree
from tests.reference import growing
from tests.tree.problems import (
    CRITERIA,
    ENTROPY,
    GINI,
    Scrambled,
    assert_same_nodes,
    assert_same_trees,
    grower_of,
    grown,
    problem_of,
    problems,
    scramble,
    table_of,
)

with_and_without_shortcuts = pytest.mark.parametrize(
    "criterion", [GINI, Scrambled()], ids=["shortcuts", "every cut"]
)
leaf_limits = pytest.mark.parametrize("min_samples_leaf", [1, 5])


@pytest.fixture
def random():
    return np.random.default_rng(0)


def assert_as_twin(problem, sparse=False):
    tree = grown(problem, sparse)
    check_tree(tree, table_of(problem).schema, problem.n_classes)
    assert_same_nodes(growing.unflatten(tree), growing.grow(problem))
    return tree


def with_gaps(random, X, share=0.15):
    return np.where(random.random(X.shape) < share, np.nan, X)


def noisy_runs(random, values, n_classes, noise=0.2):
    """Labels that mostly follow the order of the values."""
    following = values.argsort().argsort() * n_classes // len(values)
    noisy = random.random(len(values)) < noise
    return np.where(noisy, random.integers(n_classes, size=len(values)), following)


@pytest.mark.parametrize("criterion", CRITERIA, ids=lambda each: repr(each)[:18].strip("<"))
@given(data=st.data())
def test_any_small_problem_gives_the_twins_tree(criterion, data):
    assert_as_twin(data.draw(problems([criterion])))


@given(problems([GINI, ENTROPY]))
def test_shortcuts_change_nothing(problem):
    undeclared = gini_gain if problem.criterion is GINI else gain
    assert_same_trees(grown(problem), grown(dataclasses.replace(problem, criterion=undeclared)))


@given(problems(), st.integers(0, 99))
def test_the_order_of_the_rows_changes_nothing_even_with_fractional_weights(problem, seed):
    random = np.random.default_rng(seed)
    problem.weights = problem.weights * random.uniform(1, 3, len(problem.y))
    order = random.permutation(len(problem.y))
    moved = {name: getattr(problem, name)[order] for name in ("X", "y", "weights")}
    assert_same_trees(grown(problem), grown(dataclasses.replace(problem, **moved)))


@given(problems())
def test_a_whole_weight_is_the_row_so_many_times(problem):
    times = problem.weights.astype(int)
    weighted = dataclasses.replace(
        problem, weights=times * 1.0, min_samples_split=2, min_samples_leaf=1
    )
    copies = {name: getattr(problem, name).repeat(times, axis=0) for name in ("X", "y")}
    repeated = dataclasses.replace(weighted, weights=np.ones(times.sum()), **copies)
    assert_same_trees(grown(weighted), grown(repeated))


@given(problems([GINI, ENTROPY]))
def test_weights_that_average_below_one_are_scaled_up_to_act_as_counts(problem):
    present = problem.weights > 0
    normalised = grower_of(problem).grow(present / present.sum() / 1024)
    assert_same_nodes(*map(growing.unflatten, (normalised, grower_of(problem).grow(present))))


@given(problems())
def test_training_rows_end_in_the_leaves_that_counted_them(problem):
    tree = grown(problem)
    nodes = Pool([tree]).apply(table_of(problem))[0]
    assert np.array_equal(tree.apply(table_of(problem)), nodes)
    counts = np.zeros(tree.counts.shape)
    np.add.at(counts, (nodes, problem.y), problem.weights)
    np.testing.assert_allclose(counts, tree.counts * tree.is_leaf[:, None])


@given(problems([GINI, scramble]), st.integers(1, 3), st.integers(0, 99))
def test_with_drawn_features_each_split_is_its_features_best_and_no_node_gives_up(
    problem, max_features, seed
):
    def audit(node, rows, depth):
        features = range(problem.X.shape[1]) if growing.may_split(problem, rows, depth) else ()
        found = [best for each in features if (best := growing.best_split(problem, rows, each))]
        assert node.question in ([question for question, _ in found] or [None])
        for child, part in zip(node.children, node.question.deal(problem.X, rows) if found else ()):
            audit(child, part, depth + 1)

    tree = grower_of(problem).grow(problem.weights, seed, max_features=max_features)
    audit(growing.unflatten(tree), problem.rows, 0)


def test_features_are_drawn_evenly_and_a_constant_one_uses_up_no_draw():
    # Of two features drawn from the three that vary, the best wins 2 in 3 and the worst never.
    y = np.repeat([0, 1], 6)
    best, middling, worst = y, np.roll(y, 1), np.roll(y, 2)
    X = np.column_stack([0 * y, worst, 0 * y, middling, 0 * y, best])
    trees = grower_of(problem_of(X, y)).grow_many(600, lambda _: np.ones(12), 0, max_features=2)
    shares = np.bincount([tree.feature[0] for tree in trees], minlength=6) / 600
    assert shares[[0, 1, 2, 4]].sum() == 0
    assert shares[5] == pytest.approx(2 / 3, abs=0.06)


@settings(max_examples=15)
@given(problems())
def test_a_pool_is_the_same_on_any_number_of_threads(problem):
    def bootstrap(random):
        return random.multinomial(len(problem.y), problem.weights / problem.weights.sum())

    pools = [
        grower_of(problem, n_jobs=n_jobs).grow_many(12, bootstrap, 5, max_features=2)
        for n_jobs in (1, 3)
    ]
    for pair in zip(*pools, strict=True):
        assert_same_trees(*pair)


@given(problems())
def test_a_tree_owes_nothing_to_those_grown_before_it(problem):
    grower = grower_of(problem)
    grower.grow(np.ones(len(problem.y)), seed=1, max_features=1)
    assert_same_trees(grower.grow(problem.weights), grown(problem))


@with_and_without_shortcuts
@pytest.mark.parametrize("density", [0.01, 0.025, 0.3])
def test_sparse_columns(random, criterion, density):
    X = with_gaps(random, random.normal(size=(400, 8)).round(1)) * 1.0
    X[random.random(X.shape) > density] = 0
    X[:, 3] = 0
    weights = random.choice([0, 1, 2], 400)
    problem = problem_of(X, random.integers(3, size=400), criterion, weights=weights, max_depth=5)
    assert_same_trees(assert_as_twin(problem, sparse=True), grown(problem))


@with_and_without_shortcuts
@leaf_limits
@pytest.mark.parametrize("nominal_split", ["multiway", "binary"])
@pytest.mark.parametrize("n_features", [12, 70])
def test_features_in_which_one_value_is_common(
    random, criterion, n_features, nominal_split, min_samples_leaf
):
    """The common value is in turn the lowest, a middle one, the highest, missing, and a level."""
    common = np.resize([0, 2, 5, np.nan, 0, 3], n_features)
    nominal = [feature for feature in range(n_features) if feature % 6 >= 4]
    X = random.integers(6, size=(100, n_features)).astype(float)
    X[:, :3] = with_gaps(random, X[:, :3])
    X = np.where(random.random(X.shape) < 0.88, common, X)
    limits = {"max_depth": 5, "min_samples_leaf": min_samples_leaf, "nominal_split": nominal_split}
    y, weights = random.integers(3, size=100), random.choice([0, 1, 1, 2.5], 100)
    problem = problem_of(X, y, criterion, weights=weights, nominal=nominal, **limits)
    assert (Codes(table_of(problem), None).columns["bit"] >= 0).all()
    assert_as_twin(problem)


@with_and_without_shortcuts
def test_a_common_value_among_hundreds_of_others(random, criterion):
    X = np.where(random.random((2000, 2)) < 0.85, [0, np.nan], random.normal(size=(2000, 2)))
    problem = problem_of(X, random.integers(3, size=2000), criterion, max_depth=2)
    columns = Codes(table_of(problem), None).columns
    assert ((columns["width"] == 2) & (columns["common"] >= 0)).all()
    assert_as_twin(problem)


@with_and_without_shortcuts
@pytest.mark.parametrize("around", [1.0, -1.0, 0.0, 1e300])
def test_values_that_differ_only_in_their_last_bits(random, criterion, around):
    bits = np.float64(around).view(np.int64) + random.integers(40, size=(60, 2))
    X = with_gaps(random, bits.view(float) * random.choice([1, 1, -1], bits.shape))
    assert_as_twin(problem_of(X, random.integers(3, size=60), criterion))


@with_and_without_shortcuts
@pytest.mark.parametrize("n_values", [255, 256, 257, 65_535, 65_536, 70_000])
def test_small_nodes_in_codes_of_every_width(random, criterion, n_values):
    """The rows that weigh 0 widen the codes, and leave the others far apart or close together."""
    values = np.append(np.arange(n_values) / 2, [np.nan] * 3)
    X = np.column_stack([values, random.permutation(values), random.permutation(n_values + 3)])
    weights = np.zeros(len(X))
    weights[[*range(6), *random.integers(n_values, size=20), *range(-9, 0)]] = 1
    assert_as_twin(problem_of(X, random.integers(3, size=len(X)), criterion, weights=weights))


@with_and_without_shortcuts
@leaf_limits
@pytest.mark.parametrize("n_classes", [64, 65, 300])
def test_many_classes_whose_histogram_takes_several_windows(
    random, criterion, n_classes, min_samples_leaf
):
    values = random.normal(size=420 if n_classes < 100 else 170)
    y = noisy_runs(random, values, n_classes)
    limits = {"max_depth": 2, "min_samples_leaf": min_samples_leaf, "n_classes": n_classes}
    assert_as_twin(problem_of(with_gaps(random, values), y, criterion, **limits))


def test_classes_64_apart_are_not_taken_for_one_run():
    y = [*range(1, 64), *[0] * 60, *[64] * 50]
    assert_as_twin(problem_of(np.roll(np.arange(len(y)), 63), y, max_depth=1))


@leaf_limits
@pytest.mark.parametrize("n_classes", [2, 3])
def test_long_histograms_give_scikit_learns_tree(random, n_classes, min_samples_leaf):
    X = np.column_stack([random.permutation(40_000) for _ in range(2)]).astype(float)
    X[random.random(len(X)) < 0.1, 0] = np.nan
    y = noisy_runs(random, np.nan_to_num(X).sum(axis=1), n_classes)
    limits = {"max_depth": 3, "min_samples_leaf": min_samples_leaf}
    problem = problem_of(X, y, weights=random.integers(1, 4, len(y)), **limits)
    peer = DecisionTreeClassifier(random_state=0, **limits).fit(X, y, problem.weights)
    ours = Pool([grown(problem)]).predict_proba(table_of(problem))
    np.testing.assert_allclose(ours, peer.predict_proba(X))


def test_a_tie_across_windows_goes_to_the_lowest_threshold():
    y = np.repeat([0, 1, 0], [5_000, 30_000, 5_000])
    assert grown(problem_of(np.arange(len(y)), y, max_depth=1)).threshold[0] == 4999.5


@pytest.mark.parametrize("min_samples_leaf", [3, 4, 6])
@pytest.mark.parametrize("y", ["100000000000", "000000000001", "110000000011", "010000000000"])
@pytest.mark.parametrize("missing", [[], [0], [5, 11]])
def test_the_leaf_limit_can_put_the_best_cut_inside_a_run(y, min_samples_leaf, missing):
    X = np.arange(12.0)
    X[missing] = np.nan
    assert_as_twin(problem_of(X, list(map(int, y)), min_samples_leaf=min_samples_leaf))


@with_and_without_shortcuts
@leaf_limits
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("n_values", [8, 9, 30])
def test_two_subsets_of_few_and_many_values(
    random, criterion, n_values, n_classes, min_samples_leaf
):
    X, y = random.integers(n_values, size=90), random.integers(n_classes, size=90)
    limits = {"nominal_split": "binary", "min_samples_leaf": min_samples_leaf, "max_depth": 3}
    assert_as_twin(problem_of(X, y, criterion, nominal=[0], **limits))


@with_and_without_shortcuts
@pytest.mark.parametrize("nominal_split", ["multiway", "binary"])
@pytest.mark.parametrize("n_values", [256, 3_000, 70_000])
def test_few_rows_among_thousands_of_values(random, criterion, n_values, nominal_split):
    values = [0, n_values - 1, *random.integers(n_values, size=18)]
    X, y = random.choice(values, (60, 2)), random.integers(3, size=60)
    assert_as_twin(problem_of(X, y, criterion, nominal=[0, 1], nominal_split=nominal_split))


def test_thousands_of_branches(random):
    X = np.column_stack([random.integers(3_000, size=6_000), random.integers(2, size=6_000)])
    tree = assert_as_twin(problem_of(X, random.integers(3, size=6_000), nominal=[0]))
    assert tree.n_children[0] > 2_000


def test_thousands_of_values_are_parted_by_their_class(random):
    label_of = random.integers(2, size=5_000)
    X = random.integers(5_000, size=20_000)
    tree = grown(problem_of(X, label_of[X], nominal=[0], nominal_split="binary"))
    assert tree.n_leaves == 2
    assert np.array_equal(tree.labels[1 + tree.level_branch], label_of[tree.levels])


def test_a_tree_that_outgrows_its_first_arrays_and_pauses_still_fits_every_row(random):
    problem = problem_of(random.normal(size=(30_000, 3)), random.integers(4, size=30_000))
    tree = grown(problem)
    assert tree.n_nodes > 20_000
    assert np.array_equal(tree.labels[Pool([tree]).apply(table_of(problem))[0]], problem.y)


@with_and_without_shortcuts
@pytest.mark.parametrize("n_classes", [2, 3, 6, 7])
def test_features_with_two_values(random, criterion, n_classes):
    """The rarer value is in turn the higher, the lower, neither, and missing."""
    X = random.random((90, 70)) < np.resize([0.1, 0.9, 0.5, 0.2], 70)
    X = np.where(X & (np.arange(70) % 4 == 3), np.nan, X)
    y, weights = random.integers(n_classes, size=90), random.choice([0, 1, 2.5], 90)
    assert_as_twin(problem_of(X, y, criterion, weights=weights, max_depth=4))


@pytest.mark.parametrize("noise", [0, 0.3, 1])
@pytest.mark.parametrize(("n_classes", "n_rows"), [(2, 3000), (3, 6000), (4, 12_000)])
@pytest.mark.parametrize(("criterion", "undeclared"), [(GINI, gini_gain), (ENTROPY, gain)])
def test_bounds_on_the_cuts_of_large_nodes_change_nothing(
    random, criterion, undeclared, n_classes, n_rows, noise
):
    X = random.normal(size=(n_rows, 5))
    X[:, 1], X[:, 2] = X[:, 0], X[:, 2].round(3)  # one ties with the first, one has repeats
    X[:, 3], X[:, 4] = with_gaps(random, X[:, 3]), X[:, 4] * (random.random(n_rows) < 0.2)
    y = noisy_runs(random, X[:, 0] + X[:, 2] + 3 * X[:, 4], n_classes, noise)
    settings = {"weights": random.choice([0, 1, 1, 2.5], n_rows), "max_depth": 5}
    trees = [grown(problem_of(X, y, each, **settings)) for each in (criterion, undeclared)]
    assert_same_trees(*trees)


def test_bounds_spare_the_criterion_most_cuts_and_give_the_twins_tree(random):
    class Counted:
        convex, asked = True, []

        def score(self, counts):
            self.asked.append(None)  # which numba cannot compile
            return gini_gain(counts)

    X = random.normal(size=(2000, 1))
    problem = problem_of(X, noisy_runs(random, X[:, 0], 2, noise=0.8), Counted(), max_depth=1)
    with pytest.warns(SlowCriterionWarning):
        tree = grown(problem)
    assert len(Counted.asked) < 600  # of about 950 ends of runs
    assert_same_nodes(growing.unflatten(tree), growing.grow(problem))
