"""What each row adds to the sums that a criterion scores, where that is not just its class."""

from typing import Any, NamedTuple

import numpy as np

from silvics.arrays import Floats, as_floats
from silvics.data.table import Table
from silvics.registry import declared, errors_attributed_to, fault
from silvics.tree.grow.workspace import LANES

_LARGEST = 1e150  # so that a weighted sum is finite
#: The classes of several targets are held as a dense matrix `[row, class]`, of at most this size.
MAX_CLASS_CELLS = 1 << 28


class Statistics(NamedTuple):
    rows: Floats  #: `[row, statistic]`, for a weight of 1
    #: The column that is 1 in every row. If there is none, the grower adds one after the last.
    weight_column: int
    #: The standard deviation and the mean that were taken out of the target, if it was used.
    scale: float = 1.0
    offset: float = 0.0
    are_class_counts: bool = False  #: of several targets

    @property
    def n_columns(self) -> int:
        """Of the grower's sums, which if they are wide are padded to whole SIMD vectors."""
        width = max(self.rows.shape[1], self.weight_column + 1)
        return width if width < LANES else width + -width % LANES


def prepared(criterion: Any, table: Table) -> Any:
    """The criterion to grow with on this table."""
    if not hasattr(criterion, "prepare"):
        return criterion
    with errors_attributed_to("criterion", criterion):
        return criterion.prepare(table)


def statistics_of(criterion: Any, table: Table) -> Statistics | None:
    """The criterion's own; else those of the targets; or None, for one target's class counts."""
    if table.n_targets > 1 and len(table) * table.n_classes > MAX_CLASS_CELLS:
        raise ValueError(
            f"With several targets, rows × classes may be up to {MAX_CLASS_CELLS:,}, but y has "
            f"{len(table):,} rows and {table.n_classes:,} classes; fit a model for each target"
        )
    if (own := declared(criterion, "statistics")) is None:
        if table.is_regression and table.n_targets > 1:
            raise fault("criterion", criterion, "needs `statistics` to take several numbers")
        if table.is_regression:
            return _of_target(table)
        return _of_classes(table) if table.n_targets > 1 else None
    with errors_attributed_to("criterion", criterion):
        rows = as_floats(own(table))
    if rows.ndim != 2 or len(rows) != len(table) or not rows.size:
        what = f"gave statistics of the shape {rows.shape}, not [{len(table)} rows, statistics]"
        raise fault("criterion", criterion, what)
    if not -_LARGEST < rows.min() <= rows.max() < _LARGEST:
        row = np.argmin((np.abs(rows) < _LARGEST).all(axis=1))
        what = f"gave the statistics {rows[row]} for row {row}; each must be a number below 1e150"
        raise fault("criterion", criterion, what)
    ones = (at for at in np.flatnonzero(rows[0] == 1).tolist() if (rows[:, at] == 1).all())
    return Statistics(rows, next(ones, rows.shape[1]))


def _of_classes(table: Table) -> Statistics:
    """A 1 for the row's class of each target, so that the sums are class counts side by side."""
    rows = np.zeros((len(table), table.n_classes))
    np.put_along_axis(rows, table.targets, 1, axis=1)
    return Statistics(as_floats(rows), table.n_classes, are_class_counts=True)


def _of_target(table: Table) -> Statistics:
    """1, z and z², where z is the target in standard deviations from its mean."""
    mean = float(np.average(table.target, weights=table.weights))
    centred = table.target - mean
    reach = float(np.abs(centred).max()) or 1.0  # first, so that no square is 0 or infinite
    scale = reach * float(np.average((centred / reach) ** 2, weights=table.weights)) ** 0.5 or 1.0
    z = centred / scale
    return Statistics(as_floats(np.column_stack([np.ones(len(z)), z, z * z])), 0, scale, mean)
