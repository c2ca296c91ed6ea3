"""Trees that are built from given splits, or counted on other rows."""

import attrs
import numpy as np
import pytest

from silvics import Feature, Grower, Schema, Table, Tree
from silvics.tree.validity import check_tree

SCHEMA = Schema((Feature("size"), Feature("colour", "nominal", ("blue", "green", "red"))))
ROWS = np.array([[1, 0], [2, 1], [3, 2], [4, 0], [5, 2], [np.nan, 1]])
TABLE = Table(SCHEMA, ROWS, np.array(["no", "yes"]), np.array([0, 0, 1, 0, 1, 0], np.int32))
NUMBERS = Table(SCHEMA, ROWS, y=np.array([1.0, 3, 10, 20, 30, 40]))


def test_nodes_count_their_rows_and_a_gap_takes_the_heavier_side():
    tree = Tree.of_splits(TABLE, (0, 2.5, None, ("colour", {0, 1}, None, None)))
    check_tree(tree, SCHEMA, 2)
    assert tree.counts.tolist() == [[4, 2], [2, 0], [2, 2], [2, 0], [0, 2]]
    assert tree.labels[tree.apply(TABLE)].tolist() == TABLE.y.tolist()


def test_a_node_that_no_row_reaches_predicts_as_its_parent():
    tree = Tree.of_splits(NUMBERS, ("size", 2.5, (0, 0, (0, -1, None, None), None), None))
    check_tree(tree, SCHEMA, 0)
    assert tree.values[:, 0] == pytest.approx([104 / 6, 2, 25, 2, 2, 2, 2])
    assert tree.n_rows.tolist() == [6, 2, 4, 0, 2, 0, 0]


def test_a_tree_far_deeper_than_pythons_stack_can_be_built():
    splits = None
    for threshold in range(3000):
        splits = (0, threshold, splits, None)
    assert Tree.of_splits(TABLE, splits).depth == 3000


def test_an_honest_tree_takes_its_values_from_the_other_rows():
    grower, first = Grower(NUMBERS, "squared_error"), np.array([1.0, 0, 1, 0, 0, 0])
    honest = grower.recount(grower.grow(first, features=[0]), np.array([0.0, 1, 0, 2, 1, 0]))
    assert honest.values[:, 0] == pytest.approx([73 / 4, 3, 70 / 3])
    lopsided = grower.recount(honest, np.array([0.0, 0, 0, 1, 1, 0]))
    assert lopsided.values[:, 0] == pytest.approx([25, 25, 25])


def test_new_values_leave_the_counts():
    tree = Tree.of_splits(TABLE, (0, 2.5, None, None))
    other = tree.with_values(np.eye(2)[[1, 1, 0]])
    assert (other.labels.tolist(), other.counts is tree.counts) == ([1, 1, 0], True)
    with pytest.raises(ValueError, match=r"shape \(3, 2\)"):
        tree.with_values([1, 2, 3])


@pytest.mark.parametrize(
    ("splits", "message"),
    [
        ((0, 1.0, None), r"\(feature, threshold, left, right\)"),
        ((1, [True, False, True], None, None), "levels that go left"),
        ((2, 1.0, None, None), "from 0 to 1, not 2"),
        ((0, np.nan, None, None), "must be a number"),
        ((1, {"red"}, None, None), "'colour' is nominal"),
    ],
)
def test_unsound_splits_are_refused(splits, message):
    with pytest.raises(ValueError, match=message):
        Tree.of_splits(TABLE, splits)


@pytest.mark.parametrize("leaves", [[False, True, False], [-1], [3], [1.5]])
def test_only_the_numbers_of_nodes_name_leaves(leaves):
    with pytest.raises(ValueError, match="nodes from 0 to 2"):
        Tree.of_splits(TABLE, (0, 2.5, None, None)).pruned(leaves)


def test_only_a_descendant_can_be_raised():
    with pytest.raises(ValueError, match="node 2 cannot be raised into the place of 1"):
        Tree.of_splits(TABLE, (0, 2.5, None, None)).pruned(raised={1: 2})


def test_a_table_without_labels_is_refused():
    with pytest.raises(ValueError, match="labelled rows"):
        Tree.of_splits(attrs.evolve(TABLE, y=None), None)
