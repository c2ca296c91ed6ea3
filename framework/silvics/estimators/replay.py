"""Apply a scikit-learn scorer to predictions that are already made."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.utils.metaestimators import available_if

from silvics.arrays import Array, Floats, Ints
from silvics.data.predictions import Predictions

#: The class of what `make_scorer` gives, which asks an estimator for nothing but predictions.
SklearnScorer: Any = type(get_scorer("accuracy"))


def replay(
    scorer: Callable[..., float], predictions: Predictions, margins: Floats | None = None
) -> float:
    """The score; NaN if it needs probabilities or `margins[row, class]`, and there are none."""
    rows, y, weights = np.arange(len(predictions.y)), predictions.y, predictions.weights
    if not len(predictions.classes):
        return float(scorer(_Regressor(), predictions.predicted, y, **weight_arguments(weights)))
    model, labels = _Classifier(predictions, margins), predictions.classes
    try:
        return float(scorer(model, rows, labels[y], **weight_arguments(weights)))
    except AttributeError as error:
        methods = ("predict_proba", "decision_function")
        if any(name in str(error) and not hasattr(model, name) for name in methods):
            return math.nan
        raise
    except ValueError:
        if not len(absent := np.setdiff1d(np.arange(len(labels)), y)):
            raise
    # Metrics of probabilities learn the classes from y. Rows that weigh 0 name the absent ones.
    padding = (0, len(absent))
    padded_y = labels[np.concatenate([y, absent])]
    return float(
        scorer(model, np.pad(rows, padding), padded_y, sample_weight=np.pad(weights, padding))
    )


def weight_arguments(weights: Floats) -> dict[str, Floats]:
    """`sample_weight`, unless all are 1, so that a metric that takes no weights can be used."""
    return {} if (weights == 1).all() else {"sample_weight": weights}


class _Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Its input is its predictions."""

    def predict(self, predicted: Floats) -> Floats:
        return predicted


class _Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Its input is positions in the predictions. Its classes are sorted, as scorers expect."""

    def __init__(self, predictions: Predictions, margins: Floats | None) -> None:
        self.predictions, self.margins = predictions, margins
        self._order = np.argsort(predictions.classes)
        self.classes_ = predictions.classes[self._order]

    def predict(self, rows: Ints) -> Array:
        labels: Array = self.predictions.classes[self.predictions.predicted[rows]]
        return labels

    @available_if(lambda self: self.predictions.proba is not None)  # type: ignore[untyped-decorator]
    def predict_proba(self, rows: Ints) -> Floats:
        return self._sorted(self.predictions.proba, rows)

    @available_if(lambda self: self.margins is not None)  # type: ignore[untyped-decorator]
    def decision_function(self, rows: Ints) -> Floats:
        margins = self._sorted(self.margins, rows)
        return margins[:, 1] if len(self._order) == 2 else margins

    def _sorted(self, columns: Floats | None, rows: Ints) -> Floats:
        return np.asarray(columns, float).take(rows, axis=0).take(self._order, axis=1)
