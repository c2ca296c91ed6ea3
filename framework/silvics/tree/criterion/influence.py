"""One number for each row that stands for what a criterion seeks, such as a treatment's effect.

It is the pseudo-outcome of Athey, Tibshirani and Wager (2019), found from the scores alone.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from silvics.arrays import Floats, as_floats
from silvics.data.table import Table
from silvics.registry import declared, errors_attributed_to
from silvics.tree.criterion.statistics import prepared, statistics_of

_N_ITERATIONS = 10
_DIFFERENCE = 1e-3  # for a numeric gradient
_NEGLIGIBLE = 1e-9  # a variance, among statistics that each have a variance of 1


def influence_of(criterion: Any, table: Table) -> Floats | None:
    """The mix of a row's statistics by which the criterion most wants two branches to differ.

    None if it sees only the target, or has no preference among nearly even splits.
    """
    if not table.extra:
        return None
    criterion = prepared(criterion, table)
    if not declared(criterion, "statistics") or not (given := statistics_of(criterion, table)):
        return None
    weights, mixes = table.weights, _whitened(given.rows, table.weights)
    if not mixes.size:
        return None
    half = weights @ given.rows / 2
    # At most half of any row crosses over, so that the sums are ones that rows could have.
    shifts = (mixes.T * weights) @ given.rows / (4 * np.linalg.norm(mixes, axis=1).max())
    score_of_sums = getattr(criterion, "score", criterion)

    def score(direction: Floats) -> float:
        shift = direction @ shifts
        with errors_attributed_to("criterion", criterion):
            return float(score_of_sums(as_floats(np.array([half + shift, half - shift]))))

    if (direction := _steepest(score, len(shifts))) is None:
        return None
    influence: Floats = np.round(mixes @ direction, 6)  # the last digits follow the rows' order
    return influence if influence.max() >= -influence.min() else -influence


def _whitened(rows: Floats, weights: Floats) -> Floats:
    """The principal components of the statistics, each with a variance of 1."""
    shares, varying = weights / weights.sum(), rows[:, np.ptp(rows, axis=0) > 0]
    centred = varying - shares @ varying
    centred /= np.abs(centred).max(axis=0)  # first, so that no square is 0 or infinite
    scaled = centred / np.sqrt(shares @ centred**2)
    variances, axes = np.linalg.eigh((scaled.T * shares) @ scaled)
    kept = variances > _NEGLIGIBLE
    components: Floats = scaled @ axes[:, kept] / np.sqrt(variances[kept])
    return components


def _steepest(score: Callable[[Floats], float], n_axes: int) -> Floats | None:
    """The unit vector along which the score rises most, by power iteration on its gradient."""
    axes = np.eye(n_axes)
    direction: Floats = max(axes, key=score)
    for _ in range(_N_ITERATIONS):
        rises = [score(direction + step) - score(direction - step) for step in _DIFFERENCE * axes]
        length = np.linalg.norm(rises)
        if not 0 < length < np.inf:
            return None
        direction = np.array(rises) / length
    return direction if score(direction) > score(0 * direction) else None
