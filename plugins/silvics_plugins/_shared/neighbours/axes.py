"""How a table's cells become coordinates."""

from typing import NamedTuple

import numpy as np

from silvics import Bools, Floats, Ints, Table, kernel
from silvics_plugins._shared.neighbours.candidates import Distance
from silvics_plugins._shared.neighbours.search import Points, as_csr, is_sparse

_TINY = 1e-300  # stands for 0 as a divisor


class Axes(NamedTuple):
    """Each array has an entry for each axis."""

    feature: Ints
    marks_missing: Bools  #: whether the axis is 1 for a missing cell, and otherwise 0
    lowest: Floats
    highest: Floats
    mean: Floats
    factor: Floats  #: what a difference is multiplied by
    cap: Floats  #: the most that the axis adds to a squared distance

    @classmethod
    def of(cls, table: Table, scale: bool) -> "Axes":
        """An axis for each feature that varies, and one for each that has missing cells."""
        columns = _describe(table)
        varied = np.flatnonzero(columns.lowest < columns.highest)
        feature = np.concatenate([varied, np.flatnonzero(columns.has_missing)])
        marks_missing = np.arange(len(feature)) >= len(varied)
        is_code = table.schema.nominal[feature] | marks_missing
        variance = columns.squares / columns.weight.clip(_TINY)
        mean, deviation = columns.mean * columns.unit, np.sqrt(variance) * columns.unit
        factor = np.where(scale & ~is_code, 1 / deviation[feature].clip(_TINY), 1.0)
        ranges = columns.lowest[feature], columns.highest[feature], mean[feature]
        return cls(feature, marks_missing, *ranges, factor, np.where(is_code, 1.0, np.inf))

    @property
    def metric(self) -> Distance:
        return Distance(self.factor, self.cap)

    def coordinates(self, table: Table) -> Points:
        """The points `[row, axis]`, sparse if the table is.

        Numbers keep their own units here, so that equal differences tie exactly.
        """
        if is_sparse(table.matrix):
            points = as_csr(table.matrix)[:, self.feature]
            cells, axes = points.data, points.indices
        else:
            cells = points = table.values.take(self.feature, axis=1)
            axes = ...
        is_missing = np.isnan(cells)
        np.copyto(cells, self.mean[axes], where=is_missing)
        np.copyto(cells, self.lowest[axes], where=cells == -np.inf)
        np.copyto(cells, self.highest[axes], where=cells == np.inf)
        np.copyto(cells, is_missing, where=self.marks_missing[axes])
        return as_csr(points) if is_sparse(table.matrix) else points


class _Columns(NamedTuple):
    """The range and the weighted moments of each column's finite cells."""

    has_missing: Bools
    lowest: Floats
    highest: Floats
    unit: Floats  #: of the moments, so that no square overflows
    weight: Floats
    mean: Floats
    squares: Floats  #: of the differences from the mean


def _describe(table: Table) -> _Columns:
    n, weights = table.n_features, np.array(table.weights)
    ends = np.full(n, np.inf), np.full(n, -np.inf)
    columns = _Columns(np.zeros(n, bool), *ends, np.full(n, _TINY), *np.zeros((3, n)))
    if is_sparse(table.matrix):
        csr = as_csr(table.matrix)
        indptr, indices, cells = csr.indptr.astype(np.int64), csr.indices.astype(np.int64), csr.data
        # A column's zeros count as one cell, with the weight of them all.
        zeros = np.bincount(indices, minlength=n) < len(table)
        stored = np.bincount(indices, np.repeat(weights, np.diff(indptr)), n)
        columns.lowest[zeros] = columns.highest[zeros] = 0.0
        columns.weight[zeros] = (weights.sum() - stored[zeros]).clip(0)
    else:
        indptr, indices = np.arange(len(table) + 1) * n, np.empty(0, np.int64)
        cells = table.values.ravel()
    _add_cells(columns, indptr, indices, cells, weights)
    return columns


@kernel(allocates=False)
def _add_cells(
    columns: _Columns, indptr: Ints, indices: Ints, cells: Floats, weights: Floats
) -> None:
    """The rows are in CSR form. Dense ones have no `indices`."""
    has_missing, lowest, highest, unit, total, mean, squares = columns
    for row in range(len(weights)):
        for at in range(indptr[row], indptr[row + 1]):
            column, value = indices[at] if len(indices) else at - indptr[row], cells[at]
            has_missing[column] |= np.isnan(value)
            if np.isfinite(value):
                lowest[column] = min(lowest[column], value)
                highest[column] = max(highest[column], value)
                unit[column] = max(unit[column], abs(value))
    for row, weight in enumerate(weights):
        for at in range(indptr[row], indptr[row + 1]):
            column = indices[at] if len(indices) else at - indptr[row]
            if np.isfinite(cells[at]) and weight > 0:  # Welford's update
                step = cells[at] / unit[column] - mean[column]
                total[column] += weight
                mean[column] += step * (weight / total[column])
                squares[column] += weight * step * step * (1 - weight / total[column])
