import itertools

import numpy as np
import pytest
from hypothesis import given
from sklearn.metrics import cohen_kappa_score

import silvics
from silvics import ComponentError, EnsembleClassifier, TreeClassifier
from tests.plugins.pools_of import grown, scripted, small_evidence
from tests.reference import catalogue

AGREEMENT = ["kappa", "disagreement", "q_statistic", "correlation", "double_fault"]


def slowly(name, evidence):
    trees = range(evidence.n_trees)
    return [[getattr(catalogue, name)(evidence, s, t) for t in trees] for s in trees]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("disagreement", 0.3),
        ("kappa", 1 - (0.7 - 0.54) / (1 - 0.54)),
        ("q_statistic", 1 - (10 - 2) / (10 + 2)),
        ("correlation", 1 - (10 - 2) / np.sqrt(7 * 3 * 6 * 4)),
        ("double_fault", 0.8),
    ],
)
def test_worked_case_with_five_two_one_and_two_rows_in_the_cells(name, expected):
    first, second = [0] * 7 + [1] * 3, [0] * 5 + [1, 1, 0, 1, 1]
    assert scripted([first, second], [0] * 10).distances(name)[0, 1] == pytest.approx(expected)


@given(small_evidence())
def test_each_measure_is_its_definition(evidence):
    for name in AGREEMENT:
        distances = evidence.distances(name)
        np.testing.assert_allclose(distances, slowly(name, evidence), atol=1e-9, err_msg=name)
        assert (distances == distances.T).all()


@pytest.mark.parametrize("name", AGREEMENT)
def test_rows_are_added_up_across_chunks(name):
    evidence = grown(n_trees=4, n_rows=40_000)
    np.testing.assert_allclose(evidence.distances(name), slowly(name, evidence), atol=1e-9)


def test_kappa_is_scikit_learns():
    evidence = grown(n_trees=3)
    for s, t in itertools.combinations(range(3), 2):
        kappa = cohen_kappa_score(*evidence.labels[[s, t]], sample_weight=evidence.weights)
        assert evidence.distances("kappa")[s, t] == pytest.approx(1 - kappa)


@pytest.mark.parametrize("name", ["kappa", "q_statistic", "correlation"])
def test_zero_over_zero_is_no_distance_between_identical_trees(name):
    evidence = scripted([[0, 0, 0]] * 2, [0, 0, 0], weights=[0.1, 0.2, 0.3])
    assert (evidence.distances(name) == 0).all()


@pytest.mark.parametrize("name", ["q_statistic", "correlation"])
def test_a_perfect_tree_is_uncorrelated_with_any_other(name):
    evidence = scripted([[0, 1, 0], [0, 1, 1]], [0, 1, 0], weights=[0.1, 0.2, 0.3])
    assert evidence.distances(name)[0, 1] == 1


def test_only_the_measures_of_being_right_need_labels():
    a = silvics.LabelledPartition([0, 0, 1, 1], ["p", "p", "q", "q"])
    b = silvics.LabelledPartition([0, 0, 0, 1], ["p", "p", "p", "q"])
    assert silvics.distance(a, b, "disagreement") == 0.25
    assert silvics.distance(a, b, "kappa") == pytest.approx(0.5)
    for name in ["q_statistic", "correlation", "double_fault"]:
        with pytest.raises(ValueError, match="needs true labels"):
            silvics.distance(a, b, name)


def test_tmd_counts_relabelled_and_inserted_nodes():
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    trees = [TreeClassifier().fit(X, y) for y in ([0, 0, 1, 1], [0, 1, 0, 1], [0, 0, 0, 1])]
    table = silvics.evidence(trees[0], X).table
    evidence = silvics.Evidence(silvics.Pool([tree.tree_ for tree in trees]), table)
    # x0(leaf, leaf), x1(leaf, leaf) and x0(leaf, x1(leaf, leaf))
    assert evidence.distances("tmd").tolist() == [[0, 1, 2], [1, 0, 2], [2, 2, 0]]


@pytest.mark.parametrize("seed", range(4))
def test_tmd_is_the_tree_edit_distance(seed):
    evidence = grown(n_trees=4, seed=seed, max_depth=3, nominal_split="multiway")
    assert evidence.distances("tmd").tolist() == slowly("tmd", evidence)


def test_tmd_takes_deep_trees_that_lean_either_way():
    evidence = scripted([[0] * 1500, [1] * 1500], [0] * 1500)
    assert evidence.distances("tmd")[0, 1] == 0


@pytest.mark.parametrize(("n_rows", "n_trees", "why"), [(30_000, 2, "nodes"), (6000, 100, "steps")])
def test_tmd_refuses_what_would_take_too_long(n_rows, n_trees, why):
    random = np.random.default_rng(0)
    X, y = random.random((n_rows, 2)), random.integers(2, size=n_rows)
    forest = EnsembleClassifier(pool=f"random_forest(n_trees={n_trees})", random_state=0).fit(X, y)
    with pytest.raises(ComponentError, match=f"{why}.* limit .*max_depth"):
        silvics.diversity(forest, X[:5], "tmd")


def test_tmd_refuses_partitions_since_they_have_no_shape():
    partition = silvics.LabelledPartition([0, 1], ["p", "q"])
    with pytest.raises(ValueError, match="'tmd' compares the trees themselves"):
        silvics.distance(partition, partition, "tmd")
