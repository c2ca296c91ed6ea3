"""Synthetic rows that are like the real ones: each mixes two of them, feature by feature."""

import math

import attrs
import numpy as np
import scipy.sparse

from silvics import Array, Bools, Evidence, Floats, Ints, Table, Tree, kernel
from silvics_plugins._shared.neighbours import Index
from silvics_plugins.distil.partners import near_rows

MAX_ROWS, _FEWEST_ROWS, _ROWS_PER_REAL_ROW = 300_000, 40_000, 20
_MAX_CELLS, MAX_PROBABILITIES = 1 << 24, 3 << 20  # that the rows store
_MAX_SPARSE_CELLS = 1 << 30  # zeros included, which routing writes out block by block
_MAX_SPARSE_ROWS = 100_000  # since their trees are deep
_MAX_VOTES = 60_000_000  # rows × trees, which is what asking the pool costs
_MAX_COMPARISONS = 10**10  # rows² × stored cells of one, which is what finding neighbours can cost
_NEIGHBOURS = 30
_FEW_VALUES = 32
#: Rows with more features than this, of which under this share are not 0, are taken for text.
WIDE, _SPARSE_BELOW = 512, 0.1


def is_like_text(table: Table) -> bool:
    return table.n_features > WIDE and _cells_per_row(table) < _SPARSE_BELOW * table.n_features


def _cells_per_row(table: Table) -> float:
    return max(float((table.matrix != 0).sum()) / len(table), 1.0)


def affordable_rows(evidence: Evidence, effort: float) -> int:
    """How many synthetic rows there is time and memory for."""
    table = evidence.training
    width, limits = float(table.n_features), [MAX_ROWS, _MAX_VOTES // len(evidence.whole)]
    limits += [int(effort * max(_FEWEST_ROWS, _ROWS_PER_REAL_ROW * len(table)))]
    limits += [MAX_PROBABILITIES // max(table.n_classes, 1)]
    if is_like_text(table):
        width = _cells_per_row(table)
        limits += [_MAX_SPARSE_ROWS, _MAX_SPARSE_CELLS // table.n_features]
    return max(min(*limits, int(_MAX_CELLS / width)), 1)


def mixed_rows(
    evidence: Evidence, n_rows: int, random: np.random.Generator, effort: float = 1.0
) -> tuple[Table, Ints]:
    """Up to so many rows, and `[2, row]` the positions of the training rows that each mixes."""
    table, is_text = evidence.training, is_like_text(evidence.training)
    n_rows = min(n_rows, 20 * len(table) ** 2)  # a few rows have only so many pairs to mix
    width = int(_cells_per_row(table)) if is_text else table.n_features
    n_real, real = min(n_rows, max(math.isqrt(_MAX_COMPARISONS // width), 1)), np.arange(len(table))
    if len(table) > n_real:
        real = np.sort(random.choice(len(table), n_real, replace=False))
        table = table.take(real)
    if is_text:
        table = attrs.evolve(table, matrix=scipy.sparse.csr_array(table.matrix))
    drawn = random.multinomial(n_rows, table.weights / table.weights.sum())
    # Similar rows in a run take the same paths, so the pool labels them from the processor's cache.
    order, first = np.arange(len(table)), evidence.whole.trees[0]
    if isinstance(first, Tree):
        order = np.argsort(first.apply(table), kind="stable")
    partners = rows = np.repeat(order, drawn[order])
    if len(table) > 1:
        if is_text or effort > 1:
            # Scaled, a word that few documents have would outweigh all that they share.
            index = Index.of(table, scale=not is_text)
            nearest = index.nearest_others(table, _NEIGHBOURS, evidence.map)
        else:
            nearest = near_rows(table, _NEIGHBOURS, random)
        ranks = random.random(n_rows) ** 2 * nearest.shape[1]  # the nearer, the likelier
        partners = nearest[rows, ranks.astype(int)]
    if is_text:  # among so many features the nearest rows are few and the same, so half are any
        partners = np.where(random.random(n_rows) < 0.5, partners, random.permutation(rows))
        mixed = _mix_sparse(table, rows, partners, random)
    else:
        mixed = _mix_dense(table, rows, partners, random, not evidence.whole.all_trees)
    return mixed, real[np.stack([rows, partners])]


def _mix_sparse(table: Table, rows: Ints, partners: Ints, random: np.random.Generator) -> Table:
    """Take each cell as it is from either row. A multiplicative hash stands for a coin for each."""
    of_row, of_column = (
        random.integers(1 << 64, size=n, dtype=np.uint64) | np.uint64(1)
        for n in (len(rows), table.n_features)
    )
    halves = []
    for side, positions in enumerate((rows, partners)):
        half = table.matrix[positions]
        hashes = np.repeat(of_row, np.diff(half.indptr)) * of_column[half.indices]
        half.data[hashes >> np.uint64(63) != side] = 0
        halves.append(half)
    return Table(table.schema, halves[0] + halves[1], table.classes)


def _mix_dense(
    table: Table, rows: Ints, partners: Ints, random: np.random.Generator, is_opaque: bool
) -> Table:
    """An opaque teacher gets rows in the form of X, with no new value in what may be categories.

    No number leaves the range of X, beyond which a logarithm, say, may be undefined.
    """
    chance = random.integers(-128, 128, (len(rows), table.n_features), dtype=np.int8)
    values = table.values
    leaders, two_valued = _one_hot_groups(values)
    fixed = table.schema.nominal | two_valued
    mixed = _mix(values, rows, partners, chance, leaders, fixed)
    for feature in np.flatnonzero(~fixed & is_opaque):
        seen = np.unique(values[np.isfinite(values[:, feature]), feature])
        is_finite = np.isfinite(mixed[:, feature])
        cells = mixed[is_finite, feature]
        if len(seen) > _FEW_VALUES and (seen != np.rint(seen)).any():
            mixed[is_finite, feature] = cells.clip(seen[0], seen[-1])
        else:
            mixed[is_finite, feature] = seen[np.searchsorted(seen[1:] / 2 + seen[:-1] / 2, cells)]
    if not is_opaque:
        return table.with_values(mixed)
    # A network may insist on float32, and XGBoost takes a sparse matrix's zeros for missing.
    is_dense = isinstance(table.matrix, np.ndarray)
    matrix = mixed.astype(table.matrix.dtype) if is_dense else scipy.sparse.csr_matrix(mixed)
    return Table(table.schema, matrix, table.classes)


def _one_hot_groups(values: Floats) -> tuple[Ints, Bools]:
    """The first column of each one's group, and whether it has at most two values.

    Adjacent columns of two values, of which no row has more than one high, code one feature.
    """
    low = values == values.min(axis=0)
    two_valued = (low | (values == values.max(axis=0))).all(axis=0)
    leaders, taken = np.arange(values.shape[1]), np.zeros(len(values), bool)
    for column in np.flatnonzero(two_valued):
        high = ~low[:, column]
        if column and two_valued[column - 1] and not (taken & high).any():
            leaders[column], taken = leaders[column - 1], taken | high
        else:
            taken = high
    return leaders, two_valued


@kernel
def _mix(
    values: Floats, rows: Array, partners: Array, chance: Array, leaders: Ints, fixed: Bools
) -> Floats:
    """Take each group of cells from either row, and move a number by under half the difference."""
    mixed = np.empty(chance.shape)
    for i in range(len(rows)):
        for feature in range(values.shape[1]):
            a, b = values[rows[i], feature], values[partners[i], feature]
            shift = (a - b) * ((chance[i, feature] >> 1) + 0.5) / 128
            shift = shift if abs(shift) < np.inf and not fixed[feature] else 0.0
            mixed[i, feature] = (a if chance[i, leaders[feature]] & 1 else b) + shift
    return mixed
