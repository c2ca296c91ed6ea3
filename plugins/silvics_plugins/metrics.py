"""Metrics for data whose classes are far from even, on which accuracy says little."""

import math

import attrs
import numpy as np

from silvics import Bools, Components, Floats, Metric, Predictions, hookimpl
from silvics_plugins._shared.groups import position_of

SILVICS_API = 2


@attrs.frozen
class Matthews:
    """Matthews' correlation of the true and predicted classes; 0 if either is constant."""

    citation = (
        "Gorodkin (2004), Comparing two K-category assignments by a K-category correlation "
        "coefficient"
    )
    title = "MCC"

    def score(self, predictions: Predictions) -> float:
        actual, given, right = predictions.class_totals()
        if min(np.count_nonzero(actual), np.count_nonzero(given)) < 2:
            return 0.0
        spread = math.sqrt((1 - actual @ actual) * (1 - given @ given))
        return float((right.sum() - actual @ given) / spread)


@attrs.frozen
class Kappa:
    """Cohen's κ of the true and predicted classes: accuracy, corrected for chance."""

    citation = "Cohen (1960), A coefficient of agreement for nominal scales"
    title = "Kappa"

    def score(self, predictions: Predictions) -> float:
        actual, given, right = predictions.class_totals()
        if np.count_nonzero(actual + given) < 2:
            return math.nan
        by_chance = actual @ given
        return float((right.sum() - by_chance) / (1 - by_chance))


@attrs.frozen
class GMean:
    """The geometric mean of the recalls of the classes that occur."""

    citation = "Kubat and Matwin (1997), Addressing the curse of imbalanced training sets"
    title = "G-mean"

    def score(self, predictions: Predictions) -> float:
        actual, _, right = predictions.class_totals()
        recalls = right[actual > 0] / actual[actual > 0]
        return float(np.exp(np.log(recalls).mean())) if recalls.all() else 0.0


@attrs.frozen
class AveragePrecision:
    """The precision at each threshold, weighted by the recall that it adds.

    It is that of the class labelled `positive`. By default, of two classes it is that of the
    positive one, and of more the mean over the classes that occur, each against the rest.
    """

    citation = "Manning, Raghavan and Schütze (2008), Introduction to information retrieval"
    needs = "scores"
    title = "Average precision"

    positive: str | int | bool | None = None

    def score(self, predictions: Predictions) -> float:
        y, scores, weights = predictions.y, predictions.scores, predictions.weights
        assert scores is not None
        present = np.intersect1d(self._sought(predictions), y[weights > 0])
        each = [_average_precision(y == c, scores[:, c], weights) for c in present]
        return float(np.mean(each)) if each else math.nan

    def _sought(self, predictions: Predictions) -> list[int]:
        labels = predictions.classes.tolist()
        if self.positive is None:
            return [predictions.positive] if len(labels) == 2 else list(range(len(labels)))
        if (position := position_of(self.positive, labels)) < 0:
            raise ValueError(f"positive is {self.positive!r}, but the classes are {labels[:20]}")
        return [position]


def _average_precision(positive: Bools, scores: Floats, weights: Floats) -> float:
    levels = np.unique(-scores, return_inverse=True)[1]
    hits, retrieved = np.bincount(levels, weights * positive), np.bincount(levels, weights).cumsum()
    adds = hits > 0
    return float(np.average(hits.cumsum()[adds] / retrieved[adds], weights=hits[adds]))


@hookimpl
def silvics_metrics() -> Components[Metric]:
    return {"average_precision": AveragePrecision, "g_mean": GMean, "kappa": Kappa, "mcc": Matthews}
