"""A table with a further column for each projection, so that the one grower can split on them."""

import attrs
import numpy as np
import scipy.sparse

from silvics.arrays import Floats
from silvics.data.schema import Feature, Schema
from silvics.data.table import Table
from silvics.tree.projections import Projections

_CELLS_AT_ONCE = 1 << 20
#: Standard deviations are taken from about so many cells. They only share out importances.
_CELLS_FOR_SCALES = 1 << 20


def feature_scales(table: Table) -> Floats:
    """Each feature's standard deviation, or 0 where it has none."""
    step = len(table) * table.n_features // _CELLS_FOR_SCALES + 1
    values = np.ma.masked_invalid(table.block(slice(None, None, step)))
    with np.errstate(all="ignore"):
        scales: Floats = np.nan_to_num(values.std(axis=0).filled(0), posinf=0)
    return scales


def projected(table: Table, projections: Projections) -> Floats:
    """The values `[projection, row]`."""
    values = np.empty((projections.n_projections, len(table)))
    step = max(_CELLS_AT_ONCE // (table.n_features + projections.n_projections), 1)
    for start in range(0, len(table), step):
        rows = slice(start, start + step)
        values[:, rows] = projections.appended_to(table.block(rows))[:, table.n_features :].T
    return values


def widened(schema: Schema, n_projections: int) -> Schema:
    further = tuple(Feature(f"projection {k}") for k in range(n_projections))
    return attrs.evolve(schema, features=schema.features + further)


def side_by_side(table: Table, further: Floats, schema: Schema) -> Table:
    if isinstance(table.matrix, np.ndarray):
        matrix = np.hstack([table.matrix, further.T])
    else:
        matrix = scipy.sparse.hstack([table.matrix, further.T], format="csr")
    return attrs.evolve(table, schema=schema, matrix=matrix, trusted=True)
