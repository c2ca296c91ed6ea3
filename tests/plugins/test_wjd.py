"""WJD, RCJac and the selector `cluster`."""

import itertools
import math

import attrs
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from silvics import EnsembleClassifier, LabelledPartition, distance, diversity, evidence, resolve
from silvics.ensemble.distance import evidence_of
from silvics_plugins.wjd import Cluster
from tests.reference import wjd as twin

MEASURES = pytest.mark.parametrize("measure", ["wjd", "rcjac"])


def partition(*blocks):
    """From pairs of a set of rows and its label."""
    per_row = sorted((row, at, label) for at, (rows, label) in enumerate(blocks) for row in rows)
    return LabelledPartition(*list(zip(*per_row))[1:])


@st.composite
def partitions(draw, count, most_rows=9):
    """Some partitions of the same rows. Each is often a slight change of the one before."""
    n_rows = draw(st.integers(1, most_rows))
    blocks, labels, made = np.zeros(n_rows, int), np.zeros(5, int), []
    for _ in range(count):
        for array, top in ((blocks, 4), (labels, 2)):
            edits = st.tuples(st.integers(0, len(array) - 1), st.integers(0, top))
            for at, value in draw(st.lists(edits, min_size=0 if made else len(array), max_size=30)):
                array[at] = value
        made.append(LabelledPartition(blocks.copy(), labels[blocks]))
    return made


def labelled_blocks(each):
    return {label: twin.blocks_labelled(each, label) for label in set(each.labels.tolist())}


def unlabelled(each):
    return LabelledPartition(each.blocks, np.zeros(len(each), int))


def class_distance(a, b, label):
    blocks = (twin.blocks_labelled(each, label) for each in (a, b))
    return twin.class_distance(*blocks, [1] * len(a))


def weighted(pair, weights, measure):
    made = evidence_of(pair)
    return made.on(made.table.with_weights(weights)).distances(measure)[0, 1]


PAPER = (
    partition(({1, 2, 3}, "c1"), ({4, 5, 6}, "c2"), ({7, 8, 9, 10}, "c1"), ({11, 12}, "c2")),
    partition(({1, 2, 4, 5}, "c1"), ({3, 6, 11, 12}, "c2"), ({7, 8, 9, 10}, "c1")),
)


def test_the_papers_worked_example():
    assert class_distance(*PAPER, "c1") == pytest.approx(0.3270236145, abs=1e-10)
    assert class_distance(*PAPER, "c2") == pytest.approx(0.3435921355, abs=1e-10)
    assert distance(*PAPER) == pytest.approx(0.3332368099, abs=1e-10)
    assert distance(*PAPER, "rcjac") == pytest.approx(0.3613247231, abs=1e-10)


@MEASURES
@given(partitions(2, most_rows=16))
def test_the_kernel_agrees_with_the_matrix_definition(measure, pair):
    assert distance(*pair, measure) == pytest.approx(getattr(twin, measure)(*pair), abs=1e-13)


@MEASURES
@given(partitions(2))
def test_symmetric_and_never_negative(measure, pair):
    a, b = pair
    assert distance(a, b, measure) == pytest.approx(distance(b, a, measure), abs=1e-15)
    assert distance(a, b, measure) >= 0


@MEASURES
@given(partitions(2), st.integers(0, 99))
def test_the_order_of_rows_and_the_names_of_blocks_and_classes_do_not_matter(measure, pair, seed):
    random = np.random.default_rng(seed)
    order, classes = random.permutation(len(pair[0])), random.permutation(list("xyz"))
    renamed = [
        LabelledPartition(random.permutation(5)[each.blocks][order], classes[each.labels][order])
        for each in pair
    ]
    assert distance(*renamed, measure) == pytest.approx(distance(*pair, measure), abs=1e-13)


def test_exactly_zero_if_and_only_if_identical_among_all_partitions_of_four_rows():
    everything = [
        LabelledPartition(blocks, np.array(labels)[list(blocks)])
        for blocks in itertools.product(range(1), range(2), range(3), range(4))
        for labels in itertools.product(range(2), repeat=max(blocks) + 1)
    ]
    for measure, seen in (("wjd", everything), ("rcjac", map(unlabelled, everything))):
        keys = list(map(labelled_blocks, seen))
        identical = [[a == b for b in keys] for a in keys]
        assert np.array_equal(evidence_of(everything).distances(measure) == 0.0, identical)


@MEASURES
@given(partitions(1, most_rows=30), st.integers(0, 99))
def test_identical_partitions_are_exactly_zero_apart_under_fractional_weights(measure, one, seed):
    [a] = one
    weights = np.random.default_rng(seed).lognormal(0, 4, len(a))
    assert weighted([a, LabelledPartition(-a.blocks, a.labels)], weights, measure) == 0.0


def test_identical_partitions_are_zero_apart_however_their_weights_round():
    blocks, labels = np.arange(1000), np.zeros(1000, int)
    pair = [LabelledPartition(blocks, labels), LabelledPartition(blocks[::-1], labels)]
    assert weighted(pair, np.where(blocks < 700, 0.1, 0.7), "wjd") == 0.0


@pytest.mark.parametrize("heavy", [3e7, 1e8, 1e12])
def test_light_rows_beside_a_heavy_one_still_tell_partitions_apart(heavy):
    pair = [LabelledPartition(blocks, [0] * 3) for blocks in ([0, 1, 1], [0, 1, 2])]
    found = weighted(pair, [heavy, 1, 1], "wjd")
    assert found > 0
    assert found == pytest.approx(twin.wjd(*pair, [heavy, 1, 1]), abs=3e-8)


def test_one_row_moved_among_many_is_not_lost_to_rounding():
    n_rows, blocks = 200_000, np.zeros(200_000, int)
    a = LabelledPartition(blocks, blocks)
    b = LabelledPartition(np.arange(n_rows) == 0, blocks)
    square = n_rows**2 + (n_rows - 1) ** 2 + 1 - 2 * ((n_rows - 1) ** 2 + 1)
    assert distance(a, b) == pytest.approx(math.sqrt(square) / n_rows, rel=1e-9)


@given(partitions(2), st.integers(0, 2))
def test_a_class_adds_nothing_if_and_only_if_its_blocks_are_the_same(pair, label):
    same = twin.blocks_labelled(pair[0], label) == twin.blocks_labelled(pair[1], label)
    assert (class_distance(*pair, label) == 0) == same


@given(partitions(2), st.integers(1, 6))
def test_a_shared_block_drops_out(pair, n_shared):
    """In a class of its own it leaves the others' terms as they were, but for N in m and in γ."""
    longer = [
        LabelledPartition([*each.blocks, *[9] * n_shared], [*each.labels, *[9] * n_shared])
        for each in pair
    ]
    shrinkage = len(pair[0]) / len(longer[0])
    assert distance(*longer) == pytest.approx(distance(*pair) * shrinkage**2)
    assert distance(*longer, "rcjac") == pytest.approx(distance(*pair, "rcjac") * shrinkage)


@given(partitions(2))
def test_rcjac_is_wjd_with_one_label(pair):
    assert distance(*pair, "rcjac") == pytest.approx(distance(*map(unlabelled, pair)))


@given(partitions(3), st.integers(0, 2))
def test_rcjac_and_each_class_distance_obey_the_triangle_inequality(three, label):
    matrix = evidence_of(three).distances("rcjac")
    for a, b, c in itertools.permutations(range(3)):
        assert matrix[a, c] <= matrix[a, b] + matrix[b, c] + 1e-12
    a, b, c = three
    detour = class_distance(a, b, label) + class_distance(b, c, label)
    assert class_distance(a, c, label) <= detour + 1e-12


def test_wjd_breaks_the_triangle_inequality_and_does_not_claim_it():
    a, b, c = (LabelledPartition([0, 1], labels) for labels in ([0, 2], [0, 1], [2, 1]))
    assert (distance(a, b), distance(b, c)) == (0.25, 0.25)
    assert distance(a, c) == pytest.approx(0.6035533906, abs=1e-10)
    assert "triangle" not in resolve("measure", "wjd").axioms


@MEASURES
@given(partitions(2), st.integers(0, 99))
def test_row_weights_are_the_masses(measure, pair, seed):
    weights = np.random.default_rng(seed).choice([0.001, 1, 2, 7.3], len(pair[0]))
    assert weighted(pair, weights, measure) == pytest.approx(
        getattr(twin, measure)(*pair, weights), abs=1e-9
    )


def test_rows_that_weigh_nothing_count_for_nothing():
    longer = [LabelledPartition([9, 9, 9, *p.blocks], ["c1"] * 3 + list(p.labels)) for p in PAPER]
    assert weighted(longer, [0] * 3 + [1] * 12, "wjd") == pytest.approx(distance(*PAPER))


@MEASURES
@pytest.mark.parametrize("n_trees", [1, 16, 17, 35])
def test_the_matrix_of_a_forest_holds_each_pairs_distance(measure, n_trees):
    random = np.random.default_rng(0)
    X, y = random.integers(5, size=(40, 3)), random.integers(3, size=40)
    forest = EnsembleClassifier(pool=f"bagging(n_trees={n_trees})", random_state=0)
    forest.set_params(tree__categorical_features=[0]).fit(X[:20], y[:20])
    X[-1, 0] = 9  # this row stops at inner nodes
    matrix, seen = diversity(forest, X[20:], measure), evidence(forest, X[20:])
    np.testing.assert_array_equal(matrix, matrix.T)
    np.testing.assert_array_equal(diversity(forest, X[20:], measure, n_jobs=2), matrix)
    for a, b in itertools.product({0, n_trees - 1}, range(n_trees)):
        expected = getattr(twin, measure)(seen.partition(a), seen.partition(b))
        assert matrix[a, b] == pytest.approx(expected, abs=1e-13)


def test_a_weight_of_two_is_the_row_twice():
    random = np.random.default_rng(0)
    X, y, times = random.random((30, 2)), random.integers(2, size=30), random.integers(3, size=30)
    forest = EnsembleClassifier(pool="bagging(n_trees=4)", random_state=0).fit(X, y)
    repeated = diversity(forest, X.repeat(times, axis=0))
    np.testing.assert_allclose(diversity(forest, X, sample_weight=times), repeated)


def test_hundreds_of_classes():
    a, b = (LabelledPartition(np.arange(600) // size, np.arange(600) // size) for size in (2, 1))
    b = LabelledPartition(b.blocks, np.where(b.blocks % 3, a.labels, b.labels))
    assert distance(a, b) == pytest.approx(twin.wjd(a, b))


@attrs.frozen(eq=False)
class Given:
    """A measure whose matrix is known beforehand."""

    distances: np.ndarray

    def matrix(self, evidence):
        return self.distances


def clustered(distances, sizes, linkage="single"):
    pool = evidence_of([LabelledPartition([0], [0])] * len(distances))
    chosen = Cluster(Given(np.array(distances, float)), linkage).select(pool, sizes)
    return [each.tolist() for each in chosen]


def cluster_slowly(distances, size, between):
    clusters = [[tree] for tree in range(len(distances))]
    while len(clusters) > size:
        pairs = itertools.combinations(clusters, 2)
        a, b = min(pairs, key=lambda pair: between(distances[np.ix_(*pair)]))
        clusters = [each for each in clusters if each not in (a, b)] + [sorted(a + b)]
    return sorted(min(each, key=lambda tree: distances[tree, each].sum()) for each in clusters)


def test_cluster_keeps_the_most_central_tree_of_each_group():
    places = np.array([0, 1, 3, 20, 22, 50])
    chosen = clustered(abs(places[:, None] - places), [3, 1, 6])
    assert chosen == [[1, 3, 5], [2], [0, 1, 2, 3, 4, 5]]


@pytest.mark.parametrize(
    ("linkage", "between"), [("single", np.min), ("complete", np.max), ("average", np.mean)]
)
@settings(max_examples=15)
@given(st.integers(1, 9), st.integers(0, 99), st.sampled_from([0, -0.5]))
def test_cluster_is_agglomerative(linkage, between, n_trees, seed, shift):
    upper = np.triu(np.random.default_rng(seed).random((n_trees, n_trees)) + shift, 1)
    distances, sizes = upper + upper.T, list(range(1, n_trees + 1))
    expected = [cluster_slowly(distances, size, between) for size in sizes]
    assert clustered(distances, sizes, linkage) == expected


@pytest.mark.parametrize("linkage", ["single", "complete", "average", "weighted", "ward"])
@pytest.mark.parametrize("apart", [0, 1])
def test_cluster_gives_exactly_k_trees_when_all_distances_tie(linkage, apart):
    chosen = clustered(apart * (1 - np.eye(8)), range(1, 9), linkage)
    assert [len(set(each)) for each in chosen] == list(range(1, 9))
    assert chosen[0] == [0]
