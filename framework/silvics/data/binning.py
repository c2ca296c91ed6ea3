"""Cut numeric features into intervals, by a discretiser, so that they are nominal."""

import math

import attrs
import numpy as np

from silvics.arrays import Array, Floats, read_only
from silvics.data.schema import Bins, Feature
from silvics.data.table import Table
from silvics.protocols import Discretiser
from silvics.registry import errors_attributed_to, fault

#: Nominal features are held densely, so a larger sparse matrix is refused.
MAX_SPARSE_CELLS = 1 << 27


def discretise(discretiser: Discretiser, table: Table) -> Table:
    """The table with its numbers and dates in bins. Ranked and ordered features stay so."""
    if not isinstance(table.matrix, np.ndarray):
        if math.prod(table.matrix.shape) > MAX_SPARSE_CELLS:
            raise ValueError(
                f"A discretiser makes X dense, and takes a sparse one of up to "
                f"{MAX_SPARSE_CELLS:,} cells, not {table.matrix.shape}; select features first"
            )
        table = attrs.evolve(table, matrix=table.values)
    features, weights = list(table.schema.features), table.weights
    for at, feature in enumerate(features):
        if feature.kind != "nominal" and feature.encoding is None:
            cuts = cuts_of(discretiser, table.matrix[:, at].astype(float), table.y, weights)
            features[at] = Feature.encoded(feature.name, Bins(feature.kind, tuple(cuts.tolist())))
    return table.recoded(attrs.evolve(table.schema, features=tuple(features)))


def cuts_of(discretiser: Discretiser, values: Floats, y: Array, weights: Floats) -> Floats:
    """A discretiser's checked thresholds for one feature, whose missing values it does not see."""
    present = ~np.isnan(values)
    if not present.any():
        return np.empty(0)
    given: list[Array] = [read_only(each[present]) for each in (values, y, weights)]
    with errors_attributed_to("discretiser", discretiser):
        cuts = np.array(discretiser.cuts(*given), float)
    if cuts.ndim != 1 or not ((cuts < np.inf).all() and (cuts[1:] > cuts[:-1]).all()):
        what = f"gave the cuts {cuts}; they must be a list of rising numbers, below infinity"
        raise fault("discretiser", discretiser, what)
    return cuts
