"""Find the features that float32 cannot resolve, such as the Unix times of one hour."""

import attrs
import numpy as np

from silvics.arrays import Bools, Floats
from silvics.data.table import Table

_SAMPLED_ROWS = 64
#: With fewer float32 values in a feature's range, some tens of thresholds misroute 0.1% of rows.
_FEWEST_STEPS = 10_000


def with_unresolved_marked(table: Table) -> Table:
    """The table whose schema lists the features of narrow range whose values float32 merges."""
    matrix = table.matrix
    if not isinstance(matrix, np.ndarray) or matrix.dtype == np.float32:
        return table
    unresolved = []
    with np.errstate(all="ignore"):
        sample = matrix[:: len(matrix) // _SAMPLED_ROWS + 1].astype(float)
        for at in np.flatnonzero(_is_narrow(sample)).tolist():
            distinct = np.unique(matrix[:, at]).astype(float)
            if _is_narrow(distinct) and len(np.unique(distinct.astype(np.float32))) < len(distinct):
                unresolved.append(at)
    if not unresolved:
        return table
    return attrs.evolve(table, schema=attrs.evolve(table.schema, unresolved=tuple(unresolved)))


def _is_narrow(values: Floats) -> Bools:
    """For each column, whether it varies, but over few steps of float32."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    step = np.abs(np.spacing(high.astype(np.float32)))
    is_narrow: Bools = (low < high) & (high - low < _FEWEST_STEPS * step)
    return is_narrow
