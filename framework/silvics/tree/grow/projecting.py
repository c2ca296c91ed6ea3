"""A table with a further column for each projection, so that the one grower can split on them."""

import attrs
import numpy as np
import scipy.sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from silvics.arrays import Floats, as_floats, read_only
from silvics.data.schema import Feature, Schema
from silvics.data.table import Table
from silvics.tree.projections import Projections

_CELLS_AT_ONCE = 1 << 20
#: Standard deviations are taken from about so many cells. They only share out importances.
_CELLS_FOR_SCALES = 1 << 20


def feature_scales(table: Table) -> Floats:
    """Each feature's standard deviation, or 0 where it has none."""
    with np.errstate(all="ignore"):
        if scipy.sparse.issparse(table.matrix):  # a sample would miss most words of a text
            variances = mean_variance_axis(table.matrix.astype(float), axis=0)[1]
        else:
            values = table.block(slice(None, None, table.matrix.size // _CELLS_FOR_SCALES + 1))
            variances = np.ma.masked_invalid(values).var(axis=0).filled(0)
        scales: Floats = np.nan_to_num(np.sqrt(variances), posinf=0)
    return scales


def projected(table: Table, projections: Projections) -> Floats:
    """The values `[projection, row]`."""
    matrix, is_sparse = table.matrix, scipy.sparse.issparse(table.matrix)
    if is_sparse:  # only the features that have a term are made dense
        used, features = np.unique(projections.features, return_inverse=True)
        matrix = matrix[:, used]
        projections = projections._replace(features=read_only(features), n_features=len(used))
    values, n_features = np.empty((projections.n_projections, len(table))), matrix.shape[1]
    step = max(_CELLS_AT_ONCE // (n_features + projections.n_projections), 1)
    for rows in (slice(start, start + step) for start in range(0, len(table), step)):
        block = as_floats(matrix[rows].toarray() if is_sparse else matrix[rows])
        values[:, rows] = projections.appended_to(block)[:, n_features:].T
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
