"""What is measured on each fold, and how each figure is shown."""

import math
from typing import Any

import attrs
import numpy as np

from silvics.arrays import Bools, Floats, Ints


@attrs.frozen
class Metric:
    """A column of the results."""

    title: str
    scale: float = 1
    decimals: int = 1
    direction: int = -1
    """1 if higher is better, -1 if lower is."""

    def format(self, value: float) -> str:
        """The value in the unit that the title names."""
        shown = value * self.scale
        return f"{shown:,.{0 if abs(shown) >= 1000 else self.decimals}f}"

    def format_difference(self, value: float) -> str:
        """A signed difference, with one more decimal."""
        return f"{value * self.scale:+,.{self.decimals + 1}f}"


METRICS = {
    "accuracy": Metric("Accuracy (%)", scale=100, direction=1),
    "balanced_accuracy": Metric("Balanced accuracy (%)", scale=100, direction=1),
    "macro_f1": Metric("Macro F1 (%)", scale=100, direction=1),
    "roc_auc": Metric("ROC AUC", decimals=3, direction=1),
    "log_loss": Metric("Log loss", decimals=3),
    "train_accuracy": Metric("Training accuracy (%)", scale=100, direction=1),
    "leaves": Metric("Leaves"),
    "mean_leaf_depth": Metric("Mean leaf depth", decimals=2),
    "trees": Metric("Trees"),
    "fit_seconds": Metric("Fit (ms)", scale=1000),
    "predict_seconds": Metric("Predict (ms)", scale=1000),
}


def find_metric(name: str) -> Metric:
    """The metric called `name`."""
    if name not in METRICS:
        raise ValueError(f"There is no metric {name!r}. Choose from {', '.join(METRICS)}.")
    return METRICS[name]


# scikit-learn's metrics check their input for longer than a small tree takes to grow. These work
# on class positions, and are tested against scikit-learn's.


def label_scores(truth: Ints, predicted: Ints, weights: Floats) -> dict[str, float]:
    """Accuracy, and its two averages over the classes that occur."""
    n_classes = max(truth.max(), predicted.max()) + 1
    right = np.bincount(truth, weights * (truth == predicted), n_classes)
    actual = np.bincount(truth, weights, n_classes)
    either = actual + np.bincount(predicted, weights, n_classes)
    return {
        "accuracy": float(right.sum() / actual.sum()),
        "balanced_accuracy": float(np.mean(right[actual > 0] / actual[actual > 0])),
        "macro_f1": float(np.mean(2 * right[either > 0] / either[either > 0])),
    }


def log_loss(truth: Ints, shares: Floats, weights: Floats) -> float:
    """The mean negative natural logarithm of the share given to the true class."""
    epsilon = np.finfo(float).eps
    given = np.clip(shares[np.arange(len(truth)), truth], epsilon, 1 - epsilon)
    return float(np.average(-np.log(given), weights=weights))


def roc_auc(truth: Ints, scores: Floats, weights: Floats) -> float:
    """One against the rest, averaged over the classes that occur; NaN if only one does."""
    present = np.unique(truth[weights > 0])
    if len(present) < 2:
        return math.nan
    return float(np.mean([_area(truth == c, scores[:, c], weights) for c in present]))


def _area(positive: Bools, scores: Floats, weights: Floats) -> float:
    levels = np.unique(scores, return_inverse=True)[1]
    hits = np.bincount(levels, weights * positive)
    misses = np.bincount(levels, weights * ~positive)
    return float(hits @ (misses.cumsum() - misses / 2) / (hits.sum() * misses.sum()))


def size_scores(model: Any) -> dict[str, float]:
    """The trees, leaves and leaf depth of a fitted tree model, ours or scikit-learn's."""
    sizes = _tree_sizes(model)
    if not sizes:
        return {}
    leaves, depths = np.array(sizes).T
    return {
        "leaves": int(leaves.sum()),
        "mean_leaf_depth": float(np.average(depths, weights=leaves)),
        "trees": len(sizes),
    }


def _tree_sizes(model: Any) -> list[tuple[int, float]]:
    """The leaves and mean leaf depth of each tree inside `model`."""
    if hasattr(model, "mean_leaf_depth"):
        return [(model.n_leaves, model.mean_leaf_depth)]
    if hasattr(model, "compute_node_depths"):
        depths = model.compute_node_depths()[model.children_left < 0] - 1
        return [(len(depths), depths.mean())]
    if isinstance(model, list | tuple | np.ndarray):
        return [size for member in model for size in _tree_sizes(member)]
    if hasattr(model, "steps"):
        return _tree_sizes(model[-1])
    for inner in ("tree_", "trees_", "best_estimator_", "estimators_"):
        if hasattr(model, inner):
            return _tree_sizes(getattr(model, inner))
    return []
