"""The laws of a metric."""

import functools
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from silvics.arrays import as_shares, read_only
from silvics.data.predictions import Predictions
from silvics.registry import declared, errors_attributed_to, signature_of
from silvics.testing.assertions import at_most, close, require
from silvics.testing.laws import Case, Finding, Law, basic_laws


def laws(metric: Any, regression: bool) -> Iterator[Law | Finding]:
    parameters = signature_of(getattr(metric, "score", metric)).parameters.values()
    if sum(each.default is each.empty for each in parameters) != 1:
        yield Finding("note", "only a metric that takes `predictions` can be checked")
        return
    cases = _cases(regression)
    yield from basic_laws("returns a number", _answer, cases)
    yield Law("ignores the order of the rows", _ignores_order, cases)
    yield Law("counts a row of weight 2 as that row twice", _follows_weights, cases)
    yield Law("as `higher_is_better` says, no model beats a perfect one", _prefers_truth, cases)


@functools.cache
@st.composite
def _cases(draw: st.DrawFn, regression: bool) -> Case:
    """An array for each part of the predictions. `extra` serves as a column of any name."""
    n_rows, n_classes = draw(st.integers(2, 12)), draw(st.integers(2, 4))

    def whole(least: int, most: int, *shape: int) -> Any:
        return draw(arrays(int, (n_rows, *shape), elements=st.integers(least, most)))

    case = {"weights": whole(1, 3).astype(float), "extra": whole(0, 1)}
    if regression:
        return case | {"y": whole(1, 9) / 2, "predicted": whole(1, 9) / 2}
    proba = as_shares(whole(1, 5, n_classes))
    return case | {"y": whole(0, n_classes - 1), "predicted": proba.argmax(axis=1), "proba": proba}


def _predictions(**case: Any) -> Predictions:
    parts = {name: read_only(array) for name, array in case.items()}
    column, proba = parts.pop("extra"), parts.get("proba")
    classes = np.arange(0 if proba is None else proba.shape[1])
    return Predictions(classes=classes, scores=proba, extra=defaultdict(lambda: column), **parts)


def _score(metric: Any, predictions: Predictions) -> float:
    with errors_attributed_to("metric", metric):
        return float(getattr(metric, "score", metric)(predictions))


def _answer(metric: Any, **case: Any) -> Case:
    return {"score": _score(metric, _predictions(**case))}


def _require_equal(metric: Any, case: Case, other: Case, change: str) -> None:
    a, b = (_score(metric, _predictions(**each)) for each in (case, other))
    same = close(a, b) or (math.isnan(a) and math.isnan(b))
    require(same, "It gave {a}, but {b} {change}", a=a, b=b, change=change)


def _ignores_order(metric: Any, **case: Any) -> None:
    backwards = {name: array[::-1] for name, array in case.items()}
    _require_equal(metric, case, backwards, "with the rows reversed")


def _follows_weights(metric: Any, **case: Any) -> None:
    copies = case["weights"].astype(int)
    repeated = {name: array.repeat(copies, axis=0) for name, array in case.items()}
    repeated["weights"] = np.ones(copies.sum())
    _require_equal(metric, case, repeated, "with each row repeated as often as it weighs")


def _prefers_truth(metric: Any, **case: Any) -> None:
    given = _predictions(**case)
    sure = None if given.proba is None else np.eye(len(given.classes))[given.y]
    perfect = attrs.evolve(given, predicted=given.y, proba=sure, scores=sure)
    score, best = _score(metric, given), _score(metric, perfect)
    if given.extra or math.isnan(score) or math.isnan(best):  # fairness may prefer a wrong model
        return
    sign = 1 if declared(metric, "higher_is_better", True) else -1
    otherwise = "These predictions score {score}, and perfect ones {best}"
    require(at_most(sign * score, sign * best), otherwise, score=score, best=best)
