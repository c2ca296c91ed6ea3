"""The criteria of regression trees: squared error and Poisson deviance."""

import math

import attrs
import numpy as np

from silvics import Components, Floats, StatisticsCriterion, Table, class_total, hookimpl
from silvics_plugins._shared.variance import WEIGHT, fall_in_variance


@attrs.frozen
class SquaredError:
    """The fall in the variance of the target."""

    citation = "Breiman, Friedman, Olshen and Stone (1984), Classification and Regression Trees"
    task = "regression"
    scores_impurity = True
    several_targets = True

    def statistics(self, table: Table) -> Floats:
        # From the median, so that neither an offset nor an outlier costs the other rows digits.
        centred = table.targets - np.median(table.targets, axis=0)
        return np.column_stack([np.ones(len(table)), centred / (np.abs(centred).max() or 1)])

    def score(self, sums: Floats) -> float:
        return fall_in_variance(sums)


@attrs.frozen
class Poisson:
    """The fall in Poisson deviance, for counts and rates. No leaf predicts 0."""

    citation = "Therneau and Atkinson (1997), An introduction to recursive partitioning"
    task = "regression"
    several_targets = True

    def statistics(self, table: Table) -> Floats:
        low, high = table.targets.min(), table.targets.max()
        if low < 0 or not table.targets.any(axis=0).all():
            raise ValueError(
                f"y must be 0 or more, and no target all 0, but goes from {low} to {high}"
            )
        return np.column_stack([np.ones(len(table)), table.targets / high])

    def score(self, sums: Floats) -> float:
        weight, total = class_total(sums, WEIGHT), 0.0
        for target in range(1, sums.shape[1]):
            mean, fall = class_total(sums, target) / weight, 0.0
            for branch in sums:
                if branch[target] <= 0:
                    return -math.inf
                ratio = branch[target] / branch[WEIGHT] / mean
                fall += branch[WEIGHT] * (ratio * math.log(ratio) - (ratio - 1))
            total += fall * mean
        return total / weight


@hookimpl
def silvics_criteria() -> Components[StatisticsCriterion]:
    return {"poisson": Poisson, "squared_error": SquaredError}
