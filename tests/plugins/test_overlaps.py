"""The sums behind WJD, for any block sizes and weights."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

from silvics import LabelledPartition
from silvics.ensemble.distance import evidence_of
from silvics_plugins.wjd import overlaps
from tests.reference import wjd as twin


def partitions(random, n_trees, n_rows, n_blocks, n_labels=2, crowded=1.0):
    """Cuts of a noisy line. All but five lie in its `crowded` share, most near its start."""
    line, made = random.random(n_rows), []
    for _ in range(n_trees):
        cuts = random.random(n_blocks - 1)
        cuts[5:] = crowded * cuts[5:] ** 2
        blocks = np.searchsorted(np.sort(cuts), line * random.normal(1, 0.02, n_rows))
        made.append(LabelledPartition(blocks, random.integers(n_labels, size=n_blocks)[blocks]))
    return made


def assert_as_twin(made, weights=None):
    evidence = evidence_of(made)
    if weights is not None:
        evidence = evidence.on(evidence.table.with_weights(weights))
    labels = [tree.labels for tree in evidence.trees]
    blocks = overlaps.blocks_of(evidence, labels, evidence.n_classes)
    bands = [overlaps.cross_sums(blocks, first) for first in range(0, len(made), overlaps.BAND)]
    sums = np.concatenate(bands, axis=2)
    for s in {1, len(made) // 2, len(made) - 1}:
        for t in range(s):
            expected = twin.cross_sums(made[s], made[t], evidence.table.classes, weights)
            np.testing.assert_allclose(sums[s, :, t], expected, rtol=1e-12)


@given(
    st.integers(2, 9),
    st.integers(2, 400),
    st.integers(1, 60),
    st.integers(1, 3),
    st.booleans(),
    st.integers(0, 99),
)
def test_the_sums_are_the_twins(n_trees, n_rows, n_blocks, n_labels, weighted, seed):
    random = np.random.default_rng(seed)
    weights = np.append([1, 2], random.choice([0, 0.3, 1, 5], n_rows - 2)) if weighted else None
    assert_as_twin(partitions(random, n_trees, n_rows, n_blocks, n_labels), weights)


def test_large_and_tiny_blocks_side_by_side():
    assert_as_twin(partitions(np.random.default_rng(0), 3, 5000, 300, 1, crowded=0.15))


@pytest.mark.parametrize("n_trees", [16, 17, 50])
def test_more_trees_than_a_band_holds(n_trees):
    assert_as_twin(partitions(np.random.default_rng(0), n_trees, 60, 12))


@pytest.mark.parametrize("weighted", [False, True])
def test_twins_among_other_trees_are_exactly_zero_apart(weighted):
    random = np.random.default_rng(0)
    made = partitions(random, 3, 7000, 200, crowded=0.1)
    evidence = evidence_of([*made, LabelledPartition(-made[1].blocks, made[1].labels)])
    if weighted:
        evidence = evidence.on(evidence.table.with_weights(random.choice([0.1, 0.7], 7000)))
    assert np.argwhere(np.tril(evidence.distances("wjd") == 0, -1) > 0).tolist() == [[3, 1]]
