import math

import numpy as np
import pytest
from hypothesis import given, settings
from silvics_hellinger import Hellinger

import silvics
from silvics.testing import assert_conforms, strategies


def score(counts):
    return Hellinger().score(np.array(counts, dtype=float))


def test_it_is_found_by_name_and_conforms():
    assert silvics.resolve("criterion", "hellinger") == Hellinger()
    assert_conforms("criterion", "hellinger")


def test_scores_follow_the_definition():
    assert score([[90, 0], [0, 10]]) == pytest.approx(math.sqrt(2))
    assert score([[45, 5], [45, 5]]) == 0
    # The roots of the shares are (0.6, 0.8) and (0.8, 0.6).
    assert score([[36, 16], [64, 9]]) == pytest.approx(math.hypot(0.2, 0.2))


@settings(deadline=None, database=None)
@given(strategies.count_tables(absent_classes=False))
def test_the_balance_of_two_classes_does_not_matter(counts):
    assert score(counts[:, :2] * [1, 1000]) == pytest.approx(score(counts[:, :2]), abs=1e-7)


def test_a_tree_cuts_in_the_same_place_however_rare_a_class_is():
    X, y = np.arange(8)[:, None], [0, 0, 0, 1, 0, 1, 0, 1]

    def cuts(criterion):
        weights = [{0: 1, 1: 1}, {0: 100, 1: 1}]
        trees = [silvics.TreeClassifier(criterion, max_depth=1, class_weight=w) for w in weights]
        return {tree.fit(X, y).tree_.threshold[0] for tree in trees}

    assert cuts("hellinger") == {2.5}
    assert len(cuts("gini")) == 2
