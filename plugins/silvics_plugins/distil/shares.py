"""The class shares nearest to some wanted values, with or without bounds on their means."""

from typing import NamedTuple

import numpy as np

from silvics import Floats

_NEWTON_STEPS, _NEAR_ENOUGH = 20, 1.02


class Means(NamedTuple):
    """The least and the greatest that each class's mean share may be in one tree."""

    lowest: Floats
    highest: Floats


def onto_simplex(vectors: Floats) -> Floats:
    """The nearest shares of 1: all are lowered by the same amount, but none below 0."""
    excesses = np.sort(vectors, axis=1)[:, ::-1].cumsum(axis=1) - 1
    level = (excesses / np.arange(1, vectors.shape[1] + 1)).max(axis=1, keepdims=True)
    shares: Floats = (vectors - level).clip(0)
    return shares


def within(means: Means, wanted: Floats, sizes: Floats, slack: Floats) -> Floats:
    """Shares `[node, class]` whose mean under `sizes`, which add up to 1, is within the bounds.

    A class with too much is lowered by a Lagrange multiplier times each node's `slack`, the inverse
    of its curvature, so that the close calls move least. Newton's steps reach the multiplier from
    below. A class with too little gets the rest in all nodes alike. A wanted -inf stays 0.
    """
    shares = onto_simplex(wanted)
    for _ in range(_NEWTON_STEPS):
        if ((mean := sizes @ shares) <= _NEAR_ENOUGH * means.highest).all():
            break
        slopes = (sizes * slack) @ (shares > 0)
        wanted = wanted - np.outer(slack, (mean - means.highest).clip(0) / slopes.clip(1e-300))
        shares = onto_simplex(wanted)
    lacking = (means.lowest - sizes @ shares).clip(0) * np.isfinite(wanted[0])
    return np.asarray((1 - lacking.sum()) * shares + lacking)
