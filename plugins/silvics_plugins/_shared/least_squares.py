"""Least squares with weights that cannot be negative."""

import numpy as np
from scipy.optimize import nnls

from silvics import Floats

_JITTER = 1e-10  # members may be copies of each other


def non_negative_minimum(quadratic: Floats, linear: Floats) -> Floats:
    """The w ≥ 0 with the least ½ w·Qw − l·w, where Q is a matrix of products."""
    scale = quadratic.diagonal().max() or 1.0
    root = np.linalg.cholesky(quadratic / scale + _JITTER * np.eye(len(linear)))
    weights: Floats = nnls(root.T, np.linalg.solve(root, linear / scale))[0]
    return weights
