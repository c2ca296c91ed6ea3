"""The numeric features that a pool projects, on a common scale."""

import functools
import math
from typing import TypeAlias

import attrs
import numpy as np
import scipy.sparse

from silvics import Bools, Floats, Ints, Table

#: Scales and directions are estimated from so many rows, and for so many features, at the most.
_MOST_ROWS, _MOST_FEATURES = 2000, 500
#: Values beyond these quantiles are clipped, so that an outlier sets no scale and no direction.
_QUANTILES = 0.01, 0.99
#: A value so many interquartile ranges from the quartiles, such as a -999, sets the scale.
#: Projections then barely see the other values.
_FAR_OUT = 20
_LEAST_RANGE = 1e-290  # so that one over a scale is finite
_MOST_DENSE_CELLS = 20_000  # up to which a dense matrix is quicker to make and to check

Matrix: TypeAlias = "Floats | scipy.sparse.csr_array"


@attrs.frozen(eq=False, slots=False)
class Standardised:
    """Some rows of the features to project, with mean 0 and variance 1. A missing cell is 0.

    Left out are nominal, ordered and ranked features, and those that are nearly constant.
    """

    features: Ints
    rows: Ints
    values: Floats  #: `[row, feature]`
    scales: Floats
    #: What projections cannot stand for: features left out, with gaps, or with far-out values.
    others: Ints
    n_features: int  #: of the table
    is_complete: bool  #: whether all of `others` are nearly constant numbers

    @classmethod
    def of(cls, table: Table, seed: int) -> "Standardised":
        rows = np.sort(np.random.default_rng(seed).permutation(len(table))[:_MOST_ROWS])
        sample = table.take(rows)
        is_plain = [feature.encoding is None for feature in table.schema.features]
        features = np.flatnonzero(is_plain & ~table.schema.nominal)
        n_filled = np.ravel((sample.matrix != 0).sum(axis=0))[features]
        features = np.sort(features[np.argsort(-n_filled, kind="stable")[:_MOST_FEATURES]])
        values = sample.columns(features)
        values[np.isinf(values)] = np.nan
        low, high = _quantiles(values, _QUANTILES)
        is_unusable = np.isnan(values) | _is_far_out(values.clip(low, high))
        is_whole = np.count_nonzero(is_unusable, axis=0) == 0
        varies = high / 2 - low / 2 > _LEAST_RANGE
        values, low, high = values[:, varies], low[varies] / 2, high[varies] / 2
        values = ((values / 2).clip(low, high) - low) / (high - low)  # so that no square overflows
        spreads = np.nanstd(values, axis=0)
        values = np.nan_to_num((values - np.nanmean(values, axis=0)) / spreads)
        others = np.setdiff1d(np.arange(table.n_features), features[varies & is_whole])
        scales = 2 * spreads * (high - low)
        is_complete = len(features) == table.n_features and bool(is_whole[varies].all())
        values = np.asfortranarray(values)
        return cls(features[varies], rows, values, scales, others, table.n_features, is_complete)

    def __len__(self) -> int:
        return len(self.features)

    @functools.cached_property
    def correlations(self) -> Floats:
        return self.values.T @ self.values / len(self.rows)

    def matrix(self, terms: Ints, coefficients: Floats) -> Matrix:
        """The grower's projections, from arrays `[projection, term]` about these features."""
        places = np.arange(len(terms)).repeat(terms.shape[1]), self.features[terms].ravel()
        cells, shape = (coefficients / self.scales[terms]).ravel(), (len(terms), self.n_features)
        if math.prod(shape) > _MOST_DENSE_CELLS:
            return scipy.sparse.csr_array((cells, places), shape)
        dense = np.zeros(shape)
        dense[places] = cells
        return dense

    def draw_terms(self, n_projections: int, n_terms: int, random: np.random.Generator) -> Ints:
        """Distinct features `[projection, term]`, as positions among these."""
        return random.random((n_projections, len(self))).argsort(axis=1)[:, :n_terms]


def _quantiles(values: Floats, shares: tuple[float, float]) -> Floats:
    """`[quantile, feature]`, of the values that are not NaN."""
    last = (np.count_nonzero(~np.isnan(values), axis=0) - 1).clip(0)
    places = np.rint(np.outer(shares, last)).astype(np.intp)
    return np.take_along_axis(np.sort(values, axis=0), places, axis=0)


def _is_far_out(values: Floats) -> Bools:
    """The quartiles are those of the distinct values, since a code for "unknown" may be common."""
    distinct = np.sort(values, axis=0)
    distinct[1:][distinct[1:] == distinct[:-1]] = np.nan
    low, high = _quantiles(distinct, (0.25, 0.75))
    with np.errstate(over="ignore"):
        reach = _FAR_OUT * (high - low)
        is_far: Bools = (values < low - reach) | (values > high + reach)
    return is_far
