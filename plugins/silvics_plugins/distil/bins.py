"""Rows as bins, whose edges lie between the real values, near the teacher's thresholds if known."""

import math

import attrs
import numpy as np
import scipy.sparse

from silvics import (
    Array,
    Bools,
    Evidence,
    Feature,
    Floats,
    Ints,
    Routing,
    Schema,
    Table,
    Tree,
    kernel,
    next_node,
)
from silvics_plugins.distil.teacher import has_plain_trees
from silvics_plugins.distil.transfer import TransferSet, transfer_set

N_CUTS = 63  #: the most for a number, whose bins are 0 to N_CUTS
MAX_FEATURES = 512
_FEW_LEVELS, _ROWS_PER_LEVEL = 16, 8
_STEPS_BETWEEN_CUTS = 4  # at the least, of the grid that a cut is rounded to
_CELLS_AT_ONCE = 1 << 18
#: A class too rare to fill a bin lies over so many standard deviations from its mean probability.
_FAR_OUT = math.sqrt(N_CUTS)
_CUTS_FOR_FAR_ROWS = 12


@attrs.frozen(eq=False, repr=False)
class Bins:
    """The transfer set in the features that matter most. A nominal value stays as it is."""

    features: Ints
    cuts: Floats  #: `[column, bin]`, the greatest number in each bin; inf from the last one on
    table: Table
    is_known: Bools  #: whether all of a row's nominal values are in the schema

    def apply(self, tree: Tree) -> Ints:
        """The node that each row ends in, under a tree that was grown on the bins."""
        nodes = np.empty(len(self.table), np.int32)
        _walk(tree.routing, self.table.matrix, nodes)
        return nodes

    def unbinned(self, tree: Tree) -> Tree:
        """The same tree for the rows as they were."""
        # Between two bins that held rows there may be empty ones, and this is the middle cut.
        cut = np.nan_to_num(tree.threshold).clip(0, N_CUTS).astype(np.intp)
        return attrs.evolve(
            tree,
            feature=np.where(tree.is_leaf, -1, self.features[tree.feature]),
            threshold=np.where(np.isnan(tree.threshold), np.nan, self.cuts[tree.feature, cut]),
        )


def bins_of(evidence: Evidence, effort: float = 1.0) -> Bins:
    """The same bins for the same evidence, made once."""
    return evidence.shared(
        (bins_of, effort), lambda: _make(evidence, transfer_set(evidence, effort))
    )


def _make(evidence: Evidence, transfer: TransferSet) -> Bins:
    real, thresholds = transfer.real, None
    if has_plain_trees(evidence.whole):
        used = np.concatenate([tree.feature for tree in evidence.whole.trees])
        worth: Array = np.bincount(used[used >= 0], minlength=real.n_features)
        order = np.argsort(used.astype(np.min_scalar_type(-real.n_features)), kind="stable")
        every = np.concatenate([tree.threshold for tree in evidence.whole.trees])[order]
        thresholds = np.split(every, np.searchsorted(used[order], np.arange(real.n_features)))[1:]
    else:
        worth = _relevance(real, transfer.target[: len(real)])
    n_features = np.clip(np.count_nonzero(worth), 1, MAX_FEATURES)
    features = np.sort(np.argsort(-worth, kind="stable")[:n_features])
    chosen = [real.schema.features[at] for at in features]
    schema = Schema(tuple(Feature(each.name, each.kind, each.levels) for each in chosen))
    cuts = np.full((len(features), N_CUTS + 1), np.inf)
    is_far = _is_far_out(transfer.target[: len(real)])
    for column in np.flatnonzero(~schema.nominal):
        cells = real.columns(features[column : column + 1]).ravel()
        values = np.unique(cells[~np.isnan(cells)])
        wanted = _quantiles(cells, values) if thresholds is None else thresholds[features[column]]
        reserved = _around(values, cells[is_far])
        usual = _spread(_between(values, wanted[np.isfinite(wanted)]), N_CUTS - len(reserved))
        own = _shortened(np.union1d(usual, reserved), values)
        cuts[column, : len(own)] = own
    codes = np.empty((len(transfer.target), len(features)), np.float32)
    parts, step, first = [], _CELLS_AT_ONCE // len(features) + 1, 0
    for table in transfer.tables:
        parts += [(table, slice(at, at + step), first + at) for at in range(0, len(table), step)]
        first += len(table)

    def code(part: tuple[Table, slice, int]) -> None:
        table, rows, first = part
        _code(table.take(rows).columns(features), schema.nominal, cuts, codes[first:])

    evidence.map(code, parts)
    n_levels = np.array([len(feature.levels) for feature in chosen])
    is_known = np.asarray((codes[:, schema.nominal] < n_levels[schema.nominal]).all(axis=1))
    return Bins(features, cuts, Table(schema, codes, real.classes), is_known)


def _relevance(table: Table, target: Floats) -> Floats:
    """Where there are too many features, it grows with their correlation with the target.

    It is 0 for an identifier, which would tell a synthetic row's parents and nothing of new rows.
    """
    n_levels = np.array([len(feature.levels) for feature in table.schema.features])
    usable = n_levels <= max(_FEW_LEVELS, len(table) / _ROWS_PER_LEVEL)
    if table.n_features <= MAX_FEATURES:
        return usable.astype(float)
    matrix = scipy.sparse.csr_array(table.matrix, dtype=float, copy=True)
    matrix.data[~np.isfinite(matrix.data)] = 0
    spreads = matrix.power(2).sum(axis=0) - matrix.sum(axis=0) ** 2 / len(table)
    products = np.square(matrix.T @ (target - target.mean(axis=0))).sum(axis=1)
    return np.asarray(usable * products / spreads.clip(1e-300))


def _quantiles(cells: Floats, values: Floats) -> Floats:
    """Places for cuts: half of them follow the rows, and half the distinct values."""
    if len(values) <= N_CUTS:
        return values
    shares = np.linspace(0, 1, N_CUTS + 1)
    return np.concatenate(
        [np.nanquantile(each, shares, method="lower") for each in (cells, values)]
    )


def _is_far_out(target: Floats) -> Bools:
    """The rows of a rare class or a rare, large effect, which quantiles of all rows would miss."""
    deviations = np.abs(target - target.mean(axis=0))
    return np.asarray((deviations > _FAR_OUT * target.std(axis=0)).any(axis=1))


def _around(values: Floats, cells: Floats) -> Floats:
    """Cuts below, among and above these few cells of a feature."""
    places = np.searchsorted(values, cells[~np.isnan(cells)])
    if not len(places):
        return np.empty(0)
    chosen = np.quantile(places, np.linspace(0, 1, _CUTS_FOR_FAR_ROWS - 1), method="lower")
    return np.unique(_between(values, values[np.append(chosen, max(chosen[0] - 1, 0))]))


def _between(values: Floats, thresholds: Floats) -> Floats:
    """Each threshold that parts the values, moved midway between the two on either side of it."""
    above = np.searchsorted(values, thresholds, side="right")
    parts = (above > 0) & (above < len(values))
    low, high = values[above[parts] - 1], values[above[parts]]
    with np.errstate(invalid="ignore"):
        middle = low / 2 + high / 2
    return np.where((low < middle) & (middle < high), middle, thresholds[parts])


def _spread(thresholds: Floats, room: int) -> Floats:
    """All the distinct thresholds, or as many of their quantiles as there is room for."""
    if len(distinct := np.unique(thresholds)) <= room:
        return distinct
    places = np.arange(1, room + 1) * len(thresholds) // (room + 1)
    return np.unique(np.sort(thresholds)[places])


def _shortened(cuts: Floats, values: Floats) -> Floats:
    """The cuts with fewer bits, which files and C tables save. None is moved onto a value."""
    if len(cuts) < 2 or (values == np.rint(values)).all():
        return cuts
    room = np.minimum(np.diff(cuts, prepend=-np.inf), np.diff(cuts, append=np.inf))
    with np.errstate(all="ignore"):
        step = np.exp2(np.floor(np.log2(room / _STEPS_BETWEEN_CUTS)))
        short = np.rint(cuts / step) * step
    return np.where(np.isfinite(short) & ~np.isin(short, values), short, cuts)


@kernel(allocates=False)
def _code(values: Floats, nominal: Bools, cuts: Floats, codes: Array) -> None:
    for row in range(len(values)):
        for column in range(len(nominal)):
            value, code = values[row, column], 0
            for half in (32, 16, 8, 4, 2, 1):  # a binary search with no branch
                code += half * (value > cuts[column, np.uint64(code + half - 1)])
            codes[row, column] = value if nominal[column] or np.isnan(value) else code


@kernel(allocates=False)
def _walk(routing: Routing, codes: Array, nodes: Ints) -> None:
    for row in range(len(codes)):
        node = child = 0
        while child >= 0:
            node, child = child, next_node(routing, child, codes[row])
        nodes[row] = node
