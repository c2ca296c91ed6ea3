"""Any fitted classifier or regressor, as a model of one member that can only be asked."""

import warnings
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd

from silvics.arrays import Array
from silvics.data.decoding import rows_like, template_of
from silvics.data.encoding import as_source, learn_schema
from silvics.data.schema import Schema
from silvics.ensemble.members import Member, WholeModel
from silvics.ensemble.model import Model
from silvics.ensemble.pool import Pool
from silvics.estimators.fitted import constraints_of, parameters_of, thawed

_ROWS_TO_COMPARE, _MOST_DISAGREEMENT = 500, 0.01


def has_plain_trees(model: Model) -> bool:
    """Whether every member is a tree that splits on the features themselves."""
    return model.pool.all_trees and not model.pool.has_projections


def as_one_member(model: Model) -> Model:
    """One of our own models, whose members are not to be chosen among."""
    member = Member(WholeModel(model, model.classes), len(model.classes))
    return attrs.evolve(model, pool=Pool([member]), dynamic=None)


def model_of_any(estimator: Any, X: Any) -> Model:
    """The estimator as a model of the columns of X."""
    estimator = thawed(estimator)
    if not hasattr(estimator, "predict") or not hasattr(estimator, "fit"):
        raise TypeError(
            "shrink takes a fitted classifier or regressor with scikit-learn's fit and predict, "
            f"which a {type(estimator).__name__} lacks"
        )
    classes = getattr(estimator, "classes_", None)
    classes = np.asarray(() if classes is None else classes)
    model = Model(_schema(estimator, X), classes, Pool([]))
    table = model.table_of(X, type(estimator).__name__)
    template = template_of(table)
    some = rows_like(table.take(slice(None, None, len(table) // _ROWS_TO_COMPARE + 1)), template)
    predicted = np.asarray(estimator.predict(some))
    if predicted.size != len(predicted):
        name = type(estimator).__name__
        raise ValueError(f"This {name} predicts {predicted[0].size} targets; shrink takes one")
    if len(classes) and hasattr(estimator, "predict_proba"):
        likeliest = classes[np.argmax(estimator.predict_proba(some), axis=1)]
        if np.mean(likeliest != predicted.ravel()) > _MOST_DISAGREEMENT:
            estimator = _Decisions(estimator.predict, classes)
    member = Member(WholeModel(estimator, classes, template=template), len(classes))
    return attrs.evolve(model, pool=Pool([member]))


class _Decisions(NamedTuple):
    """A classifier whose decision is not its likeliest class, as under a tuned threshold."""

    predict: Any
    classes_: Array


def _schema(estimator: Any, X: Any) -> Schema:
    """Text stays text, even if it looks like numbers, since the estimator was fitted on text."""
    if not isinstance(X, pd.DataFrame):
        return learn_schema(as_source(X))
    if set(names := list(getattr(estimator, "feature_names_in_", X.columns))) <= set(X.columns):
        X = X[names]
    is_text = [pd.api.types.infer_dtype(column) == "string" for _, column in X.items()]
    return learn_schema(as_source(X), is_text if any(is_text) else None)


def is_tabular(X: Any, estimator: Any) -> bool:
    """Whether trees can split on all that the estimator reads in X, as they cannot on documents."""
    if any(hasattr(part, "build_analyzer") for part in parameters_of(estimator).values()):
        return False  # a vectoriser of text, perhaps for one column among others
    return len(X.shape if hasattr(X, "shape") else np.shape(X[:1])) == 2


def warn_of_constraints(estimator: Any) -> None:
    """New trees follow a monotonic model closely, but nothing makes them monotonic."""
    estimator = thawed(estimator)
    if given := constraints_of(estimator):
        message = f"The new trees need not keep to the {given[0]} of the {type(estimator).__name__}"
        warnings.warn(message, stacklevel=4)
