"""The encoded table: rows as numbers, with their classes or target, and their weights."""

from typing import Any

import attrs
import numpy as np

from silvics.arrays import Array, Floats, Ints, as_floats, read_only
from silvics.data.extra import Extra
from silvics.data.given import GivenRows
from silvics.data.schema import Schema


def _frozen(array: Array | None) -> Array | None:
    return None if array is None else read_only(np.ascontiguousarray(array))


def _guarded(matrix: Any) -> Any:
    """A dense matrix may be the user's own memory. A sparse one is always a copy."""
    return read_only(matrix) if isinstance(matrix, np.ndarray) else matrix


@attrs.frozen(eq=False, repr=False)
class Table:
    """Rows ready for trees. Missing numbers are NaN; a nominal value is its level's position."""

    schema: Schema
    #: A read-only array of numbers, or a SciPy CSR matrix.
    matrix: Any = attrs.field(converter=_guarded)
    #: The user's labels, sorted. `y` holds positions in this array. Regression has none.
    classes: Array = attrs.field(factory=lambda: np.empty(0))
    _y: Array | None = attrs.field(default=None, converter=_frozen)
    _weights: Array | None = attrs.field(default=None, converter=_frozen)
    #: Other columns, by name, which no tree splits on.
    extra: Extra = attrs.field(factory=Extra)
    #: The same rows as the user gave them; None for rows that were made up.
    source: GivenRows | None = attrs.field(default=None, kw_only=True)

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    def __repr__(self) -> str:
        return f"Table({len(self)} rows, {self.n_features} features, {self.n_classes} classes)"

    @property
    def n_features(self) -> int:
        return len(self.schema.features)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def is_regression(self) -> bool:
        return not len(self.classes)

    @property
    def labelled(self) -> bool:
        """Whether the rows' true classes, or their target, are known."""
        return self._y is not None

    @property
    def y(self) -> Ints:
        """Each row's class code, as int32."""
        if self.is_regression:
            raise ValueError("this is regression, in which rows have no classes")
        return self._truth

    @property
    def target(self) -> Floats:
        """In regression, each row's number to predict."""
        if not self.is_regression:
            raise ValueError("this is classification, in which rows have no numeric target")
        return self._truth

    @property
    def strata(self) -> Array:
        """Each row's class code, or its target: what folds are to be balanced by."""
        return self._truth

    @property
    def _truth(self) -> Array:
        if self._y is None:
            raise ValueError("the true labels of the rows are needed; pass y")
        return self._y

    @property
    def weights(self) -> Floats:
        """Each row's weight."""
        return read_only(np.ones(len(self))) if self._weights is None else self._weights

    @property
    def values(self) -> Floats:
        """All rows, as a dense read-only matrix."""
        return self.block(slice(None))

    def block(self, rows: slice | Ints) -> Floats:
        """Some rows, as the dense, read-only, C-ordered matrix that kernels take."""
        part = self.matrix[rows]
        return as_floats(part if isinstance(part, np.ndarray) else part.toarray())

    @property
    def has_missing(self) -> bool:
        if not isinstance(self.matrix, np.ndarray):
            return bool(np.isnan(self.matrix.data).any())
        return bool(np.isnan(self.matrix).any() or (self.matrix == self.schema.missing_codes).any())

    def columns(self, features: Ints) -> Floats:
        """A dense copy of some features, `[row, feature]`."""
        part = self.matrix[:, features]
        return np.array(part if isinstance(part, np.ndarray) else part.toarray(), float, order="C")

    def cells(self, rows: Ints, features: Ints) -> Floats:
        """The value at each pair of a row and a feature."""
        if len(rows) == 0:
            return np.empty(0)
        return np.asarray(self.matrix[rows, features], dtype=float).ravel()

    def take(self, rows: slice | Ints) -> "Table":
        """The table of some rows."""
        y, weights = (None if each is None else each[rows] for each in (self._y, self._weights))
        matrix, extra = self.matrix[rows], self.extra.take(rows)
        source = None if self.source is None else self.source.take(rows)
        return Table(self.schema, matrix, self.classes, y, weights, extra, source=source)

    def recoded(self, schema: Schema) -> "Table":
        """The same rows, under a schema in which more of the features have an encoding."""
        if schema is self.schema:
            return self
        matrix = np.array(self.values, order="F")
        for at, (old, new) in enumerate(zip(self.schema.features, schema.features)):
            if old.encoding is None and new.encoding is not None:
                matrix[:, at] = new.encoding.apply(matrix[:, at])
        return attrs.evolve(self, schema=schema, matrix=matrix)

    def with_weights(self, weights: Floats) -> "Table":
        return attrs.evolve(self, weights=np.asarray(weights, dtype=float))

    def with_values(self, values: Floats) -> "Table":
        """Other rows of the same features, without labels. Each weighs 1."""
        values = np.asarray(values, dtype=float)
        if values.ndim != 2 or values.shape[1] != self.n_features:
            raise ValueError(f"expected rows of {self.n_features} values, got shape {values.shape}")
        return Table(self.schema, values, self.classes)
