"""How far a sum of trees is from the teacher's predictions.

Let F be a row's score, which is the mean of the trees' values or, under a link, their sum. Let t be
its target. Every loss here is convex and least where the model predicts t, and has the gradient

    link(βF) + λF − aim,    where aim is link(βt) + λt, or under a link t itself.

| Model            | link    | β       | λ     | Loss                                          |
|------------------|---------|---------|-------|-----------------------------------------------|
| Mean of shares   | softmax | large   | small | flat where the right class leads safely       |
| Softmax link     | softmax | 1       | 0     | cross-entropy                                 |
| Exponential link | exp     | 1       | 0     | Poisson deviance                              |
| Other regression | none    |         | 1     | squared error                                 |
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from silvics import Array, Floats, kernel

_LARGEST_EXPONENT = 50.0  # so that a sum of float32 powers is finite


class Derivatives(NamedTuple):
    """Of each row's weighted loss, `[row, class]`."""

    gradient: Array
    curvature: Array


class Loss(NamedTuple):
    """The loss on some rows."""

    aim: Array  #: `[row, class]`
    weights: Array
    sharpness: float  #: β; 0 for the squared error alone
    ridge: float  #: λ

    @classmethod
    def of(cls, target: Floats, weights: Floats, sharpness: float, ridge: float) -> "Loss":
        aim = target
        if sharpness and ridge:
            aim = softmax(sharpness * target.astype(np.float32), axis=1) + ridge * target
        return cls(aim.astype(np.float32), weights.astype(np.float32), sharpness, ridge)

    def at(self, scores: Array) -> tuple[float, Derivatives]:
        """The loss, plus a constant, and its derivatives."""
        powers = scores * np.float32(self.sharpness)
        np.exp(powers.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT, out=powers), out=powers)
        found, totals = Derivatives(powers, np.empty_like(powers)), np.empty_like(self.weights)
        value = _differentiate(self, scores, found.gradient, found.curvature, totals)
        if self.sharpness:
            totals = np.log(totals) if scores.shape[1] > 1 else totals
            value += (totals * self.weights).sum(dtype=float) / self.sharpness
        return value, found


@kernel(allocates=False)
def _differentiate(
    loss: Loss, scores: Array, gradient: Array, curvature: Array, totals: Array
) -> float:
    """`gradient` comes in as exp(βF). Returns the terms of the loss that do not involve that."""
    n_classes, value = scores.shape[1], 0.0
    for row in range(len(scores)):
        total = most = own = 0.0
        for label in range(n_classes):
            total, most = total + gradient[row, label], max(most, gradient[row, label])
        totals[row], weight = total, loss.weights[row]
        scale = 1 / total if n_classes > 1 else 1.0
        scale = scale if loss.sharpness else 0.0
        for label in range(n_classes):
            share, score = gradient[row, label] * scale, scores[row, label]
            own += score * (loss.ridge / 2 * score - loss.aim[row, label])
            gradient[row, label] = weight * (share + loss.ridge * score - loss.aim[row, label])
            # Shares of 1 must all have one curvature, to be projected. The top class has the most.
            share = most * scale if loss.ridge else share
            bend = 2 * share * (1 - share) if n_classes > 1 else share
            curvature[row, label] = weight * (loss.sharpness * bend + loss.ridge)
        value += weight * own
    return value
