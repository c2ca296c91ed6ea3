"""Any metric that a user can name or write, behind one interface."""

import difflib
import math
import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import attrs
import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from silvics.arrays import Floats
from silvics.errors import ComponentError
from silvics.estimators.replay import SklearnScorer, replay, weight_arguments
from silvics.experiment.metrics import ROW_MEANS, ScoreColumn, roc_auc, standard_for
from silvics.experiment.outputs import Tested
from silvics.experiment.store import FIT_COLUMNS
from silvics.registry import (
    available,
    check_task,
    declared,
    describe,
    parse_spec,
    resolve,
    signature_of,
    suggest,
)

Metrics: TypeAlias = Any | Iterable[Any] | Mapping[str, Any]
"""One or more of: a name, a spec, a `Metric`, a scikit-learn scorer, or a function."""

_NAME_THEM = "Name the metrics: metrics={'mine': ...}."
_LOSS_ENDINGS = ("loss", "error", "deviance")  # as scikit-learn names its own
#: scikit-learn's scorers whose value depends on which of two classes is the positive one.
_ASYMMETRIC = re.compile("f1|precision|recall|jaccard|.*likelihood_ratio")
#: What a `function(y_true, ...)` gets, by a word in the name of its second parameter.
_METHODS = {
    "prob": "predict_proba",
    "decision": "decision_function",
    "score": ("predict_proba", "decision_function"),
}
#: Before scikit-learn 1.9 these call their probabilities `y_pred`.
_OF_PROBABILITIES = ("log_loss", "d2_log_loss_score")


class MetricExit(ComponentError):
    """A metric called `sys.exit`. Unlike a fold that it cannot score, that fails the model."""


class Scorer(NamedTuple):
    """A metric that is ready to use."""

    name: str
    column: ScoreColumn
    function: Callable[[Tested], float]
    #: Whether folds that are too small are scored together. A mean over rows has no need of it,
    #: and a function of the fitted model cannot be.
    pools: bool = True
    positive: object = None  #: the label that its spec names

    def score(self, tested: Tested) -> float:
        if not tested.predictions.weights.any():
            return math.nan
        try:
            return float(self.function(tested))
        except SystemExit as error:
            raise MetricExit(f"The metric {self.name!r} raised SystemExit: {error}") from error


def scores_of(scorers: Iterable[Scorer], tested: Tested, dataset: str) -> dict[str, float | None]:
    """Each score, or None where it is undefined. A metric that raises warns, and is left out."""
    scores: dict[str, float | None] = {}
    for scorer in scorers:
        try:
            score = scorer.score(tested)
        except MetricExit:
            raise
        except Exception as error:
            reason = f"The metric {scorer.name!r} failed on {dataset}: {reason_of(error)}"
            warnings.warn(reason, stacklevel=1)
        else:
            scores[scorer.name] = None if math.isnan(score) else score
    return scores


def reason_of(error: BaseException) -> str:
    return str(error) if isinstance(error, ComponentError) else f"{type(error).__name__}: {error}"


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


def metric_name(metric: object) -> str:
    if isinstance(metric, str):
        return " ".join(metric.split())
    if made := re.match(r"make_scorer\(([^,)]+)", repr(metric)):
        return f"neg_{made[1]}" if "greater_is_better=False" in repr(metric) else made[1]
    return describe("metric", metric)


def find_scorer(name: str, given: object, regression: bool) -> Scorer:
    """The scorer for a standard, a plugin's or scikit-learn's metric, or for the user's own."""
    standard = standard_for(regression)
    if name in standard.columns and given != name:
        raise ValueError(f"Two columns would be called {name!r}. {_NAME_THEM}")
    if not isinstance(given, str) or parse_spec(given).name in available("metric"):
        return _of_component(name, resolve("metric", given), regression)
    if given in standard.metrics:
        column, function = standard.columns[given], standard.metrics[given]
        column = column if name == given else attrs.evolve(column, title=name)
        return Scorer(name, column, lambda t: function(t.predictions), given not in ROW_MEANS)
    if given in standard_for(not regression).columns.keys() - standard.columns.keys():
        task = "regression" if regression else "classification"
        raise ValueError(f"The metric {given!r} is not for {task}.")
    return _of_scorer_name(name, given, regression)


def position_of(positive: object, labels: list[object]) -> int:
    """Where the label is. In a spec, 1 and true also stand for the texts "1" and "True"."""
    if positive in labels:
        return labels.index(positive)
    for position, label in enumerate(labels):
        if str(label).casefold() == str(positive).casefold():
            return position
    raise ValueError(f"positive is {positive!r}, but the classes are {labels[:20]}.")


def _of_scorer_name(name: str, spec: str, regression: bool) -> Scorer:
    head, options = parse_spec(spec)
    if head not in get_scorer_names():
        near = difflib.get_close_matches(head, get_scorer_names())
        known = suggest(head, [*standard_for(regression).columns, *available("metric"), *near])
        raise ValueError(f"There is no metric {head!r}. {known} Or name a scikit-learn scorer.")
    scorer, positive = get_scorer(head), options.pop("positive", None)
    if options:
        raise ValueError(f"The metric {head!r} has no option {min(options)!r}, only positive.")

    def score(tested: Tested) -> float:
        labels = tested.predictions.classes.tolist()
        if positive is not None:
            tested = _against_rest(tested, position_of(positive, labels))
        elif len(labels) == 2:
            tested = _against_rest(tested, tested.predictions.positive)
        if head in ("roc_auc", "roc_auc_ovr"):  # ours pairs pooled rows within their folds
            return roc_auc(tested.predictions)
        return replay(scorer, tested.predictions, tested.margins)

    uses_positive = positive is None and bool(_ASYMMETRIC.fullmatch(head))
    column = ScoreColumn(name, 1, None if regression else 3, 1, uses_positive=uses_positive)
    return Scorer(name, column, score, positive=positive)


def _against_rest(tested: Tested, position: int) -> Tested:
    """The predictions with that class as the label 1, which scorers look for, and the rest as 0."""

    def two_columns(columns: Floats | None, merge: np.ufunc) -> Floats | None:
        if columns is None:
            return None
        rest = merge.reduce(np.delete(columns, position, axis=1), axis=1)
        return np.column_stack([rest, columns[:, position]])

    scores = tested.predictions.scores
    predictions = attrs.evolve(
        tested.predictions,
        y=(tested.predictions.y == position).astype(int),
        predicted=(tested.predictions.predicted == position).astype(int),
        classes=np.arange(2),
        proba=two_columns(tested.predictions.proba, np.add),
        scores=None if scores is None else np.outer(scores[:, position], [-1, 1]),
    )
    return Tested(predictions, two_columns(tested.margins, np.maximum))


def _of_component(name: str, metric: Any, regression: bool) -> Scorer:
    check_task("metric", metric, regression)
    function, own_name = getattr(metric, "score", metric), describe("metric", metric)
    if (needs := declared(metric, "needs")) not in (None, "proba", "scores"):
        raise ValueError(f"The metric {name!r} needs {needs!r}, not 'proba' or 'scores'.")
    parameters = _data_parameters(function)
    is_loss = own_name.lower().endswith(_LOSS_ENDINGS) and len(parameters) < 3
    direction = 1 if declared(metric, "higher_is_better", not is_loss) else -1
    title = declared(metric, "title", name) if name == own_name else name
    column = ScoreColumn(title, decimals=None if regression else 3, direction=direction)
    if declared(metric, "percent"):
        column = ScoreColumn(f"{title} (%)", scale=100, direction=direction)

    def of_predictions(tested: Tested) -> float:
        lacks = needs and getattr(tested.predictions, needs) is None
        return math.nan if lacks else float(function(tested.predictions))

    def of_model(tested: Tested) -> float:
        return float(function(*tested.arguments, **weight_arguments(tested.predictions.weights)))

    if len(parameters) == 1:
        uses_positive = declared(metric, "positive") is None
        return Scorer(name, attrs.evolve(column, uses_positive=uses_positive), of_predictions)
    if len(parameters) == 2:
        wanted = needs or ("proba" if own_name in _OF_PROBABILITIES else parameters[1])
        methods = [method for word, method in _METHODS.items() if word in wanted and not regression]
        function = make_scorer(function, response_method=methods[0] if methods else "predict")
    elif len(parameters) != 3:
        raise TypeError(
            f"The metric {name!r} must take (predictions), (y_true, y_pred) or (estimator, X, y)."
        )
    if isinstance(function, SklearnScorer):
        return Scorer(name, column, lambda t: replay(function, t.predictions, t.margins))
    return Scorer(name, column, of_model, pools=False)


def _data_parameters(function: Callable[..., float]) -> list[str]:
    """The names of the parameters that are no options."""
    parameters = signature_of(function).parameters.values()
    positional = [each for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    required = [each.name for each in positional if each.default is each.empty]
    # What follows `y_true` has a default while scikit-learn renames it.
    return [each.name for each in positional[:2]] if required == ["y_true"] else required
