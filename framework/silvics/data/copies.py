"""Find the rows that are copies of other rows, as after oversampling.

A copy in another fold gives a row's target away. But rows of few possible values are equal by
chance, and new rows will be too, so those are not copies.
"""

import numpy as np
import pandas as pd
import scipy.sparse

from silvics.arrays import Array, Ints, Matrix

#: If a new row would equal some row with a larger chance than this, equal rows are no copies.
_MOST_CHANCE = 0.1
#: Nor are they if a larger share of the rows have the inputs of a row of another target.
_MOST_CONFLICTS = 0.25
#: Nor if the median row occurs more often than this, as in a log of cases that recur.
_MOST_REPEATS = 4


def find_originals(matrix: Matrix, targets: Array) -> Ints:
    """For each row, the first row that it is a copy of; or the row itself."""
    rows, middle = np.arange(len(targets)), matrix.shape[1] // 2
    halves = [pd.factorize(_hashed(each))[0] for each in (matrix[:, :middle], matrix[:, middle:])]
    inputs = halves[0] * len(rows) + halves[1]
    _, firsts, position = np.unique(inputs, return_index=True, return_inverse=True)
    if len(firsts) == len(rows) or np.median(np.bincount(position)) > _MOST_REPEATS:
        return rows
    # The chance for a new row, if the two halves of its columns were independent.
    chance = len(firsts) * np.prod([_chance_of_a_match(half[firsts]) for half in halves])
    if chance <= _MOST_CHANCE and targets_follow(inputs, _hashed(targets)):
        return firsts[position]
    return rows


def targets_follow(inputs: Array, outcome: Array) -> bool:
    """Whether rows of equal inputs seldom differ in their outcome. Both have a key for each row."""
    distinct = pd.DataFrame({"inputs": inputs, "outcome": outcome}).drop_duplicates()
    # Rows of the commonest outcome do not count, as they agree by chance if the others are rare.
    n_uncommon = len(distinct) - distinct["outcome"].value_counts().max()
    return bool(distinct["inputs"].duplicated().sum() <= _MOST_CONFLICTS * n_uncommon)


def _chance_of_a_match(codes: Ints) -> float:
    return float(np.square(np.bincount(codes) / len(codes)).sum())


def _hashed(matrix: Matrix) -> Array:
    """A key for each row: the sum of its cells' hashes, each times an odd number for its column."""
    factors = np.random.default_rng(0).integers(2**63, size=matrix.shape[1], dtype=np.uint64) | 1
    if isinstance(matrix, np.ndarray):
        hashes = (pd.util.hash_array(each) * factor for each, factor in zip(matrix.T, factors))
        return sum(hashes, np.zeros(len(matrix), np.uint64))
    cells = scipy.sparse.csr_array(matrix, copy=True)
    cells.data = pd.util.hash_array(cells.data) * (cells.data != 0)
    keys: Array = cells @ factors
    return keys
