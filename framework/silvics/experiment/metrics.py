"""What every comparison measures on each fold, and how each figure is shown."""

import math
from collections.abc import Callable
from typing import NamedTuple

import attrs
import numpy as np

from silvics.arrays import Bools, Floats, Ints
from silvics.data.predictions import Predictions


@attrs.frozen
class ScoreColumn:
    """A column of the results."""

    title: str
    scale: float = 1
    decimals: int | None = 1
    """None for a score in the target's unit, which gets four significant digits."""
    direction: int = -1
    """1 if higher is better, -1 if lower is."""
    digest: str = ""
    """For a metric that the user asked for, changes with its code and options."""
    uses_positive: bool = False
    """Whether it may depend on which of two classes is taken for the positive one."""

    def format(self, value: float) -> str:
        """The value in the unit that the title names."""
        shown = value * self.scale
        if abs(shown) >= 1000:
            return f"{shown:,.0f}"
        return f"{shown:#.4g}" if self.decimals is None else f"{shown:.{self.decimals}f}"

    def format_difference(self, value: float) -> str:
        """A signed difference, with one more decimal."""
        shown = value * self.scale
        return f"{shown:+.4g}" if self.decimals is None else f"{shown:+,.{self.decimals + 1}f}"


_ROUNDING = 1e-6

# scikit-learn's metrics check their input for longer than a small tree takes to grow. These work
# on class positions, and are tested against scikit-learn's.


def accuracy(predictions: Predictions) -> float:
    return float(np.average(predictions.y == predictions.predicted, weights=predictions.weights))


def balanced_accuracy(predictions: Predictions) -> float:
    """The mean recall of the classes that occur."""
    actual, _, right = predictions.class_totals()
    return float(np.mean(right[actual > 0] / actual[actual > 0]))


def macro_f1(predictions: Predictions) -> float:
    """The mean F1 of the classes that occur or are predicted."""
    actual, given, right = predictions.class_totals()
    either = actual + given
    return float(np.mean(2 * right[either > 0] / either[either > 0]))


def log_loss(predictions: Predictions) -> float:
    """The mean negative natural logarithm of the probability given to the true class."""
    if predictions.proba is None:
        return math.nan
    y, epsilon = predictions.y, np.finfo(float).eps
    if predictions.proba.min() < -_ROUNDING or predictions.proba.max() > 1 + _ROUNDING:
        raise ValueError("the model's probabilities are not all from 0 to 1")
    given = np.clip(_refuse_nan(predictions.proba)[np.arange(len(y)), y], epsilon, 1 - epsilon)
    return float(np.average(-np.log(given), weights=predictions.weights))


def roc_auc(predictions: Predictions) -> float:
    """One against the rest, averaged over the classes that occur; NaN if only one does."""
    y, scores, weights = predictions.y, predictions.scores, predictions.weights
    present = np.unique(y[weights > 0])
    if scores is None or len(present) < 2:
        return math.nan
    folds = predictions.folds
    areas = [_area(y == c, _refuse_nan(scores[:, c]), weights, folds) for c in present]
    return float(np.mean(areas))


def _refuse_nan(scores: Floats) -> Floats:
    """A NaN result would mean "undefined on these rows", and the mean would skip the fold."""
    if np.isnan(scores).any():
        raise ValueError("the model's probabilities or margins hold NaN")
    return scores


def _area(positive: Bools, scores: Floats, weights: Floats, folds: Ints) -> float:
    """The share of the pairs of a positive and a negative row that the scores put in order.

    A fit scores a class lower when rows of it are held out, so pairs across folds would give a
    constant model less than a half. They count only if rows of both kinds would else have no pair.
    """
    positives, negatives = weights * positive, weights * ~positive
    fold_positives, fold_negatives = np.bincount(folds, positives), np.bincount(folds, negatives)
    if fold_positives[fold_negatives == 0].any() and fold_negatives[fold_positives == 0].any():
        return _area(positive, scores, weights, np.zeros_like(folds))
    in_order = 0.0
    for fold in np.flatnonzero((fold_positives > 0) & (fold_negatives > 0)):
        rows = folds == fold
        levels = np.unique(scores[rows], return_inverse=True)[1]
        hits, misses = np.bincount(levels, positives[rows]), np.bincount(levels, negatives[rows])
        in_order += hits @ (misses.cumsum() - misses / 2)
    return float(in_order / (fold_positives @ fold_negatives))


def rmse(predictions: Predictions) -> float:
    errors = predictions.y - predictions.predicted
    return math.sqrt(np.average(errors**2, weights=predictions.weights))


def mae(predictions: Predictions) -> float:
    errors = predictions.y - predictions.predicted
    return float(np.average(np.abs(errors), weights=predictions.weights))


def r2(predictions: Predictions) -> float:
    """The share of the test rows' variance that is explained; NaN if they have none."""
    y, weights = predictions.y, predictions.weights
    if np.ptp(y[weights > 0]) == 0:
        return math.nan
    variance = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
    return float(1 - rmse(predictions) ** 2 / variance)


#: Means over rows, which a fold of any size estimates without bias.
ROW_MEANS = ("accuracy", "log_loss", "mae")


class Standard(NamedTuple):
    """What every comparison of one task measures."""

    metrics: dict[str, Callable[[Predictions], float]]
    columns: dict[str, ScoreColumn]

    @property
    def main(self) -> str:
        """The metric that leads by default, and that is also measured on the training rows."""
        return next(iter(self.metrics))

    def scores_predictions(self, name: str) -> bool:
        """Whether a column is a metric of the test rows, and not a model's size, time or fit."""
        return name in self.metrics or name not in self.columns


_COSTS = {
    "leaves": ScoreColumn("Leaves"),
    "mean_leaf_depth": ScoreColumn("Mean leaf depth", decimals=2),
    "trees": ScoreColumn("Trees"),
    "fit_seconds": ScoreColumn("Fit (ms)", scale=1000),
    "predict_seconds": ScoreColumn("Predict (ms)", scale=1000),
}
CLASSIFICATION = Standard(
    {each.__name__: each for each in (accuracy, balanced_accuracy, macro_f1, roc_auc, log_loss)},
    {
        "accuracy": ScoreColumn("Accuracy (%)", scale=100, direction=1),
        "balanced_accuracy": ScoreColumn("Balanced accuracy (%)", scale=100, direction=1),
        "macro_f1": ScoreColumn("Macro F1 (%)", scale=100, direction=1),
        "roc_auc": ScoreColumn("ROC AUC", decimals=3, direction=1),
        "log_loss": ScoreColumn("Log loss", decimals=3),
        "train_accuracy": ScoreColumn("Training accuracy (%)", scale=100, direction=1),
        **_COSTS,
    },
)
REGRESSION = Standard(
    {each.__name__: each for each in (rmse, mae, r2)},
    {
        "rmse": ScoreColumn("RMSE", decimals=None),
        "mae": ScoreColumn("MAE", decimals=None),
        "r2": ScoreColumn("R²", decimals=3, direction=1),
        "train_rmse": ScoreColumn("Training RMSE", decimals=None),
        **_COSTS,
    },
)


def standard_for(regression: bool) -> Standard:
    return REGRESSION if regression else CLASSIFICATION
