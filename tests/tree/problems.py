"""Made-up problems for the grower and its twin, and criteria that notice any slip in a table."""

from unittest import mock

import attrs
import numpy as np
import scipy.sparse
from hypothesis import strategies as st

from silvics import Feature, Grower, Schema, Table, resolve
from silvics.tree.grow.settings import Settings
from tests.reference import growing


def scramble(counts):
    """Every cell and its place changes the score, which favours no shape and forbids a few."""
    code = 0
    for branch in range(counts.shape[0]):
        for label in range(counts.shape[1]):
            code = (code * 31 + int(counts[branch, label] * 4 + 0.5) + 1) % 1009
    return -np.inf if code % 11 == 0 else float(code * code % 101)


@attrs.frozen
class Scrambled:
    """Its choice depends on everything that `choose` is told."""

    def score(self, counts):
        return scramble(counts)

    def score_nominal(self, counts):
        return scramble(counts + 1)

    def choose(self, splits, n_features):
        code = n_features
        for split in splits:
            told = split.score + 3 * split.numeric + 5 * split.n_cuts + 7 * split.counts[-1].sum()
            told += 11 * split.feature + 13 * split.depth + 17 * split.used
            code = (code * 31 + int(told * 4 + 0.5)) % 1009
        return None if code % 13 == 0 else code % len(splits)


GINI, ENTROPY = resolve("criterion", "gini"), resolve("criterion", "entropy")
CRITERIA = [
    *(GINI, ENTROPY, scramble, Scrambled()),
    *(resolve("criterion", name) for name in ("c45", "gain_ratio", "gaigigr", "posppd")),
]

NUMBERS = {
    "few": lambda random, n: random.integers(3, size=n) * 1.0,
    "whole": lambda random, n: random.integers(-20, 20, size=n) * 1.0,
    "real": lambda random, n: random.normal(size=n),
    "constant": lambda random, n: np.full(n, 7.0),
    "mostly zero": lambda random, n: random.normal(size=n).round(1) * (random.random(n) < 0.2),
    "extreme": lambda random, n: random.choice(
        [-np.inf, -1.7e308, -0.0, 0.0, 5e-324, 1.0, np.nextafter(1, 2), 1.7e308, np.inf], n
    ),
}


def problem_of(X, y, criterion=GINI, *, weights=None, nominal=(), n_classes=None, **limits):
    X, y = np.asarray(X, dtype=float).reshape(len(y), -1), np.asarray(y)
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, dtype=float)
    marked = [feature in nominal for feature in range(X.shape[1])]
    return growing.Problem(X, y, weights, marked, n_classes or y.max() + 1, criterion, **limits)


@st.composite
def problems(draw, criteria=CRITERIA):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows, n_classes = random.integers(2, 45), random.choice([2, 2, 3, 5])
    columns, nominal = [], []
    for feature in range(random.integers(1, 5)):
        if random.random() < 0.35:
            nominal.append(feature)
            columns.append(random.integers(random.choice([2, 3, 5, 14]), size=n_rows))
        else:
            missing = random.random(n_rows) < random.choice([0, 0, 0, 0.2, 0.2, 0.6, 1])
            numbers = NUMBERS[random.choice(list(NUMBERS))](random, n_rows)
            columns.append(np.where(missing, np.nan, numbers))
    X = np.column_stack(columns)
    # Labels that follow a feature make the runs of one class that the convex shortcut skips.
    following = X[:, 0].argsort().argsort() * n_classes // n_rows
    noisy = random.random(n_rows) < random.choice([0.2, 1])
    y = np.where(noisy, random.integers(n_classes, size=n_rows), following)
    weights = random.choice(draw(st.sampled_from([[1], [0, 1, 2, 3], [0, 1, 1.25, 40.5]])), n_rows)
    weights[0] = 1
    return problem_of(
        *(X, y, draw(st.sampled_from(criteria))),
        weights=weights,
        nominal=nominal,
        n_classes=n_classes,
        max_depth=draw(st.sampled_from([None, None, 1, 3])),
        min_samples_split=draw(st.sampled_from([2, 2, 7])),
        min_samples_leaf=draw(st.sampled_from([1, 1, 2, 4])),
        nominal_split=draw(st.sampled_from(["multiway", "binary"])),
    )


def table_of(problem, sparse=False):
    features = tuple(
        Feature(f"x{at}", "nominal", (*range(int(column.max())), None))
        if nominal
        else Feature(f"x{at}")
        for at, (column, nominal) in enumerate(zip(problem.X.T, problem.nominal))
    )
    matrix = scipy.sparse.csr_matrix(problem.X) if sparse else problem.X
    return Table(Schema(features), matrix, np.arange(problem.n_classes), problem.y.astype(np.int32))


def grower_of(problem, sparse=False, n_jobs=None):
    names = ("max_depth", "min_samples_split", "min_samples_leaf", "nominal_split")
    names += ("max_leaf_nodes", "missing")
    settings = Settings(**{name: getattr(problem, name) for name in names})
    return Grower(table_of(problem, sparse), problem.criterion, None, settings, n_jobs)


def grown(problem, sparse=False):
    with mock.patch("silvics.tree.grow.codes._SPARSE_FROM", 0):  # or small tables are coded dense
        return grower_of(problem, sparse).grow(problem.weights)


def assert_same_nodes(ours, twin, path="root", spreading=False):
    np.testing.assert_allclose(ours.counts, twin.counts, rtol=1e-9, atol=1e-9, err_msg=path)
    if ours.question and twin.question and spreading:  # the side then means nothing
        twin.question.missing_go_to_left = ours.question.missing_go_to_left
    assert ours.question == twin.question, path
    for branch, pair in enumerate(zip(ours.children, twin.children, strict=True)):
        assert_same_nodes(*pair, f"{path}.{branch}", spreading)


def assert_same_trees(first, second):
    arrays = attrs.asdict(first, filter=lambda field, _: field.init and field.name != "n_rows")
    for name, array in arrays.items():
        np.testing.assert_array_equal(array, getattr(second, name), err_msg=name)
