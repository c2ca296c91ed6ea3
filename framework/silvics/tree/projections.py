"""Linear combinations of numeric features, on which a tree splits as on further columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from silvics.arrays import Floats, Ints, Matrix, as_floats, read_only
from silvics.compiler import kernel
from silvics.compiler.intrinsics import unsigned
from silvics.compiler.vectors import lane, load
from silvics.data.schema import Schema

#: So many rows are projected side by side.
LANES = 8


class Projections(NamedTuple):
    """The rows of a CSR matrix `[projection, feature]`. Projection k is feature `n_features + k`.

    Its terms are those from `start[k]` to `start[k + 1]`, and they are added in that order.
    """

    start: Ints
    features: Ints
    coefficients: Floats
    #: For each term, its feature's standard deviation in training. Importances are shared by it.
    scales: Floats
    n_features: int

    @classmethod
    def of(
        cls,
        start: ArrayLike,
        features: ArrayLike,
        coefficients: ArrayLike,
        scales: ArrayLike,
        n: int,
    ) -> "Projections":
        """From arrays of any type, as the types that the kernel takes."""
        whole = (read_only(np.ascontiguousarray(each, np.int64)) for each in (start, features))
        return cls(next(whole), next(whole), as_floats(coefficients), as_floats(scales), int(n))

    @classmethod
    def of_matrix(cls, given: Matrix, schema: Schema, scales: Floats) -> "Projections":
        """From a dense or sparse matrix `[projection, feature]`, which is checked."""
        matrix = given if scipy.sparse.issparse(given) else as_floats(given, "projections")
        n_features = len(schema.features)
        if matrix.ndim != 2 or matrix.shape[1] != n_features:
            raise ValueError(
                f"projections must be a matrix [projection, feature] with {n_features} columns, "
                f"but has the shape {matrix.shape}"
            )
        if isinstance(matrix, np.ndarray):
            rows, features = np.nonzero(matrix)
            start = np.searchsorted(rows, np.arange(len(matrix) + 1))
            coefficients = matrix[rows, features]
        else:
            matrix = scipy.sparse.csr_array(matrix, dtype=float, copy=True)
            matrix.check_format()
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
            start, features, coefficients = matrix.indptr, matrix.indices, matrix.data
        made = cls.of(start, features, coefficients, scales[features], n_features)
        made.check(schema)
        return made

    @classmethod
    def joined(cls, parts: Sequence["Projections"]) -> "Projections":
        starts, features, coefficients, scales, _ = zip(*parts)
        start = np.append(0, np.concatenate([np.diff(each) for each in starts]).cumsum())
        terms = map(np.concatenate, (features, coefficients, scales))
        return cls.of(start, next(terms), next(terms), next(terms), parts[0].n_features)

    @property
    def n_projections(self) -> int:
        return len(self.start) - 1

    def check_indices(self) -> None:
        """Raise a ValueError if these could lead the kernel out of range."""
        start, features = self.start, self.features
        is_sound = (
            start.ndim == features.ndim == 1
            and features.shape == self.coefficients.shape == self.scales.shape
            and start[:1].tolist() == [0]
            and start[-1] == len(features)
            and (np.diff(start) >= 0).all()
            and ((features >= 0) & (features < self.n_features)).all()
        )
        if not is_sound:
            raise ValueError("its projections do not suit the features")

    def check(self, schema: Schema) -> None:
        """Raise a ValueError unless these are sound projections of the schema's features."""
        self.check_indices()
        features = self.features
        if self.n_features != len(schema.features):
            raise ValueError("its projections do not suit the features")
        if not (np.isfinite(self.coefficients).all() and np.isfinite(self.scales).all()):
            raise ValueError("a coefficient of a projection is NaN or infinite")
        if (nominal := schema.nominal[features]).any():
            name = schema.names[features[nominal.argmax()]]
            raise ValueError(
                f"the nominal feature {name!r} cannot be projected; give it the coefficient 0, "
                "and the tree can still split on it"
            )

    def only(self, kept: Ints) -> "Projections":
        lengths = np.diff(self.start)[kept]
        start = np.append(0, lengths.cumsum())
        terms = np.repeat(self.start[kept] - start[:-1], lengths) + np.arange(start[-1])
        parts = self.features[terms], self.coefficients[terms], self.scales[terms]
        return Projections.of(start, *parts, self.n_features)

    def appended_to(self, rows: Floats) -> Floats:
        """A block of a table, followed by a column for each projection."""
        if rows.shape[1] != self.n_features:
            raise ValueError(f"these are projections of {self.n_features} features")
        wide = np.empty((len(rows), self.n_features + self.n_projections))
        tile = np.zeros((self.n_features + 1, LANES))
        _project(self.start, self.features, self.coefficients, rows, tile, wide)
        return read_only(wide)

    def shared_out(self, amounts: Floats) -> Floats:
        """An amount for each feature, from one for each feature and each projection.

        A projection's goes to its features in proportion to |coefficient| × scale.
        """
        owner = np.repeat(np.arange(self.n_projections), np.diff(self.start))
        sizes = np.abs(self.coefficients) * self.scales
        totals = np.bincount(owner, sizes, self.n_projections)[owner]
        shares = np.divide(sizes, totals, out=np.zeros(len(sizes)), where=totals > 0)
        passed_on = shares * amounts[self.n_features :][owner]
        return amounts[: self.n_features] + np.bincount(self.features, passed_on, self.n_features)


@kernel(allocates=False)
def _project(
    start: Ints, features: Ints, coefficients: Floats, rows: Floats, tile: Floats, wide: Floats
) -> None:
    """Not a BLAS product, whose rounding depends on how many rows come together.

    `tile[feature, lane]` takes some rows at a time, and has a last row of zeros.
    """
    n_features = rows.shape[1]
    for first in range(0, len(rows), LANES):
        last = min(LANES, len(rows) - first) - 1
        for at in range(LANES):
            row = unsigned(first + min(at, last))
            for feature in range(n_features):
                tile[feature, at] = wide[row, feature] = rows[row, feature]
        for projection in range(len(start) - 1):
            total = load(tile, n_features, LANES)
            for term in range(unsigned(start[projection]), unsigned(start[projection + 1])):
                total = total + load(tile, features[term], LANES) * coefficients[term]
            column = unsigned(n_features + projection)
            for at in range(LANES):  # the spare lanes repeat the last row
                wide[unsigned(first + min(at, last)), column] = lane(total, at)
