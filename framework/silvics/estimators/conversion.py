"""`to_sklearn`: a plain scikit-learn tree or forest in place of a Silvics one."""

import copy
from contextlib import suppress
from typing import Any

from sklearn import ensemble, tree
from sklearn.base import BaseEstimator

from silvics.estimators.base import Estimator
from silvics.estimators.fitted import last_step, model_of, thawed
from silvics.estimators.shrinking.cutting import in_place_of_last
from silvics.estimators.tree import TreeEstimator
from silvics.formats.sklearn_export import Parameters, sklearn_estimator, with_parameters
from silvics.formats.sklearn_import import FORESTS
from silvics.registry import resolve


def to_sklearn(model: Any) -> Any:
    """Convert a fitted model to scikit-learn's own class, which needs no Silvics.

    Parameters
    ----------
    model : estimator
        A fitted Silvics tree or forest, or a Pipeline that ends in one.

    Returns
    -------
    estimator
        A `DecisionTree…`, `RandomForest…` or `ExtraTrees…` with the same nodes and predictions,
        and with each parameter that scikit-learn has too. A Pipeline keeps its other steps.

    Raises
    ------
    ValueError
        If scikit-learn's trees cannot hold the model, as with nominal features. It says why.

    Examples
    --------
    >>> import silvics
    >>> silvics.to_sklearn(silvics.TreeRegressor("poisson").fit([[1], [3]], [2.0, 5.0]))
    DecisionTreeRegressor(criterion='poisson')
    """
    (estimator,) = last_step(model)
    model_of(estimator)  # which refuses what is no fitted tree or forest
    return _converted(in_place_of_last(model, estimator))


def _converted(held: Any) -> Any:
    """A copy in which every Silvics estimator is converted, also one inside a `SelectFromModel`."""
    if isinstance(held, Estimator):
        return _plain(held)
    if type(held) in (list, tuple):
        return type(held)(map(_converted, held))
    if not isinstance(held, BaseEstimator) or isinstance(held, FORESTS):
        return copy.deepcopy(held)
    own = copy.copy(held)
    vars(own).update({name: _converted(value) for name, value in vars(held).items()})
    return own


def _plain(estimator: Estimator) -> Any:
    kind, parameters = _counterpart(estimator), _parameters(estimator)
    if not hasattr(estimator, "model_"):  # the template of a step
        return with_parameters(kind(), parameters)
    try:
        plain = sklearn_estimator(estimator.model_, parameters, kind)
    except ValueError as reason:
        name = type(estimator).__name__
        raise ValueError(f"scikit-learn's trees cannot hold this {name}. {reason}") from None
    for name in vars(estimator):
        if name.startswith("oob_") and name.endswith("_"):
            setattr(plain, name, copy.copy(getattr(estimator, name)))
    return plain


def _counterpart(estimator: Estimator) -> Any:
    task = "Regressor" if estimator._regression else "Classifier"
    if isinstance(estimator, TreeEstimator):
        return getattr(tree, f"DecisionTree{task}")
    own = (kind for kind in FORESTS if isinstance(estimator, kind))
    return next(own, getattr(ensemble, f"RandomForest{task}"))


def _parameters(estimator: Any) -> Parameters:
    """The estimator's own. An ensemble adds those of its tree and its pool, where it knows them."""
    own = estimator.get_params(deep=False)
    if "pool" not in own:
        return dict(own)
    if hasattr(pool := thawed(own["pool"]), "get_params"):
        return {**_parameters(pool), "n_jobs": own["n_jobs"]}
    given = estimator._template().get_params(deep=False) | own
    with suppress(ValueError, TypeError):  # a loaded model's pool may be unknown here
        pool = resolve("pool", pool)
        for name in ("max_features", "bootstrap", "max_samples"):
            if given.get(name) is None and hasattr(pool, name):
                given[name] = getattr(pool, name)
        if getattr(pool, "balanced", False):
            given["class_weight"] = "balanced_subsample"
    if given["max_features"] == "auto":  # which is scikit-learn's default
        del given["max_features"]
    return dict(given)
