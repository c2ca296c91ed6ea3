"""Synthetic rows that are like the training rows, on which to ask a pool what it thinks.

Each mixes a row, feature by feature, with one of its nearest neighbours.
"""

import math

import numpy as np

from silvics import Array, Bools, Evidence, Floats, Table, kernel
from silvics_plugins.neighbours import Index

MAX_ROWS = 300_000
_MAX_CELLS = 1 << 24  # of the rows, and of their probabilities
_MAX_VOTES = 60_000_000  # rows × trees, which is what asking the pool costs
_MAX_COMPARISONS = 10**10  # rows² × features, which is what finding the neighbours can cost
_NEIGHBOURS = 10


def synthetic_rows(evidence: Evidence) -> Table:
    """The same rows for the same evidence, made once."""
    return evidence.shared(synthetic_rows, lambda: _make(evidence))


def _make(evidence: Evidence) -> Table:
    table, random = evidence.training, np.random.default_rng(evidence.seed)
    width = max(table.n_features, table.n_classes)
    n_rows = max(min(MAX_ROWS, _MAX_CELLS // width, _MAX_VOTES // len(evidence.whole)), 1)
    n_rows = min(n_rows, 20 * len(table) ** 2)  # a few rows have only so many pairs to mix
    n_real = min(n_rows, max(math.isqrt(_MAX_COMPARISONS // table.n_features), 1))
    if len(table) > n_real:
        table = table.take(np.sort(random.choice(len(table), n_real, replace=False)))
    drawn = random.multinomial(n_rows, table.weights / table.weights.sum())
    partners = rows = random.permutation(np.repeat(np.arange(len(table)), drawn))
    if len(table) > 1:
        nearest = Index.of(table).nearest_others(table, _NEIGHBOURS, evidence.map)
        ranks = random.random(n_rows) ** 2 * nearest.shape[1]  # the nearer, the likelier
        partners = nearest[rows, ranks.astype(int)]
    chance = random.integers(-128, 128, (n_rows, table.n_features), dtype=np.int8)
    return table.with_values(_mix(table.values, rows, partners, chance, table.schema.nominal))


@kernel
def _mix(values: Floats, rows: Array, partners: Array, chance: Array, nominal: Bools) -> Floats:
    """Take each cell from either row, and move a number by under half of their difference."""
    mixed = np.empty(chance.shape)
    for i in range(len(rows)):
        for feature in range(values.shape[1]):
            a, b = values[rows[i], feature], values[partners[i], feature]
            shift = (a - b) * ((chance[i, feature] >> 1) + 0.5) / 128
            shift = shift if abs(shift) < np.inf and not nominal[feature] else 0.0
            mixed[i, feature] = (a if chance[i, feature] & 1 else b) + shift
    return mixed
