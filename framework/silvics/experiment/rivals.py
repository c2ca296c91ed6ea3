"""A fair start for classifiers that take only numbers."""

from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import get_tags

from silvics.estimators.base import Classifier

# A column of names or codes would otherwise make a table of rows × rows cells.
_MOST_LEVELS = 1000


def numeric_coder(model: Any, X: pd.DataFrame) -> Any | None:
    """An unfitted transformer that makes X fit for `model`, or None if it can take X as it is.

    Nominal columns are one-hot coded, with missing as one more value. Missing numbers get the
    training median, unless the model has its own way with them.
    """
    parts = [model, *(p for p in model.get_params().values() if isinstance(p, BaseEstimator))]
    if any(map(_reads_nominal, parts)):
        return None
    numeric = X.columns.isin(X.select_dtypes("number").columns)
    needs_filling = X.loc[:, numeric].isna().any(axis=None) and not (
        get_tags(model).input_tags.allow_nan or any(hasattr(p, "missing_values") for p in parts)
    )
    if numeric.all() and not needs_filling:
        return None
    filler = SimpleImputer(strategy="median", keep_empty_features=True)
    one_hot = OneHotEncoder(
        handle_unknown="ignore", sparse_output=False, max_categories=_MOST_LEVELS
    )
    return ColumnTransformer(
        [
            ("numeric", filler if needs_filling else "passthrough", numeric),
            ("nominal", one_hot, ~numeric),
        ]
    )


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
