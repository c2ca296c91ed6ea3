"""Prepare rows and metadata for other libraries' estimators, so that the comparison is fair."""

import functools
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object

from silvics.arrays import Floats
from silvics.data.encoding import as_source, encode_rows, learn_schema
from silvics.data.schema import Schema
from silvics.estimators.base import Estimator
from silvics.estimators.estimator_pool import holds_estimators
from silvics.experiment.datasets import Rows
from silvics.experiment.parts import is_estimator, is_fitted, parts_of
from silvics.registry import signature_of

Coder = Callable[[Rows], Rows]
"""Turns rows into what a model can take."""

# A column of names or codes would otherwise make a table of rows × rows cells.
_MOST_LEVELS = 1000
_MOST_DENSE_CELLS = 2**27  # 1 GiB


def fit_coder(model: BaseEstimator, X: Rows, with_gaps: bool) -> Coder:
    """The coder for `model`, learned from the training rows X.

    `with_gaps` says whether any row that it will get, in training or later, has a missing cell.
    Dates and durations become seconds. Nominal columns are one-hot coded, with missing as one
    more value, and missing numbers get the training median, unless the model has its own way.
    """
    parts = list(filter(is_estimator, parts_of(model)))
    takes_gaps = get_tags(model).input_tags.allow_nan or any(
        hasattr(part, "missing_values") for part in parts
    )
    needs_filling = with_gaps and not takes_gaps
    if sparse.issparse(X):
        if get_tags(model).input_tags.sparse and not needs_filling:
            return as_is
        coder = fit_coder(model, _dense(X), with_gaps)
        return lambda rows: coder(_dense(rows))
    if any(map(_codes_columns_itself, parts)):
        return as_is
    if not needs_filling and all(dtype.kind in "biuf" for dtype in set(X.dtypes)):
        return as_is
    schema = learn_schema(as_source(_without_flags(X)))
    if any(map(_takes_categories, parts)):
        return functools.partial(_numbers_and_categories, schema)
    filler = SimpleImputer(strategy="median", keep_empty_features=True)
    one_hot = OneHotEncoder(
        handle_unknown="ignore", sparse_output=False, max_categories=_MOST_LEVELS
    )
    columns = ColumnTransformer(
        [
            ("numeric", filler if needs_filling else "passthrough", ~schema.nominal),
            ("nominal", one_hot, schema.nominal),
        ]
    )
    columns.fit(_encoded(schema, X))
    return lambda rows: columns.transform(_encoded(schema, rows))


def with_coded_members(pool: Any, X: Rows, with_gaps: bool) -> Any:
    """An ensemble's pool, in which each estimator gets the columns that it would as a rival."""

    def coded(member: BaseEstimator) -> BaseEstimator:
        if is_fitted(member) or fit_coder(member, X, with_gaps) is as_is:
            return member
        return make_pipeline(_Coding(member, with_gaps), member)

    if isinstance(pool, list | tuple):
        return list(map(coded, pool))
    if holds_estimators(pool) and not is_fitted(pool):  # bagging
        return clone(pool).set_params(estimator=coded(pool.estimator))
    return pool


class _Coding(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The coder for `model`, as the first step of a pipeline."""

    def __init__(self, model: BaseEstimator, with_gaps: bool) -> None:
        self.model, self.with_gaps = model, with_gaps

    def fit(self, X: Rows, y: object = None) -> Self:
        self.coder_ = fit_coder(self.model, _as_frame(X), self.with_gaps)
        return self

    def transform(self, X: Rows) -> Rows:
        return self.coder_(_as_frame(X))


def _as_frame(X: Rows) -> Rows:
    """Bagging hands its members an array of objects."""
    return pd.DataFrame(X).infer_objects() if isinstance(X, np.ndarray) else X


def has_gaps(X: Rows) -> bool:
    """Whether a frame or a sparse matrix has a missing cell."""
    return bool(np.isnan(X.data).any() if sparse.issparse(X) else X.isna().any(axis=None))


def as_is(X: Rows) -> Rows:
    return X


def _dense(X: Rows) -> pd.DataFrame:
    if X.shape[0] * X.shape[1] > _MOST_DENSE_CELLS:
        raise ValueError(
            f"it takes no sparse matrix, and {X.shape[0]:,} × {X.shape[1]:,} cells are too many to "
            "make dense. Put a step such as TruncatedSVD in front of it"
        )
    return pd.DataFrame(X.toarray(), copy=False)


def _without_flags(X: pd.DataFrame) -> pd.DataFrame:
    """A boolean is one number, not two one-hot columns."""
    return X.astype({name: float for name, dtype in X.dtypes.items() if dtype.kind == "b"})


def _encoded(schema: Schema, X: pd.DataFrame) -> Floats:
    return np.array(encode_rows(_without_flags(X), schema), dtype=float)


def _numbers_and_categories(schema: Schema, X: pd.DataFrame) -> pd.DataFrame:
    coded = pd.DataFrame(_encoded(schema, X), columns=X.columns)
    for name, feature in zip(X.columns, schema.features):
        if feature.nominal:  # an unseen value is missing
            codes = coded[name].where(coded[name] < len(feature.levels), -1).astype(int)
            coded[name] = pd.Categorical.from_codes(codes, range(len(feature.levels)))
    return coded


def _codes_columns_itself(part: BaseEstimator) -> bool:
    if isinstance(part, Pipeline):  # its earlier steps may need the columns as they are
        return any(map(_takes_categories, parts_of(part.steps[1:])))
    if isinstance(part, Estimator | ColumnTransformer):
        return True
    if hasattr(part, "get_cat_feature_indices"):  # CatBoost codes only the columns that it is told
        return part.get_params().get("cat_features") is not None
    return not _takes_categories(part) and bool(get_tags(part).input_tags.categorical)


def _takes_categories(part: object) -> bool:
    """From scikit-learn 1.10 every tree has `categorical_features`, and None means no."""
    return getattr(part, "categorical_features", None) is not None or bool(
        getattr(part, "enable_categorical", False)
    )


def fit(model: BaseEstimator, X: object, y: object, **metadata: object) -> None:
    """Fit `model` with any `sample_weight`, and with `groups` and `extra` if it asks for them.

    It asks by the parameters of its `fit`, or by scikit-learn's metadata routing.
    """
    offered = {name: value for name, value in metadata.items() if value is not None}
    arguments = _arguments(model, offered)
    requested = _requested(model, "fit", offered)
    is_routed = bool(requested) and requested >= {key.split("__")[-1] for key in arguments}
    with config_context(enable_metadata_routing=is_routed):
        model.fit(X, y, **({name: offered[name] for name in requested} if is_routed else arguments))


def _arguments(
    model: BaseEstimator, offered: dict[str, object], is_last: bool = True
) -> dict[str, object]:
    """The keywords for `model.fit` without metadata routing. Only a last step gets weights."""
    if not offered or not hasattr(model, "fit"):
        return {}
    if isinstance(model, Pipeline):
        return {
            f"{name}__{key}": value
            for name, step in model.steps
            for key, value in _arguments(step, offered, is_last and step is model[-1]).items()
        }
    if hasattr(model, "refit") and hasattr(model, "estimator"):  # a search passes keywords on
        arguments = _arguments(model.estimator, offered, is_last)
        return arguments | {name: offered[name] for name in _requested(model.cv, "split", offered)}
    asked = signature_of(model.fit).parameters.keys() - {"sample_weight"}
    return {
        name: value
        for name, value in offered.items()
        if name in asked or (name == "sample_weight" and is_last)
    }


def _requested(consumer: object, method: str, offered: Collection[str]) -> set[str]:
    if offered:
        with suppress(NotImplementedError):  # some of scikit-learn's estimators have no routing
            return set(get_routing_for_object(consumer).consumes(method, list(offered)))
    return set()


def takes_any_labels(model: BaseEstimator) -> bool:
    """Whether `model` is known to. XGBoost, for one, takes only 0, 1, 2, ... with none left out."""
    packages = {type(p).__module__.partition(".")[0] for p in parts_of(model) if is_estimator(p)}
    return packages <= {"sklearn", "silvics"}
