"""Rows that are near each row, to be mixed with it.

They need not be the very nearest. The rows are halved along their main direction until the groups
are small, and one matrix product then gives the distances within a group.
"""

import numpy as np

from silvics import Array, Ints, Table

_MOST_IN_A_GROUP = 1024
_AXES_OF_A_CATEGORY = 8
_ROWS_FOR_A_DIRECTION, _POWER_STEPS = 256, 4


def near_rows(table: Table, k: int, random: np.random.Generator) -> Ints:
    """`[row, k]`: other rows, the nearest first. A table of few rows gives fewer columns."""
    points = _points(table, random)
    found = np.empty((len(table), k := min(k, len(table) - 1)), np.intp)
    for rows in _groups(points, np.arange(len(table)), random):
        own = points[rows] - points[rows].mean(axis=0)
        # The squared distance, less a constant for each row.
        distances = np.square(own).sum(axis=1) - (2 * own) @ own.T
        np.fill_diagonal(distances, np.inf)
        nearest = np.argpartition(distances, k - 1, axis=1)[:, :k]
        order = np.take_along_axis(distances, nearest, axis=1).argsort(axis=1)
        found[rows] = rows[np.take_along_axis(nearest, order, axis=1)]
    return found


def _points(table: Table, random: np.random.Generator) -> Array:
    """Numbers in standard deviations. Two categories, or a gap and a number, are about 1 apart."""
    axes = []
    for is_nominal, cells in zip(table.schema.nominal, table.values.T):
        if is_nominal:
            levels, codes = np.unique(cells, return_inverse=True)
            places = random.standard_normal((_AXES_OF_A_CATEGORY, len(levels)))
            axes += list(places[:, codes] / np.sqrt(2 * _AXES_OF_A_CATEGORY))
        elif len(finite := cells[np.isfinite(cells)]):
            unit = np.abs(finite).max() or 1.0  # so that no square overflows
            mean, deviation = (finite / unit).mean(), (finite / unit).std() or 1.0
            scaled = (cells.clip(finite.min(), finite.max()) / unit - mean) / deviation
            gaps = np.isnan(cells)
            axes += [np.where(gaps, 0, scaled), gaps] if gaps.any() else [scaled]
    return np.array(axes, np.float32).reshape(-1, len(table)).T.copy()


def _groups(points: Array, rows: Ints, random: np.random.Generator) -> list[Ints]:
    if len(rows) <= _MOST_IN_A_GROUP:
        return [rows]
    some = points[random.choice(rows, _ROWS_FOR_A_DIRECTION)].astype(float)
    some -= some.mean(axis=0)
    direction: Array = random.standard_normal(points.shape[1:])
    for _ in range(_POWER_STEPS):
        direction = (some @ direction) @ some
        direction /= np.linalg.norm(direction) or 1.0
    halves = np.array_split(rows[np.argsort(points[rows] @ direction.astype(np.float32))], 2)
    return [group for half in halves for group in _groups(points, half, random)]
