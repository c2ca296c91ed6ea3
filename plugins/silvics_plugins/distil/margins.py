"""A loss that spends a small forest on the close calls.

Where the trees' average is p and the target is t, it is the cross-entropy of softmax(βp) against
softmax(βt), over β, plus λ/2 ‖p − t‖². Both are least at p = t. The first is flat where the right
class leads safely, and the second keeps p a fair probability there. Regression has only the second.
"""

from typing import NamedTuple

import numpy as np

from silvics import Array, Floats, Ints, Pool, kernel
from silvics_plugins._shared.brier import standardisation
from silvics_plugins.distil.transfer import TransferSet

_SHARPNESS = 10.0  # β
_MOST_SHARPNESS_PER_TREE = 2.0  # or Newton's steps overshoot
_SQUARED_ERROR = 0.06  # λ
#: The columns of a row's statistics, and of a node's sums of them.
WEIGHT, QUOTA, WANTED = range(3)


class TreeLoss(NamedTuple):
    """The loss as a function of one tree's values v, given the other trees.

    A row's is weight × (log(odds · exp(slope × v)) / slope − linear · v + ridge/2 ‖v‖²), which is
    the forest's times the number of trees, plus a constant.
    """

    weights: Array
    odds: Array  #: `[row, class]`
    linear: Array  #: `[row, class]`
    slope: float
    ridge: float

    def powers(self, values: Floats) -> Array:
        return _exp(self.slope * values)

    def statistics(self, values: Floats, leaves: Ints, quotas: Array) -> Array:
        """Newton's step as least squares: each row's weight, quota, and weight × wanted values."""
        statistics = np.empty((len(leaves), WANTED + values.shape[1]), np.float32)
        statistics[:, QUOTA] = quotas
        _newton(self, values.astype(np.float32), self.powers(values), leaves, statistics)
        return statistics


class ForestLoss(NamedTuple):
    """The loss of so many trees on some rows."""

    weights: Array
    aim: Array  #: `[row, class]`: softmax(βt) + λt
    n_trees: int
    sharpness: float

    @classmethod
    def of(cls, target: Floats, weights: Floats, n_trees: int) -> "ForestLoss":
        sharpness = min(_SHARPNESS, _MOST_SHARPNESS_PER_TREE * n_trees)
        aim = _SQUARED_ERROR * target
        if target.shape[1] > 1:
            odds = _exp(sharpness * target)
            aim += odds / (odds @ np.ones(target.shape[1]))[:, None]
        return cls(weights.astype(np.float32), aim.astype(np.float32), n_trees, sharpness)

    def at(self, average: Floats) -> float:
        """Its value, plus a constant."""
        soft_maximum = np.log(_exp(self.sharpness * average).sum(axis=1)) / self.sharpness
        rest = average * (_SQUARED_ERROR / 2 * average - self.aim)
        return float(self.weights @ (soft_maximum + rest.sum(axis=1)))

    def given(self, others: Array) -> TreeLoss:
        """`others` is the sum of the other trees' values for each row."""
        slope, ridge = self.sharpness / self.n_trees, _SQUARED_ERROR / self.n_trees
        return TreeLoss(self.weights, _exp(slope * others), self.aim - ridge * others, slope, ridge)


def held_out_loss(transfer: TransferSet, pool: Pool, n_jobs: int | None) -> float:
    target, weights = transfer.target[transfer.held_out], transfer.weights[transfer.held_out]
    offset, scale = standardisation(target, transfer.real.is_regression)
    loss = ForestLoss.of((target - offset) / scale, weights, len(pool))
    return loss.at((transfer.held_out_predictions(pool, n_jobs) - offset) / scale)


def _exp(logits: Array) -> Array:
    """A softmax before it is divided by its sum. In regression it is 1, whose log adds nothing."""
    is_lone = logits.shape[1] == 1
    return np.ones(logits.shape, np.float32) if is_lone else np.exp(logits, dtype=np.float32)


def fall_in_loss(
    loss: TreeLoss, values: Array, powers: Array, row: int, old: int, new: int
) -> float:
    """By how much a row's loss falls if it ends in another leaf."""
    before = after = linear = 0.0
    for label in range(values.shape[1]):
        was, now = values[old, label], values[new, label]
        before += loss.odds[row, label] * powers[old, label]
        after += loss.odds[row, label] * powers[new, label]
        linear += (now - was) * (loss.linear[row, label] - loss.ridge / 2 * (now + was))
    return float(loss.weights[row] * (np.log(np.float32(before / after)) / loss.slope + linear))


@kernel(allocates=False)
def _newton(loss: TreeLoss, values: Array, powers: Array, leaves: Ints, statistics: Array) -> None:
    """One curvature stands for all of a row's classes: a bound on the greatest (Gershgorin's)."""
    for row in range(len(leaves)):
        leaf, total, most = leaves[row], 0.0, 0.0
        for label in range(values.shape[1]):
            odds = loss.odds[row, label] * powers[leaf, label]
            total, most = total + odds, max(most, odds)
        scale = 1 / total if values.shape[1] > 1 else 0.0
        curvature = 2 * loss.slope * most * scale * (1 - most * scale) + loss.ridge
        statistics[row, WEIGHT] = loss.weights[row] * curvature
        for label in range(values.shape[1]):
            share, value = loss.odds[row, label] * powers[leaf, label] * scale, values[leaf, label]
            gradient = share - loss.linear[row, label] + loss.ridge * value
            statistics[row, WANTED + label] = loss.weights[row] * (curvature * value - gradient)
