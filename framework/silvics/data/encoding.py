"""Arrays, frames and sparse matrices become a `Table`."""

import collections
import operator
import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import scipy.sparse

from silvics.arrays import Array, Bools, Floats, as_floats
from silvics.data.columns import encode_column, learn_feature
from silvics.data.extra import as_extra
from silvics.data.given import GivenRows
from silvics.data.labels import as_array, as_weights
from silvics.data.lookups import lookups_of
from silvics.data.schema import Schema, default_names
from silvics.data.series import as_column
from silvics.data.table import Table
from silvics.data.targets import as_targets, encode_targets

_FEW_CELLS, _FEW_ARRAY_ROWS, _FEW_ROWS = 1 << 17, 1024, 64


class Source(NamedTuple):
    """The user's X: a matrix if it is all numbers, else a list of columns."""

    data: Any
    shape: tuple[int, int]
    #: A frame's column labels, as text.
    names: list[str] | None = None
    #: Whether someone chose them: pandas' own 0, 1, 2, ... are no names.
    named: bool = False
    given: Any = None  #: the X that this was made from
    #: `once(key, compute)`, by which several fits or predictions may share the work of encoding.
    once: Callable[[Hashable, Callable[[], Any]], Any] | None = None

    @property
    def is_matrix(self) -> bool:
        return not isinstance(self.data, list)

    def column(self, position: int) -> Any:
        if not self.is_matrix:
            return self.data[position]
        if scipy.sparse.issparse(self.data):
            return self.data[:, [position]].toarray().ravel()
        return self.data[:, position]


def as_source(X: Any) -> Source:
    """Take in any kind of X, without copying a matrix of numbers."""
    if isinstance(X, Source):
        return X
    if (arrow := sys.modules.get("pyarrow")) and isinstance(X, arrow.RecordBatch):
        X = arrow.Table.from_batches([X])  # narwhals knows only the table
    if isinstance(X, pd.DataFrame):
        source = _from_pandas(X)
    elif scipy.sparse.issparse(X) and X.ndim == 2:
        source = _from_sparse(X)
    elif isinstance(X, np.ndarray):  # which narwhals takes long to turn down
        source = _from_array(X)
    elif isinstance(frame := nw.from_native(X, eager_only=True, pass_through=True), nw.DataFrame):
        columns = [as_column(each) for each in frame.iter_columns()]
        source = Source(columns, frame.shape, frame.columns, named=True)
    else:
        source = _from_array(X)
    for size, what in zip(source.shape, ("sample", "feature")):
        if size == 0:
            raise ValueError(
                f"X has 0 {what}(s) (shape={source.shape}) while a minimum of 1 is required."
            )
    if source.names is not None and len(set(source.names)) < len(source.names):
        [(name, _)] = collections.Counter(source.names).most_common(1)
        raise ValueError(f"X has more than one column named {name!r}; rename or drop one")
    return source._replace(given=X)


def _column_names(labels: list[object]) -> tuple[list[str] | None, bool]:
    """A frame's column labels as text, and whether someone chose them."""
    names = list(map(str, labels))
    if any(isinstance(label, str) for label in labels):
        return names, True
    if len(set(labels)) < len(labels):  # as after joining frames side by side: they tell nothing
        return None, False
    return names, names != _numbered(len(labels))


def _from_pandas(frame: pd.DataFrame) -> Source:
    names, named = _column_names(frame.columns.tolist())
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in set(frame.dtypes)):
        return Source(frame.to_numpy(), frame.shape, names, named)
    columns = [as_column(series) for _, series in frame.items()]
    return Source(columns, frame.shape, names, named)


def _numbered(n_columns: int) -> list[str]:
    return list(map(str, range(n_columns)))


def _from_sparse(X: Any) -> Source:
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported: X holds complex numbers")
    matrix = scipy.sparse.csr_matrix(X, dtype=float, copy=True)
    matrix.check_format()
    matrix.sum_duplicates()
    return Source(matrix, matrix.shape)


def _from_array(X: Any) -> Source:
    array = as_array(X)
    if array.ndim == 0 and array.dtype == object:
        raise TypeError(
            "X must be a two-dimensional array, data frame or sparse matrix, held in memory; "
            f"got a {type(X).__name__}"
        )
    if array.ndim != 2:
        raise ValueError(
            f"X must have rows and columns, but this {type(X).__name__} has shape {array.shape}. "
            "Reshape your data: X.reshape(-1, 1) is one feature, X.reshape(1, -1) one row"
        )
    return Source(array if array.dtype.kind in "fiu" else list(array.T), array.shape)


def learn_schema(source: Source, categorical_features: Any = None) -> Schema:
    """Decide each feature's kind. `categorical_features` marks further ones as nominal."""
    if source.once and categorical_features is None:
        schema: Schema = source.once("schema", lambda: learn_schema(source._replace(once=None)))
        return schema
    n_features, own_names = source.shape[1], source.names if source.named else None
    if source.is_matrix and categorical_features is None:
        return Schema.of_numbers(n_features, own_names)
    names = own_names or default_names(n_features)
    nominal = marked_columns(categorical_features, names)
    features = (
        learn_feature(name, source.column(position), nominal[position])
        for position, name in enumerate(names)
    )
    return Schema(tuple(features), named=source.named)


def marked_columns(given: Any, names: list[str]) -> Bools:
    """The mask for a list of names, a list of positions, or a mask."""
    marked = np.zeros(len(names), dtype=bool)
    if given is None:
        return marked
    items: Sequence[Any] = [given] if np.isscalar(given) else list(given)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != len(names):
            raise ValueError(
                f"categorical_features has {len(items)} flags for {len(names)} columns"
            )
        return np.array(items)
    for item in items:
        if item in names:
            marked[names.index(item)] = True
        elif isinstance(item, int | np.integer) and -len(names) <= item < len(names):
            marked[item] = True
        else:
            raise ValueError(f"categorical_features names {item!r}, which is no column of X")
    return marked


def encode_rows(X: Any, schema: Schema, owner: str = "the model") -> Any:
    """The matrix for X under a schema. A frame's columns are matched by name."""
    source = as_source(X)
    if source.once:
        return source.once(schema, lambda: encode_rows(source._replace(once=None), schema, owner))
    positions = _match_columns(source, schema, owner)
    if source.is_matrix and schema.all_numbers:
        return source.data if positions is None else source.data[:, positions]
    matrix = np.empty((source.shape[0], len(schema.features)), order="F")
    for at, feature in enumerate(schema.features):
        column = source.column(at if positions is None else positions[at])
        matrix[:, at] = encode_column(feature, column)
    return matrix


def encode_few_rows(X: Any, schema: Schema, owner: str = "the model") -> Floats | None:
    """As `encode_rows`, in microseconds; or None unless X is a few rows of plain cells."""
    if type(X) is np.ndarray:
        fits = X.shape[1:] == (len(schema.features),) and 0 < X.size <= _FEW_CELLS
        fits = fits and len(X) <= _FEW_ARRAY_ROWS
        return as_floats(X) if fits and X.dtype.kind in "fi" and schema.all_numbers else None
    is_pandas = isinstance(X, pd.DataFrame)
    if not (is_pandas or nw.dependencies.is_polars_dataframe(X)):
        return None
    shape = X.shape  # a frame of numbers mostly gives its matrix at once
    if not 0 < shape[0] <= (1 if schema.all_numbers else _FEW_ROWS) or not shape[1]:
        return None
    labels, positions = X.columns.tolist() if is_pandas else X.columns, None
    if labels != schema.names:
        names, named = _column_names(labels)
        if names is not None and len(set(names)) < len(names):
            return None
        positions = _match_columns(Source(None, shape, names, named), schema, owner)
    try:
        rows = _pandas_rows(X) if is_pandas else X.rows()
        if positions is not None:
            rows = [[row[at] for at in positions] for row in rows]
        lookups = lookups_of(schema)
        return as_floats([list(map(operator.call, lookups, row)) for row in rows])
    except (LookupError, TypeError, ValueError, OverflowError):
        return None


def _pandas_rows(frame: pd.DataFrame) -> list[list[object]]:
    # For one row, `iloc` is three times as quick.
    return [frame.iloc[0].tolist()] if len(frame) == 1 else list(frame.to_numpy(object).tolist())


def _match_columns(source: Source, schema: Schema, owner: str) -> list[int] | None:
    """Where each feature is in the source, or None if they are in place."""
    names = source.names
    if names is not None and schema.named and (source.named or set(names) == set(schema.names)):
        return None if names == schema.names else _find_columns(names, schema, owner)
    if names is not None and source.named and _is_shuffled_numbers(names):
        raise ValueError(
            f"X has the columns {names[:20]}, out of order, and {owner} knows its features by "
            "position. Sort the columns, or if this is their order pass X.to_numpy()"
        )
    if source.shape[1] != len(schema.features):
        raise ValueError(
            f"X has {source.shape[1]} features, but {owner} is expecting "
            f"{len(schema.features)} features as input"
        )
    return None


def _is_shuffled_numbers(names: list[str]) -> bool:
    in_order = _numbered(len(names))
    return names != in_order and set(names) == set(in_order)


def _find_columns(names: list[str], schema: Schema, owner: str) -> list[int]:
    position_of = {name: position for position, name in enumerate(names)}
    if absent := [name for name in schema.names if name not in position_of]:
        raise ValueError(
            f"X lacks columns that {owner} was fitted on: {absent[:10]}. It has {names[:20]}"
        )
    return [position_of[name] for name in schema.names]


def encode_table(
    X: Any,
    schema: Schema,
    classes: Array,
    y: Any = None,
    sample_weight: Any = None,
    extra: Any = None,
) -> Table:
    """The table for rows of known features and classes. Rows that weigh 0 are left out.

    With no classes, y is a number to predict.
    """
    matrix = encode_rows(X, schema)
    n_rows = matrix.shape[0]
    if y is not None:
        y = encode_targets(as_targets(y, n_rows), schema, classes)
    source = GivenRows(X.given if isinstance(X, Source) else X, n_rows)
    table = Table(schema, matrix, classes, y, extra=as_extra(extra, n_rows), source=source)
    return table if sample_weight is None else without_weightless(table, sample_weight)


def without_weightless(table: Table, weights: Any, name: str = "sample_weight") -> Table:
    """The table with these weights, less the rows that weigh 0."""
    table = table.with_weights(as_weights(weights, len(table), name))
    return table if table.weights.all() else table.take(np.flatnonzero(table.weights))
