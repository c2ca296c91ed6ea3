"""Copies of a row, as after oversampling, never judge a member that was fitted to that row."""

import numpy as np
import pytest
import scipy.sparse
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier
from sklearn.neighbors import KNeighborsClassifier

from silvics import EnsembleClassifier, Schema, Table
from tests.ensemble.test_members import seen_by_a_selector

RANDOM = np.random.default_rng(0)
DRAWN = RANDOM.integers(150, size=450)
X, NOISE = RANDOM.normal(size=(150, 4))[DRAWN], RANDOM.integers(2, size=150)[DRAWN]


def originals(X, y):
    return Table(Schema.of_numbers(X.shape[1]), X, [0, 1], y).originals().tolist()


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix, scipy.sparse.csc_matrix])
def test_a_copy_is_traced_to_the_first_equal_row(form):
    rows = np.where(X < -1.5, np.nan, X * (np.abs(X) > 0.2)) + 0.0
    expected = [DRAWN.tolist().index(each) for each in DRAWN]
    assert originals(form(rows), NOISE) == expected


@pytest.mark.parametrize(
    ("rows", "y"),
    [
        (np.round(X * 0.8), NOISE * 0),  # few possible rows
        (X, RANDOM.integers(2, size=450)),  # repeated measurements, with targets of their own
        (np.tile(X[:40], (10, 1)), np.tile(NOISE[:40], 10)),  # a log of cases that recur
    ],
)
def test_rows_that_new_rows_would_also_equal_are_no_copies(rows, y):
    assert originals(rows, y) == list(range(len(y)))


@pytest.mark.parametrize(
    ("pool", "options"),
    [
        ([KNeighborsClassifier(1), ExtraTreesClassifier(30, bootstrap=True)], {}),
        (BaggingClassifier(KNeighborsClassifier(1), 2), {}),
        ("blend(n_trees=10)", {}),
        ("bagging(n_trees=3)", {"validation": 0.5}),
    ],
)
def test_no_member_seems_to_predict_copied_noise(pool, options):
    assert seen_by_a_selector(pool, X, NOISE, **options).accuracy.max() < 0.7


def test_boosting_on_copied_noise_stops_early():
    model = EnsembleClassifier(pool="gradient_boosting(held_out=0.3)", random_state=0)
    assert len(model.fit(X, NOISE).trees_) < 15
