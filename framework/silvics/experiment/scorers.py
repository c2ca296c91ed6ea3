"""Any metric that a user can name or write, behind one interface."""

import difflib
import functools
import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import attrs
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from silvics.arrays import Array, Floats
from silvics.data.predictions import Predictions
from silvics.errors import ComponentError
from silvics.experiment.metrics import ScoreColumn, standard_for
from silvics.experiment.store import FIT_COLUMNS
from silvics.experiment.training import Tested
from silvics.registry import (
    declared,
    describe,
    installed,
    parse_spec,
    resolve,
    signature_of,
    suggest,
)
from silvics.registry.tasks import check_task

Metrics: TypeAlias = Any | Iterable[Any] | Mapping[str, Any]
"""One or more of: a name, a spec, a `Metric`, a scikit-learn scorer, or a function."""

_NAME_THEM = "Name the metrics: metrics={'mine': ...}."
_LOSS_ENDINGS = ("loss", "error", "deviance")  # as scikit-learn names its own
_ASKS_FOR_SCORES = re.compile("prob|score")  # in the name of a function's second parameter


class Scorer(NamedTuple):
    """A metric that is ready to use."""

    column: ScoreColumn
    score: Callable[[Tested], float]


class MetricExit(ComponentError):
    """A metric called `sys.exit`. Unlike a fold that it cannot score, that fails the model."""


def name_metrics(given: Metrics) -> dict[str, Any]:
    """The metrics, each under the name of its column."""
    if isinstance(given, Mapping):
        pairs = [(str(name), metric) for name, metric in given.items()]
    else:
        many = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        pairs = [(metric_name(metric), metric) for metric in many]
    named: dict[str, Any] = {}
    for name, metric in pairs:
        if name in FIT_COLUMNS or named.setdefault(name, metric) != metric:
            raise ValueError(f"Two columns would be called {name!r}. {_NAME_THEM}")
    return named


def metric_name(metric: Any) -> str:
    if isinstance(metric, str):
        return " ".join(metric.split())
    if made := re.match(r"make_scorer\(([^,)]+)", repr(metric)):
        return f"neg_{made[1]}" if "greater_is_better=False" in repr(metric) else made[1]
    return describe("metric", metric)


def find_scorer(name: str, given: Any, regression: bool) -> Scorer:
    """The scorer for a standard, a plugin's or scikit-learn's metric, or for the user's own."""
    standard, plugged = standard_for(regression), installed().entries("metric")
    if name in standard.columns and given != name:
        raise ValueError(f"Two columns would be called {name!r}. {_NAME_THEM}")
    if not isinstance(given, str) or parse_spec(given).name in {each.name for each in plugged}:
        metric = resolve("metric", given)
        check_task("metric", metric, regression)
        score = functools.partial(_without_exit, name, _scoring(name, metric))
        return Scorer(_column_of(name, metric, regression), score)
    if given in standard.metrics:
        column = standard.columns[given]
        column = column if name == given else attrs.evolve(column, title=name)
        return Scorer(column, lambda tested: standard.metrics[given](tested.predictions))
    if given in standard_for(not regression).columns.keys() - standard.columns.keys():
        task = "regression" if regression else "classification"
        raise ValueError(f"The metric {given!r} is not for {task}.")
    if given not in get_scorer_names():
        near = difflib.get_close_matches(given, get_scorer_names())
        known = suggest(given, [*standard.columns, *(each.name for each in plugged), *near])
        raise ValueError(f"There is no metric {given!r}. {known} Or name a scikit-learn scorer.")
    column = ScoreColumn(name, decimals=None if regression else 3, direction=1)
    return Scorer(column, lambda tested: _by_position(get_scorer(given), tested))


def _column_of(name: str, metric: Any, regression: bool) -> ScoreColumn:
    own_name = describe("metric", metric)
    is_loss = own_name.lower().endswith(_LOSS_ENDINGS) and len(_parameters(metric)) < 3
    direction = 1 if declared(metric, "higher_is_better", not is_loss) else -1
    title = declared(metric, "title", name) if name == own_name else name
    if declared(metric, "percent"):
        return ScoreColumn(f"{title} (%)", scale=100, direction=direction)
    return ScoreColumn(title, decimals=None if regression else 3, direction=direction)


def _parameters(metric: Any) -> list[str]:
    """The names of those that it must be given."""
    parameters = signature_of(getattr(metric, "score", metric)).parameters.values()
    return [
        each.name
        for each in parameters
        if each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD
    ]


def _scoring(name: str, metric: Any) -> Callable[[Tested], float]:
    function = getattr(metric, "score", metric)
    match _parameters(metric):
        case [_]:
            if (needs := declared(metric, "needs")) not in (None, "proba", "scores"):
                raise ValueError(f"The metric {name!r} needs {needs!r}, not 'proba' or 'scores'.")
            return lambda tested: (
                math.nan
                if needs and getattr(tested.predictions, needs) is None
                else function(tested.predictions)
            )
        case [_, second]:
            wants = "predict_proba" if _ASKS_FOR_SCORES.search(second) else "predict"
            scorer = make_scorer(function, response_method=wants)
            return lambda tested: _replayed(scorer, tested, tested.predictions.classes)
        case [_, _, _]:
            return lambda tested: function(tested.estimator, tested.X, tested.y, **_weights(tested))
    raise TypeError(
        f"The metric {name!r} must take (predictions), (y_true, y_pred) or (estimator, X, y)."
    )


def _without_exit(name: str, score: Callable[[Tested], float], tested: Tested) -> float:
    try:
        return score(tested)
    except SystemExit as error:
        raise MetricExit(f"The metric {name!r} raised SystemExit: {error}") from error


def _by_position(scorer: Any, tested: Tested) -> float:
    """Scorers such as `f1` look for the label 1, so the positive class goes by that."""
    labels = np.arange(len(tested.predictions.classes))
    is_reversed = len(labels) == 2 and tested.predictions.positive == 0
    return _replayed(scorer, tested, labels[::-1] if is_reversed else labels)


def _replayed(scorer: Any, tested: Tested, labels: Array) -> float:
    said, weights = tested.predictions, _weights(tested)
    if not len(labels):
        return float(scorer(_Identity(), said.predicted, said.y, **weights))
    try:
        return float(scorer(_Replay(said, labels), None, labels[said.y], **weights))
    except _Lacking:
        return math.nan


def _weights(tested: Tested) -> dict[str, Floats]:
    weights = tested.predictions.weights
    return {} if (weights == 1).all() else {"sample_weight": weights}


class _Lacking(Exception):
    """The model has no probabilities."""


class _Identity(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A regressor whose input is its predictions."""

    def predict(self, predicted: Floats) -> Floats:
        return predicted


class _Replay(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier that repeats its predictions, with these labels for the classes."""

    def __init__(self, predictions: Predictions, labels: Array) -> None:
        self.predictions, self.labels = predictions, labels
        self.classes_ = np.sort(labels)

    def predict(self, X: None) -> Array:
        predicted: Array = self.labels[self.predictions.predicted]
        return predicted

    def predict_proba(self, X: None) -> Floats:
        if self.predictions.proba is None:
            raise _Lacking
        return self.predictions.proba[:, np.argsort(self.labels)]
