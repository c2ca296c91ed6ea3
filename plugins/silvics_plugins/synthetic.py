"""Synthetic rows that are like the training rows, on which to ask a pool what it thinks.

Each mixes a row, feature by feature, with a partner that the pool's trees put close to it. Asking
the trees needs no distance, so it suits nominal and missing values, ignores features that do not
matter, and takes time in proportion to the rows.
"""

import numpy as np

from silvics import Array, Bools, Evidence, Floats, Ints, Pool, Table, kernel

MAX_ROWS = 300_000
_MAX_CELLS = 1 << 24  # of the rows, and of their probabilities
_MAX_VOTES = 60_000_000  # rows × trees, which is what asking the pool costs
_GUIDES = 20  # trees that are asked for partners
_REACH = 10  # how many places away a partner may be, with the rows in the order of a tree's leaves


def synthetic_rows(evidence: Evidence) -> Table:
    """The same rows for the same evidence, made once."""
    return evidence.shared(synthetic_rows, lambda: _make(evidence))


def _make(evidence: Evidence) -> Table:
    table, random = evidence.training, np.random.default_rng(evidence.seed)
    width = max(table.n_features, table.n_classes)
    n_rows = max(min(MAX_ROWS, _MAX_CELLS // width, _MAX_VOTES // len(evidence.whole)), 1)
    n_rows = min(n_rows, 20 * len(table) ** 2)  # a few rows have only so many pairs to mix
    if len(table) > n_rows:
        table = table.take(np.sort(random.choice(len(table), n_rows, replace=False)))
    drawn = random.multinomial(n_rows, table.weights / table.weights.sum())
    rows = random.permutation(np.repeat(np.arange(len(table)), drawn))
    partners = _partners(evidence.whole, table, rows, random)
    chance = random.integers(-128, 128, (n_rows, table.n_features), dtype=np.int8)
    return table.with_values(_mix(table.values, rows, partners, chance, table.schema.nominal))


def _partners(pool: Pool, table: Table, rows: Ints, random: np.random.Generator) -> Ints:
    """Line the table up as a tree's leaves lie, and step a few places along from each row."""
    guides, partners = pool.only(random.permutation(len(pool))[:_GUIDES]), rows.copy()
    steps = random.integers(1, _REACH + 1, len(rows)) * random.choice([-1, 1], len(rows))
    for turn, (tree, nodes) in enumerate(zip(guides.trees, guides.apply(table))):
        leaf_places = _left_to_right(tree.first_child, tree.n_children)[nodes]
        line, places = np.argsort(leaf_places + random.random(len(table))), np.empty_like(nodes)
        places[line] = np.arange(len(table))
        share = slice(turn, None, len(guides))
        partners[share] = line.take(places[rows[share]] + steps[share], mode="clip")
    return partners


@kernel
def _left_to_right(first_child: Array, n_children: Array) -> Array:
    """Each node's place in a walk that finishes one subtree before it starts the next."""
    sizes, places = np.ones(len(first_child), np.int64), np.zeros(len(first_child), np.int64)
    for node in range(len(first_child) - 1, -1, -1):
        for child in range(first_child[node], first_child[node] + n_children[node]):
            sizes[node] += sizes[child]
    for node in range(len(first_child)):
        place = places[node] + 1
        for child in range(first_child[node], first_child[node] + n_children[node]):
            places[child] = place
            place += sizes[child]
    return places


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
