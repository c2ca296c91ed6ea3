"""Rows as small codes, in the terms of the tests that a pool's own trees make."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from silvics import Array, Bools, Evidence, Floats, Ints, Table, kernel

N_CUTS = 63  #: the most for a number, whose bins are 0 to N_CUTS
MISSING = N_CUTS + 1  #: the bin of a missing number
MAX_FEATURES, MAX_LEVELS = 512, 255
_CELLS_AT_ONCE = 1 << 18


class Bins(NamedTuple):
    """A column for each feature that the pool uses. A nominal value's bin is its level."""

    features: Ints
    nominal: Bools
    n_bins: Ints
    cuts: Floats  #: `[column, bin]`, the greatest number in each bin; inf from the last one on
    codes: Array  #: `[row, column]`


def bins_of(evidence: Evidence, tables: Sequence[Table]) -> Bins:
    """The rows of the tables, one after another. It may have no column."""
    schema, trees = tables[0].schema, evidence.whole.trees
    used = np.concatenate([tree.feature for tree in trees])
    thresholds = np.concatenate([tree.threshold for tree in trees])
    n_levels = np.array([len(feature.levels) for feature in schema.features])
    uses = np.bincount(used[used >= 0], minlength=len(n_levels)) * (n_levels <= MAX_LEVELS)
    features = np.sort(
        np.argsort(-uses, kind="stable")[: min(MAX_FEATURES, np.count_nonzero(uses))]
    )
    cuts = np.full((len(features), N_CUTS + 1), np.inf)
    finite = np.flatnonzero(np.isfinite(thresholds))
    finite = finite[np.argsort(used[finite], kind="stable")]
    ends = np.searchsorted(used[finite], [features, features + 1]).T
    for own, (start, stop) in zip(cuts, ends):
        spread = _spread(thresholds[finite[start:stop]])
        own[: len(spread)] = spread

    def code(part: tuple[Table, int, Array]) -> None:
        table, start, codes = part
        _code(table.block(slice(start, start + step)), features, nominal, cuts, codes)

    nominal, step = schema.nominal[features], _CELLS_AT_ONCE // len(n_levels) + 1
    codes = np.empty((sum(map(len, tables)), len(features)), np.uint8)
    shares = np.split(codes, np.cumsum([len(table) for table in tables[:-1]]))
    pairs = zip(tables, shares)
    evidence.map(code, [(t, at, own[at:]) for t, own in pairs for at in range(0, len(t), step)])
    n_bins = np.where(nominal, n_levels[features], np.isfinite(cuts).sum(axis=1) + 1)
    return Bins(features, nominal, n_bins, cuts, codes)


def _spread(thresholds: Floats) -> Floats:
    """All the distinct thresholds, or as many of their quantiles as there is room for."""
    if len(distinct := np.unique(thresholds)) <= N_CUTS:
        return distinct
    places = np.arange(1, N_CUTS + 1) * len(thresholds) // (N_CUTS + 1)
    return np.unique(np.sort(thresholds)[places])


@kernel(allocates=False)
def _code(values: Floats, features: Ints, nominal: Bools, cuts: Floats, codes: Array) -> None:
    for row in range(len(values)):
        for column, feature in enumerate(features):
            value, code = values[row, np.uint64(feature)], 0
            for half in (32, 16, 8, 4, 2, 1):
                code += half * (value > cuts[column, np.uint64(code + half - 1)])
            codes[row, column] = value if nominal[column] else code if value == value else MISSING
