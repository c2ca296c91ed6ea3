"""Build an estimator from a model spec."""

import functools
import re
from collections.abc import Collection, Mapping
from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.utils import all_estimators

from silvics.estimators.base import Estimator
from silvics.estimators.ensemble import EnsembleClassifier, EnsembleRegressor
from silvics.estimators.forests.quantile import RandomForestQuantileRegressor
from silvics.estimators.tree import TreeClassifier, TreeRegressor
from silvics.registry import (
    Spec,
    available,
    errors_attributed_to,
    installed,
    parse_spec,
    resolve,
    signature_of,
    suggest,
    suggest_entries,
)

_CLASSIFIERS = {"tree": TreeClassifier, "ensemble": EnsembleClassifier}
_REGRESSORS = {
    "tree": TreeRegressor,
    "ensemble": EnsembleRegressor,
    "quantile_forest": RandomForestQuantileRegressor,
}
_UNNAMED_MODEL = re.compile(r"\b(tune|sklearn)\s*\((?!\s*(?:[\w.-]+\s*=|\)))")
_WHAT_MODELS_ARE = (
    "A model is a criterion, tree(...), ensemble(pool=..., selector=...), "
    "sklearn(NAME, ...) or a plugin's model."
)


def parse_model(spec: str) -> Spec:
    """As `parse_spec`. What comes first in `tune(...)` or `sklearn(...)` is the option `model`."""
    return parse_spec(_UNNAMED_MODEL.sub(r"\1(model=", spec))


def build_model(spec: str, *, regression: bool = False, rivals: bool = False) -> Any:
    """The unfitted estimator for a spec, whose names and options are all checked now.

    Only with `rivals` may it be another library's estimator.
    """
    name, options = parse_model(spec)
    if name == "tune":
        raise ValueError("tune(...) can only be a whole model of a comparison.")
    ours = _REGRESSORS if regression else _CLASSIFIERS
    if name == "ensemble" and isinstance(members := options.get("pool"), tuple):
        options["pool"] = [build_model(str(m), regression=regression, rivals=True) for m in members]
    if name == "ensemble" and "tree" in options:
        options["tree"] = build_model(str(options["tree"]), regression=regression)
    options = {option: with_estimators(value, regression) for option, value in options.items()}
    if name in ours:
        estimator = _built(f"{name}(...)", ours[name], options)
    elif name in _REGRESSORS:
        raise ValueError(f"{name} predicts a number, so it needs --regression or regression=True.")
    elif name == "sklearn":
        name = str(options.pop("model", ""))
        estimator = _built(name, _scikit_learn_class(name, regression), options)
    elif name in available("model"):
        estimator = _plugin_model(name, options)
    else:
        _check_criterion(name, spec)
        estimator = ours["tree"](criterion=spec)
    if not rivals and not isinstance(estimator, Estimator):
        raise ValueError(
            f"{name} is not a Silvics model, so it can only be a model of a comparison, "
            "or a member of an ensemble's pool."
        )
    check_parameters(estimator)
    return estimator


def with_estimators(value: Any, regression: bool) -> Any:
    """An option's value, with each `sklearn(...)` and each plugin's `model(...)` in it built."""
    if isinstance(value, tuple):
        return tuple(with_estimators(each, regression) for each in value)
    if isinstance(value, str) and "(" in value:
        name = value.partition("(")[0].strip()
        if name == "sklearn" or name in available("model"):
            return build_model(value, regression=regression, rivals=True)
    return value


def check_parameters(estimator: object) -> None:
    """For one of ours, raise what `fit` would for a parameter that is wrong whatever the data."""
    if isinstance(estimator, Estimator):
        estimator._check_parameters()


def _check_criterion(name: str, spec: str) -> None:
    if name not in available("criterion"):
        entries = [*installed().entries("criterion"), *installed().entries("model")]
        unknown = f"There is no criterion or model named {name!r}. {suggest_entries(name, entries)}"
        raise ValueError("\n".join([unknown, *installed().failures.values(), _WHAT_MODELS_ARE]))
    resolve("criterion", spec)


def _plugin_model(name: str, options: Mapping[str, object]) -> Any:
    entry = installed().find("model", name)
    if name in available("criterion"):
        raise ValueError(
            f"{name!r} is a criterion, and also a model of the plugin {entry.plugin}. "
            f"Rename the model, or write tree(criterion={name}) for the criterion."
        )
    if hasattr(entry.factory, "fit") and not isinstance(entry.factory, type):
        _check_options(name, options, entry.factory.get_params())
        return clone(entry.factory).set_params(**options)
    estimator = _built(name, entry.factory, options) if callable(entry.factory) else entry.factory
    if not hasattr(estimator, "fit"):
        raise TypeError(f"The model {name!r} must be an estimator, but it is {estimator!r}.")
    return estimator


def _built(name: str, factory: Any, options: Mapping[str, object]) -> Any:
    """What a class or a function gives for the options, which must suit its signature."""
    parameters = signature_of(factory).parameters.values()
    named = {p.name: p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    if all(each.kind is not each.VAR_KEYWORD for each in parameters):
        _check_options(name, options, named)
    for option, parameter in named.items():
        if parameter.default is parameter.empty and option not in options:
            raise ValueError(f"{name} needs the option {option}.")
    with errors_attributed_to("model", factory):
        return factory(**options)


def _check_options(owner: str, options: Collection[str], known: Collection[str]) -> None:
    for option in options:
        if option not in known:
            raise ValueError(f"{owner} has no option {option!r}. {suggest(option, known)}")


@functools.cache
def _scikit_learn_class(name: str, regression: bool) -> type[BaseEstimator]:
    """Only scikit-learn's own list is searched, so a spec can never import anything else."""
    kind = "regressor" if regression else "classifier"
    known: dict[str, type[BaseEstimator]] = dict(all_estimators(kind))
    if name not in known:
        raise ValueError(f"scikit-learn has no {kind} {name!r}. {suggest(name, known)}")
    return known[name]
