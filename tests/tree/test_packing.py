"""With hundreds of classes, trees hold only the counts that are not 0."""

import pickle
import tracemalloc

import numpy as np
import pytest

import silvics
from silvics.tree import packing


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(0)
    return random.normal(size=(2000, 4)), random.integers(300, size=2000)


def forest(data, n_trees=4, **options):
    pool = f"random_forest(n_trees={n_trees})"
    return silvics.EnsembleClassifier(pool=pool, random_state=0, **options).fit(*data)


def test_fitting_and_predicting_take_far_less_than_the_dense_counts(data):
    forest(data).predict(data[0])  # compiling takes memory too
    tracemalloc.start()
    try:
        fitted = forest(data, 60)
        fitted.predict(data[0][:100])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < sum(tree.counts.nbytes for tree in fitted.trees_) / 4


@pytest.mark.parametrize("combiner", ["average", "majority"])
def test_packing_changes_nothing_also_through_a_file_or_a_pickle(
    data, combiner, monkeypatch, tmp_path
):
    ours = forest(data, combiner=combiner)
    silvics.save(ours, tmp_path / "model")
    copies = ours, pickle.loads(pickle.dumps(ours)), silvics.load(tmp_path / "model")
    monkeypatch.setattr(packing, "_LEAST_CELLS", np.inf)
    dense = forest(data, combiner=combiner)
    assert len(pickle.dumps(ours)) < len(pickle.dumps(dense)) / 10
    monkeypatch.undo()
    for each in copies:
        np.testing.assert_array_equal(each.predict_proba(data[0]), dense.predict_proba(data[0]))
        for tree, twin in zip(each.trees_, dense.trees_, strict=True):
            np.testing.assert_array_equal(tree.counts, twin.counts)
            assert tree.counts is tree.sums
            assert (tree.values is tree.counts) == (combiner != "majority")
            assert not tree.counts.flags.writeable


def test_a_rule_and_a_copy_of_a_tree_share_its_counts(data):
    trees = forest(data).trees_
    rule = silvics.AdditiveRule([tree.values for tree in trees])
    assert all(values is tree.values for values, tree in zip(rule.values[1:], trees[1:]))
    doubled = trees[0].with_counts(2 * trees[0].counts)
    assert doubled.values is doubled.counts
    np.testing.assert_array_equal(doubled.cover, 2 * trees[0].cover)
