"""The losses of gradient boosting, each as its first and second derivatives."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.special import expit

from silvics import Array, Floats

#: `loss(y, scores)` gives each row's loss, or the pair of its gradient and its curvature.
Loss: TypeAlias = Callable[[Array, Floats], Floats | tuple[Floats, Floats]]

#: The step of a finite difference, in typical errors.
_STEP = 1e-4
#: A row whose Newton step is longer than so many typical errors has no curvature to speak of.
_LONGEST_STEP = 1e5
_LARGEST_SCORE = 600.0  # whose exponential is finite


def squared_error(y: Array, scores: Floats) -> tuple[Floats, Floats]:
    return scores - y, np.ones(len(y))


def poisson(y: Array, scores: Floats) -> tuple[Floats, Floats]:
    means = np.exp(scores)
    return means - y, means


def log_loss(y: Array, scores: Floats) -> tuple[Floats, Floats]:
    if scores.ndim == 1:
        proba = expit(scores)
        return proba - y, proba * (1 - proba)
    proba = np.exp(scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE))  # quicker than a row's maximum
    proba /= (proba @ np.ones(proba.shape[1]))[:, None]
    curvature = proba * (1 - proba)
    proba[np.arange(len(y)), y] -= 1
    return proba, curvature


#: Each loss, with the link that turns its scores into predictions.
LOSSES = {
    "log_loss": (log_loss, "softmax"),
    "poisson": (poisson, "exp"),
    "squared_error": (squared_error, "identity"),
}


def derivatives_of(loss: Loss, y: Array, scores: Floats, link: str) -> tuple[Floats, Floats]:
    """The checked gradient and curvature of a user's loss, in the shape of `scores`.

    Where the loss is straight or concave, as the absolute error is, Newton's step is undefined.
    Such a row gets the curvature at which its step is its error, or the median error if larger.
    """
    errors = np.abs(y - scores) if link == "identity" else np.ones(1)
    typical = float(np.median(errors) or errors.mean() or 1)
    answer = loss(y, scores.copy())
    if not isinstance(answer, tuple):
        answer = _differences(loss, y, scores, np.asarray(answer, float), _STEP * typical)
    gradient, curvature = (np.asarray(each, float) for each in answer)
    if gradient.shape != scores.shape or curvature.shape not in (scores.shape, ()):
        shapes = f"{gradient.shape} and {curvature.shape}"
        raise ValueError(f"the loss gave derivatives of the shapes {shapes}, not {scores.shape}")
    if not (np.isfinite(gradient).all() and np.isfinite(curvature).all()):
        raise ValueError("the loss, or one of its derivatives, is NaN or infinite in some row")
    stand_in = np.abs(gradient) / errors.clip(typical)
    return gradient, np.where(curvature * _LONGEST_STEP > stand_in, curvature, stand_in)


def _differences(
    loss: Loss, y: Array, scores: Floats, here: Floats, step: float
) -> tuple[Floats, Floats]:
    if here.shape != y.shape:
        raise ValueError(
            f"the loss gave an array of the shape {here.shape}. It must give one number for each "
            f"of the {len(y)} rows, or the tuple (gradient, curvature)"
        )
    step = 2.0 ** round(math.log2(step))  # a power of two is added without rounding
    moves = step * np.eye(scores[0].size)
    far_down, down, up, far_up = (
        np.array([loss(y, scores + move) for move in moves * times]) for times in (-2, -1, 1, 2)
    )
    gradient = (up - down) / (2 * step)
    # The flatter side, since a kink on the other would pin the row where it is.
    curvature = np.minimum(far_up - 2 * up + here, far_down - 2 * down + here) / step**2
    return gradient.T.reshape(scores.shape), curvature.T.reshape(scores.shape)
