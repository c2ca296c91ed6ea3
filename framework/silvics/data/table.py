"""The encoded table: rows as numbers, with their classes or target, and their weights."""

import attrs
import numpy as np
from attrs.converters import optional
from numpy.typing import ArrayLike

from silvics.arrays import Array, Floats, Ints, Matrix, as_floats, read_only
from silvics.data.copies import find_originals
from silvics.data.extra import Extra, as_extra
from silvics.data.given import GivenRows
from silvics.data.schema import Schema
from silvics.data.validity import as_matrix, check_matrix, checked_targets, checked_weights


def _frozen(given: ArrayLike) -> Array:
    return read_only(np.ascontiguousarray(given))


@attrs.frozen(eq=False, repr=False)
class Table:
    """Rows that are ready for trees, with their labels and weights. It is read-only.

    Plugins are handed tables. One that you build is checked, and a fault is a ValueError.

    Parameters
    ----------
    schema : Schema
        What the columns mean.
    matrix : array or sparse matrix `[row, feature]`
        A missing number is NaN, and a nominal value is its level's position.
    classes : array, optional
        The labels, in the order of their codes. Regression has none.
    y : array `[row]`, optional
        Each row's position in `classes`, or its number. With several targets, `[row, target]`.
    weights : array `[row]`, optional
        Finite, and none negative. By default each row weighs 1.
    extra : mapping from names to arrays `[row]`, optional
        Further columns, which no tree splits on.
    source : optional
        The same rows as the user gave them. Rows that were made up have none.
    trusted : bool, default=False
        For Silvics' own use: it skips the checks on parts that were checked before.

    Examples
    --------
    >>> from silvics import Schema, Table
    >>> table = Table(Schema.of_numbers(1), [[1.5], [2.5], [4.0]], ["no", "yes"], [0, 0, 1])
    >>> table.take([0, 2])
    Table(2 rows, 1 features, 2 classes)
    """

    schema: Schema = attrs.field(validator=attrs.validators.instance_of(Schema))
    matrix: Matrix = attrs.field(converter=as_matrix)
    classes: Array = attrs.field(factory=lambda: np.empty(0), converter=np.asarray)
    _y: Array | None = attrs.field(default=None, converter=optional(_frozen))
    _weights: Array | None = attrs.field(default=None, converter=optional(_frozen))
    extra: Extra = attrs.field(factory=Extra)
    source: GivenRows | None = attrs.field(default=None, kw_only=True)
    #: Spares the checks, for parts that the framework has made. No copy inherits it.
    _trusted: bool = attrs.field(default=False, kw_only=True)

    def __attrs_post_init__(self) -> None:
        checked: dict[str, object] = {"_trusted": False}
        if not self._trusted:
            check_matrix(self.matrix, self.schema)
            if self._y is not None:
                checked["_y"] = checked_targets(self._y, self.schema, self.n_classes, len(self))
            if self._weights is not None:
                checked["_weights"] = checked_weights(self._weights, len(self))
            if not isinstance(self.extra, Extra):
                checked["extra"] = as_extra(self.extra, len(self))
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    def __repr__(self) -> str:
        return f"Table({len(self)} rows, {self.n_features} features, {self.n_classes} classes)"

    @property
    def n_features(self) -> int:
        """The number of columns."""
        return len(self.schema.features)

    @property
    def n_classes(self) -> int:
        """The number of classes, some of which may have no rows; 0 in regression."""
        return len(self.classes)

    @property
    def n_targets(self) -> int:
        """The number of columns of the user's y."""
        return self.schema.n_targets

    @property
    def n_outputs(self) -> int:
        """The columns of a prediction: one for each class, or for each numeric target."""
        return self.n_classes or self.n_targets

    @property
    def is_regression(self) -> bool:
        """Whether rows have numbers to predict, and no classes."""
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
        return self._only_target

    @property
    def target(self) -> Floats:
        """In regression, each row's number to predict."""
        if not self.is_regression:
            raise ValueError("this is classification, in which rows have no numeric target")
        return self._only_target

    @property
    def targets(self) -> Array:
        """`[row, target]`: positions in `classes`, or numbers. This also serves one target."""
        if self._y is None:
            raise ValueError("the true labels of the rows are needed; pass y")
        return self._y.reshape(len(self), self.n_targets)

    @property
    def strata(self) -> Array:
        """Each row's class code or number, of the first target: what folds are balanced by."""
        return self.targets[:, 0]

    @property
    def _only_target(self) -> Array:
        if self.n_targets > 1:
            raise ValueError(f"this takes one target, but the rows have {self.n_targets} targets")
        return self.targets[:, 0]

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
        """Whether any cell is missing."""
        return len(self.incomplete_rows()) > 0

    def incomplete_rows(self) -> Ints:
        """The rows that have a missing cell."""
        matrix, codes = self.matrix, self.schema.missing_codes
        if isinstance(matrix, np.ndarray):
            return np.flatnonzero((np.isnan(matrix) | (matrix == codes)).any(axis=1))
        cells = np.flatnonzero(np.isnan(matrix.data) | (matrix.data == codes[matrix.indices]))
        return np.unique(np.searchsorted(matrix.indptr, cells, side="right") - 1)

    def columns(self, features: Ints) -> Floats:
        """A dense copy of some features, `[row, feature]`."""
        part = self.matrix[:, features]
        return np.array(part if isinstance(part, np.ndarray) else part.toarray(), float, order="C")

    def cells(self, rows: Ints, features: Ints) -> Floats:
        """The value at each pair of a row and a feature."""
        if len(rows) == 0:
            return np.empty(0)
        return np.asarray(self.matrix[rows, features], dtype=float).ravel()

    def originals(self) -> Ints:
        """For each row, the first row that it is a copy of, or itself. Keep copies in one fold."""
        return find_originals(self.matrix, self.targets)

    def take(self, rows: slice | Ints) -> "Table":
        """The table of some rows."""
        y, weights = (None if each is None else each[rows] for each in (self._y, self._weights))
        matrix, extra = self.matrix[rows], self.extra.take(rows)
        source = None if self.source is None else self.source.take(rows)
        return Table(
            self.schema, matrix, self.classes, y, weights, extra, source=source, trusted=True
        )

    def recoded(self, schema: Schema) -> "Table":
        """The same rows, under a schema in which more of the features have an encoding."""
        if schema is self.schema:
            return self
        matrix = self.matrix
        for at, (old, new) in enumerate(zip(self.schema.features, schema.features)):
            if old.encoding is None and new.encoding is not None:
                matrix = np.array(self.values, order="F") if matrix is self.matrix else matrix
                matrix[:, at] = new.encoding.apply(matrix[:, at])
        return attrs.evolve(self, schema=schema, matrix=matrix)

    def with_weights(self, weights: Floats) -> "Table":
        """The same rows with other weights."""
        return attrs.evolve(self, weights=checked_weights(weights, len(self)), trusted=True)

    def with_values(self, values: Floats) -> "Table":
        """Other rows of the same features, without labels. Each weighs 1."""
        return Table(self.schema, np.asarray(values, dtype=float), self.classes)


def check_table(given: object) -> None:
    """Refuse an X where its table is needed."""
    if not isinstance(given, Table):
        raise TypeError(
            f"The rows must be a silvics.Table, not a {type(given).__name__}. A plugin is handed "
            "one; for rows of your own, silvics.evidence(model, X, y).table gives it"
        )
