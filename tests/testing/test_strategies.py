import numpy as np
import pytest
from hypothesis import Phase, find, given, settings

from silvics.testing import strategies
from silvics.tree.validity import check_tree


@given(strategies.count_tables(absent_classes=False))
def test_count_tables_are_those_of_an_impure_node(counts):
    assert min(counts.shape) >= 2
    assert counts.any(axis=0).all()
    assert counts.any(axis=1).all()


@given(strategies.evidence())
def test_the_trees_of_evidence_are_sound(evidence):
    for tree in evidence.trees:
        check_tree(tree, evidence.table.schema, evidence.n_classes)


HARD_CASES = {
    "a perfect tree": lambda e: e.accuracy.max() == 1,
    "a hopeless tree": lambda e: e.accuracy.min() == 0,
    "identical trees": lambda e: len(np.unique(e.nodes, axis=0)) < e.n_trees,
    "an absent class": lambda e: len(set(e.y)) < e.n_classes,
    "a missing number": lambda e: np.isnan(e.table.values).any(),
    "weighted rows": lambda e: len(set(e.weights)) > 1,
}


@pytest.mark.parametrize("case", HARD_CASES)
def test_a_default_run_meets_the_hard_cases(case):
    only_generate = settings(max_examples=100, phases=[Phase.generate])
    assert find(strategies.evidence(), HARD_CASES[case], settings=only_generate)
