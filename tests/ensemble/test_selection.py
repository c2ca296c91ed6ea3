import numpy as np
import pytest
from hypothesis import given, strategies as st

from silvics import LabelledPartition, Schema, Table, distance
from silvics.ensemble.folds import hold_out
from silvics.ensemble.selection import sizes_for


@pytest.mark.parametrize(
    ("keep", "n_trees", "sizes"),
    [
        (1, 50, [1]),
        (1.0, 50, [50]),
        (0.001, 50, [1]),
        ((0.1, 0.6), 50, range(5, 31)),
        ([3, 99], 5, [3, 4, 5]),
        ((0.5, 1), 4, [2, 3, 4]),
        ("auto", 100, range(10, 61, 5)),
        ("auto", 1, [1]),
    ],
)
def test_the_sizes_that_keep_allows(keep, n_trees, sizes):
    assert sizes_for(keep, n_trees) == list(sizes)


def table_of(y):
    rows = np.arange(len(y), dtype=float)[:, None]
    return Table(Schema.of_numbers(1), rows, np.arange(max(y) + 1), np.array(y, np.int32))


@given(
    st.lists(st.integers(1, 30), max_size=5), st.sampled_from([0.2, 0.5, 0.9]), st.integers(0, 9)
)
def test_a_hold_out_is_stratified_and_every_class_is_left_a_row_to_grow_on(sizes, share, seed):
    sizes = np.array([10, *sizes])
    grown, held = hold_out(table_of(np.arange(len(sizes)).repeat(sizes)), share, seed)
    assert sorted([*grown.values[:, 0], *held.values[:, 0]]) == list(range(sizes.sum()))
    assert set(grown.y) == set(range(len(sizes)))
    assert abs(np.bincount(held.y, minlength=len(sizes)) - share * sizes).max() <= 1


def test_too_few_rows_to_hold_out_says_what_to_do():
    with pytest.raises(ValueError, match="validation='training'"):
        hold_out(table_of([0, 1, 2]), 0.2, 0)


@pytest.mark.parametrize(
    ("blocks", "labels", "message"),
    [
        ([0, 0], ["p", "q"], "block 0 has both p and q"),
        ([0, 1], ["p"], "one entry for each row"),
        ([], [], "at least one row"),
    ],
)
def test_what_is_no_labelled_partition_is_refused(blocks, labels, message):
    with pytest.raises(ValueError, match=message):
        LabelledPartition(blocks, labels)


def test_partitions_of_different_rows_have_no_distance():
    with pytest.raises(ValueError, match=r"the same rows, but have \[1, 2\]"):
        distance(LabelledPartition([0], [0]), LabelledPartition([0, 0], [0, 0]))
