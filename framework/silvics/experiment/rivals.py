"""A fair start for classifiers that take only numbers."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.utils import get_tags

from silvics.estimators.base import Classifier

# A column of names or codes would otherwise make a table of rows × rows cells.
_MOST_LEVELS = 1000
_NUMERIC = "biufM"  # NumPy's letters for flags, numbers and dates


def numeric_coder(model: Any, X: pd.DataFrame) -> Any | None:
    """An unfitted transformer that makes X fit for `model`, or None if it can take X as it is.

    Nominal columns are one-hot coded, with missing as one more value. Dates become seconds.
    Missing numbers get the training median, unless the model has its own way with them.
    """
    parts = [model, *(p for p in model.get_params().values() if isinstance(p, BaseEstimator))]
    if any(map(_reads_nominal, parts)):
        return None
    kinds = np.array([dtype.kind for dtype in X.dtypes])
    numeric = np.isin(kinds, list(_NUMERIC))
    takes_gaps = get_tags(model).input_tags.allow_nan or any(
        hasattr(part, "missing_values") for part in parts
    )
    needs_filling = not takes_gaps and X.loc[:, numeric].isna().any(axis=None)
    if numeric.all() and "M" not in kinds and not needs_filling:
        return None
    filler = SimpleImputer(strategy="median", keep_empty_features=True)
    one_hot = OneHotEncoder(
        handle_unknown="ignore", sparse_output=False, max_categories=_MOST_LEVELS
    )
    steps = [
        ("numeric", filler if needs_filling else "passthrough", numeric),
        ("nominal", one_hot, ~numeric),
    ]
    return make_pipeline(FunctionTransformer(_floats_and_words), ColumnTransformer(steps))


def _floats_and_words(X: pd.DataFrame) -> pd.DataFrame:
    def plain(column: pd.Series) -> pd.Series:
        if column.dtype.kind == "M":
            return (column - pd.Timestamp(0, tz=column.dt.tz)).dt.total_seconds()
        if column.dtype.kind in _NUMERIC:
            return column.astype(float)
        return column.astype(str).mask(column.isna(), "")

    return pd.concat([plain(column) for _, column in X.items()], axis=1, ignore_index=True)


def weights_for(model: Any, sample_weight: Any) -> dict[str, Any]:
    """The arguments of `fit` that give `model` the row weights, if there are any."""
    if sample_weight is None:
        return {}
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return {f"{name}__{key}": value for key, value in weights_for(last, sample_weight).items()}
    return {"sample_weight": sample_weight}


def _reads_nominal(part: Any) -> bool:
    if isinstance(part, Classifier | ColumnTransformer):
        return True
    return bool(get_tags(part).input_tags.categorical or hasattr(part, "categorical_features"))
