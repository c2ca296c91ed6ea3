"""Data sets that are given as arrays, frames or sparse matrices."""

from collections.abc import Hashable, Mapping
from typing import Any

import attrs
import numpy as np
import pandas as pd
from scipy import sparse

from silvics.arrays import Array
from silvics.data.encoding import as_source
from silvics.data.extra import as_extra
from silvics.data.labels import as_weights
from silvics.data.series import declared_order
from silvics.files import Dataset


def from_arrays(name: str, X: Any, y: Any) -> Dataset:
    """The data set whose columns and labels mean to a model what X and y would."""
    labels = y if isinstance(y, pd.Series) else pd.Series(_one_target(y), name="class")
    if (order := declared_order(y)) is not None:
        labels = pd.Series(pd.Categorical(labels.tolist(), order, ordered=True), name=labels.name)
    if isinstance(X, pd.DataFrame) and X.size and all(map(_is_sparse_in_zeros, set(X.dtypes))):
        X = X.sparse.to_coo()
    if sparse.issparse(X):
        return Dataset(name, as_source(X).data, labels)
    if not isinstance(X, pd.DataFrame | Mapping):
        source = as_source(X)
        X = dict(zip(source.names, source.data)) if source.names else X
    return Dataset(name, pd.DataFrame(X).infer_objects(), labels)


def with_roles(
    dataset: Dataset,
    group: Hashable = None,
    weight: Hashable = None,
    extra: Any = None,
    regression: bool = False,
    **for_files: object,
) -> Dataset:
    """The data set, with the named columns taken out of X. `extra` may also be a frame."""
    if for_files:
        raise ValueError(f"{', '.join(for_files)} only applies to files, not to data in memory.")
    parts: dict[str, Any] = {"regression": dataset.regression or bool(regression)}
    taken = []
    if group is not None:
        parts["groups"] = _column(dataset, "group", group)
        taken.append(group)
    if weight is not None:
        column = _column(dataset, "weight", weight)
        parts["weights"] = pd.Series(as_weights(column, len(column), str(weight)), name=weight)
        taken.append(weight)
    if isinstance(extra, Mapping) or hasattr(extra, "shape"):
        parts["extra"] = pd.DataFrame(dict(as_extra(extra, len(dataset.y))))
    elif extra is not None:
        names = extra if isinstance(extra, list | tuple) else [extra]
        parts["extra"] = pd.DataFrame({name: _column(dataset, "extra", name) for name in names})
        taken += names
    return attrs.evolve(dataset, X=dataset.X.drop(columns=taken) if taken else dataset.X, **parts)


def _one_target(y: Any) -> Array:
    labels = np.asarray(y)
    if labels.ndim == 0 or labels.shape[1:] not in ((), (1,)):
        raise ValueError(
            "A comparison needs one target, with a label for each row, but y is a "
            f"{type(y).__name__} of the shape {np.shape(y)}. Compare several targets one at a time."
        )
    return labels.ravel()


def _column(dataset: Dataset, role: str, name: object) -> pd.Series:
    names = [] if sparse.issparse(dataset.X) else list(dataset.X)
    if not isinstance(name, Hashable) or name not in names:
        raise ValueError(f"{role} must name a column of {dataset.name}: {names[:20]}.")
    return dataset.X[name]


def _is_sparse_in_zeros(dtype: object) -> bool:
    return isinstance(dtype, pd.SparseDtype) and dtype.kind in "iuf" and dtype.fill_value == 0
