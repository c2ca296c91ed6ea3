"""Arrays, frames and sparse matrices become a `Table`."""

import collections
from collections.abc import Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import scipy.sparse

from silvics.arrays import Array, Bools
from silvics.data.columns import encode_column, learn_feature
from silvics.data.labels import as_labels, as_weights, encode_labels
from silvics.data.schema import Schema, default_names
from silvics.data.table import Table


class Source(NamedTuple):
    """The user's X: a matrix if it is all numbers, else a list of columns."""

    data: Any
    shape: tuple[int, int]
    names: list[str] | None = None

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
    if isinstance(X, pd.DataFrame):
        source = _from_pandas(X)
    elif scipy.sparse.issparse(X) and X.ndim == 2:
        source = _from_sparse(X)
    elif isinstance(frame := nw.from_native(X, eager_only=True, pass_through=True), nw.DataFrame):
        source = Source(
            [_from_series(each) for each in frame.iter_columns()], frame.shape, frame.columns
        )
    else:
        source = _from_array(X)
    for size, what in zip(source.shape, ("sample", "feature")):
        if size == 0:
            raise ValueError(
                f"X has 0 {what}(s) (shape={source.shape}) while a minimum of 1 is required."
            )
    if source.names and len(set(source.names)) < len(source.names):
        [(name, _)] = collections.Counter(source.names).most_common(1)
        raise ValueError(f"X has more than one column named {name!r}; rename or drop one")
    return source


def _from_pandas(frame: pd.DataFrame) -> Source:
    names = frame.columns.tolist()
    names = list(map(str, names)) if any(isinstance(name, str) for name in names) else None
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in set(frame.dtypes)):
        return Source(frame.to_numpy(), frame.shape, names)
    columns = [
        series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array
        for _, series in frame.items()
    ]
    return Source(columns, frame.shape, names)


def _from_series(series: Any) -> Any:
    if series.dtype.is_numeric() or series.dtype.is_temporal():
        return series.to_numpy()
    values = np.fromiter(series.to_list(), dtype=object, count=len(series))
    return pd.Categorical(values) if series.dtype in (nw.String, nw.Boolean) else values


def _from_sparse(X: Any) -> Source:
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported: X holds complex numbers")
    matrix = scipy.sparse.csr_matrix(X, dtype=float, copy=True)
    matrix.check_format()
    matrix.sum_duplicates()
    return Source(matrix, matrix.shape)


def _from_array(X: Any) -> Source:
    if isinstance(X, np.ma.MaskedArray):
        X = np.where(np.ma.getmaskarray(X), None, X.data)
    array = np.asarray(X)
    if array.dtype.kind in "US" and isinstance(X, list | tuple):
        array = np.asarray(X, dtype=object)  # or NumPy turns the numbers among words into words
    if array.ndim != 2:
        raise ValueError(
            f"X must have rows and columns, but this {type(X).__name__} has shape {array.shape}. "
            "Reshape your data: X.reshape(-1, 1) is one feature, X.reshape(1, -1) one row"
        )
    return Source(array if array.dtype.kind in "fiu" else list(array.T), array.shape)


def learn_schema(source: Source, categorical_features: Any = None) -> Schema:
    """Decide each feature's kind. `categorical_features` marks further ones as nominal."""
    n_features = source.shape[1]
    if source.is_matrix and categorical_features is None:
        return Schema.of_numbers(n_features, source.names)
    names = source.names or default_names(n_features)
    nominal = _marked(categorical_features, names)
    features = (
        learn_feature(name, source.column(position), nominal[position])
        for position, name in enumerate(names)
    )
    return Schema(tuple(features), named=source.names is not None)


def _marked(given: Any, names: list[str]) -> Bools:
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
    positions = _match_columns(source, schema, owner)
    if source.is_matrix and schema.all_numbers:
        return source.data if positions is None else source.data[:, positions]
    matrix = np.empty((source.shape[0], len(schema.features)), order="F")
    for at, feature in enumerate(schema.features):
        column = source.column(at if positions is None else positions[at])
        matrix[:, at] = encode_column(feature, column)
    return matrix


def _match_columns(source: Source, schema: Schema, owner: str) -> list[int] | None:
    """Where each feature is in the source, or None if they are in place."""
    if schema.named and source.names is not None and source.names != schema.names:
        position_of = {name: position for position, name in enumerate(source.names)}
        if absent := [name for name in schema.names if name not in position_of]:
            raise ValueError(
                f"X lacks columns that {owner} was fitted on: {absent[:10]}. "
                f"It has {source.names[:20]}"
            )
        return [position_of[name] for name in schema.names]
    if source.shape[1] != len(schema.features):
        raise ValueError(
            f"X has {source.shape[1]} features, but {owner} is expecting "
            f"{len(schema.features)} features as input"
        )
    return None


def encode_table(
    X: Any, schema: Schema, classes: Array, y: Any = None, sample_weight: Any = None
) -> Table:
    """The table for rows of known features and classes. Rows that weigh 0 are left out."""
    matrix = encode_rows(X, schema)
    n_rows = matrix.shape[0]
    codes = None if y is None else encode_labels(as_labels(y, n_rows), classes)
    if sample_weight is None:
        return Table(schema, matrix, classes, codes)
    return without_weightless(Table(schema, matrix, classes, codes), sample_weight)


def without_weightless(table: Table, weights: Any) -> Table:
    """The table with these weights, less the rows that weigh 0."""
    table = table.with_weights(as_weights(weights, len(table)))
    return table if table.weights.all() else table.take(np.flatnonzero(table.weights))
