"""The user's y, of one column or several, and the output columns that stand for it."""

from typing import NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import ArrayLike

from silvics.arrays import Array
from silvics.data.labels import (
    as_array,
    as_labels,
    as_target,
    encode_labels,
    find_classes,
    in_declared_order,
)
from silvics.data.schema import Schema


class Targets(NamedTuple):
    """A flat array for each column of y."""

    columns: list[Array]


def as_targets(y: ArrayLike | Targets, n_rows: int) -> Targets:
    if isinstance(y, Targets):
        return y
    if scipy.sparse.issparse(y):
        raise ValueError("A sparse multilabel-indicator for y is not supported; pass y.toarray()")
    columns: list[ArrayLike] = []
    # The columns of a frame keep their own types.
    if isinstance(y, pd.DataFrame):
        columns = [column for _, column in y.items()]
    elif isinstance(frame := nw.from_native(y, eager_only=True, pass_through=True), nw.DataFrame):
        columns = [column.to_numpy() for column in frame.iter_columns()]
    elif y is not None:
        y = array = as_array(y)
        columns = list(array.T) if array.ndim == 2 else []
    return Targets([as_labels(each, n_rows) for each in (columns if len(columns) > 1 else [y])])


def learn_classes(y: ArrayLike, parts: list[Targets]) -> tuple[Array, tuple[int, ...]]:
    """The classes that occur in some parts of the rows, and how many each target has."""
    for part in parts:
        _check_width(part, len(parts[0].columns))
    found = [find_classes(*columns) for columns in zip(*(part.columns for part in parts))]
    widths = tuple(map(len, found))
    if len(found) == 1:
        return in_declared_order(found[0], y), widths
    is_mixed = len({each.dtype.kind in "biuf" for each in found}) > 1  # numbers must stay numbers
    return np.concatenate(found, dtype=object if is_mixed else None), widths


def encode_targets(targets: Targets, schema: Schema, classes: Array) -> Array:
    """Numbers, or with classes each label's position in them: `[row]`, or `[row, target]`."""
    _check_width(targets, schema.n_targets)
    if len(classes):
        parts = zip(targets.columns, schema.by_target(classes), schema.target_starts.tolist())
        encoded: list[Array] = [encode_labels(labels, own) + start for labels, own, start in parts]
    else:
        encoded = list(map(as_target, targets.columns))
    return np.column_stack(encoded) if schema.target_widths else encoded[0]


def _check_width(targets: Targets, n_targets: int) -> None:
    if len(targets.columns) != n_targets:
        raise ValueError(
            f"y has {len(targets.columns)} column(s), but the model has {n_targets} target(s)"
        )
