"""The models of an experiment, from whatever form they were given in."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import attrs
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor

from silvics.estimators.specs import build_model, parse_model, with_estimators
from silvics.estimators.tree import TreeClassifier, TreeRegressor
from silvics.experiment.fingerprints import fingerprint
from silvics.experiment.parts import is_fitted, parts_of
from silvics.experiment.tuning import Search, tune

Models: TypeAlias = Any | Iterable[Any] | Mapping[str, Any]
"""One or more of: a spec, `NAME=SPEC`, a criterion, `tune(...)`, or a scikit-learn estimator."""

_NAMED_SPEC = re.compile(r"\s*([^=(]*[^=(\s])\s*=(.+)", re.DOTALL)


@attrs.frozen(eq=False)
class Learner:
    """A model under its name in the results."""

    name: str
    description: str
    build: Callable[[], BaseEstimator | Search]
    """Gives its unfitted estimator, or its `Search`. A spec is sent to workers as text, since a
    plugin's class cannot be unpickled before the plugin is loaded."""
    digest: str

    @property
    def estimator(self) -> BaseEstimator:
        """A new unfitted estimator, without any tuned options."""
        built = self.build()
        return built.model if isinstance(built, Search) else built


def gather_learners(
    given: Models, regression: bool, metric: object, unseen_by: str | Iterable[str]
) -> list[Learner]:
    """The models, each under a name of its own.

    Those that are tuned go by `metric` unless they name one. Only `unseen_by` may be fitted.
    """
    if isinstance(given, Mapping):
        models = [_learner(each, regression, metric, str(name)) for name, each in given.items()]
    else:
        is_one = isinstance(given, str) or hasattr(given, "fit") or not isinstance(given, Iterable)
        models = [_learner(each, regression, metric) for each in ([given] if is_one else given)]
    if not models:
        raise ValueError("There is no model to compare.")
    for name, count in Counter(model.name for model in models).items():
        if count > 1:
            raise ValueError(
                f"{count} models are called {name!r}. Leave the copies out, or give each a name."
            )
    _refuse_fitted(models, [unseen_by] if isinstance(unseen_by, str) else list(unseen_by))
    return models


def _refuse_fitted(models: list[Learner], unseen_by: list[str]) -> None:
    """No fold can hide its test rows from a model that was fitted on them beforehand."""
    names = [model.name for model in models]
    if unknown := [name for name in unseen_by if name not in names]:
        raise ValueError(f"unseen_by names {unknown[0]!r}, but the models are {names}.")
    for model in models:
        built = model.build()
        parts = parts_of([built.model, built.grid] if isinstance(built, Search) else built)
        if model.name not in unseen_by and any(map(is_fitted, parts)):
            raise ValueError(
                f"The model {model.name!r} is, or holds, a frozen estimator, which would be tested "
                "on rows that it may have been fitted on. Give it unfrozen, and each fold fits it "
                f"anew. If it never saw any of these rows, say so with unseen_by=[{model.name!r}]."
            )


def _learner(given: object, regression: bool, metric: object, name: str | None = None) -> Learner:
    if isinstance(given, str) and name is None and (named := _NAMED_SPEC.fullmatch(given)):
        name, given = named.groups()
    build = functools.partial(_built, given, regression, metric, name)
    if isinstance(model := build(), Search):
        model.check(regression)
    description = _description(given)
    return Learner(name or description, description, build, fingerprint(model, description))


def _built(
    given: object, regression: bool, metric: object, name: str | None
) -> BaseEstimator | Search:
    if isinstance(given, str) and (spec := parse_model(given)).name == "tune":
        options = {key: with_estimators(each, regression) for key, each in spec.options.items()}
        if "model" not in options:
            raise ValueError("tune(...) starts with a model: tune(gini, max_depth=(2, 4, 8)).")
        given = tune(options.pop("model"), **options)
    if isinstance(given, Search):
        model = _estimator(given.model, regression, name)
        return attrs.evolve(given, model=model, metric=given.metric or metric)
    return _estimator(given, regression, name)


def _estimator(given: object, regression: bool, name: str | None) -> BaseEstimator:
    kind, fits_task = ("regressor", is_regressor) if regression else ("classifier", is_classifier)
    if isinstance(given, str):
        given = build_model(given.strip(), regression=regression, rivals=True)
    if hasattr(given, "fit"):
        if isinstance(given, type) or not fits_task(given):
            what = repr(given) if isinstance(given, type) else type(given).__name__
            raise TypeError(f"{what} is not an instance of a scikit-learn {kind}.")
        return clone(given)
    if callable(given) or hasattr(given, "score"):
        return (TreeRegressor if regression else TreeClassifier)(criterion=given)
    which = repr(given) if name is None else f"{name!r}, which is {given!r},"
    raise TypeError(f"The model {which} is not a spec, a criterion or a {kind}.")


def _description(given: object) -> str:
    if isinstance(given, str):
        return " ".join(given.split())
    if isinstance(given, Search):
        grid = ", ".join(f"{name}={_one_line(values)}" for name, values in given.grid.items())
        return f"tune({_description(given.model)}, {grid})"
    return getattr(given, "__name__", None) or _one_line(given)


def _one_line(value: object) -> str:
    """Its repr, without the addresses that would differ in the run that resumes this one."""
    text = re.sub(r"<function (?:\S+\.)?(\S+) at 0x\w+>", r"\1", " ".join(repr(value).split()))
    return re.sub(r" at 0x\w+", "", text).removesuffix("()")
