"""Whom a treatment helps: trees that predict its effect, and the metric that judges them."""

import math
from collections.abc import Mapping

import attrs
import numpy as np

from silvics import (
    Array,
    Bools,
    Components,
    Floats,
    Metric,
    Predictions,
    StatisticsCriterion,
    Table,
    class_total,
    hookimpl,
)
from silvics_plugins._shared.groups import Label, groups_of, position_of

TREATED, CONTROL, TREATED_OUTCOME, CONTROL_OUTCOME, UNIT = range(5)
_ROUNDING = 1 + 1e-12  # a smaller rise is none


@attrs.frozen
class _Trial:
    """The options that say which rows were treated. A row of neither arm is left out."""

    task = "regression"

    treatment: str = "treatment"
    control: Label = 0
    treated: Label | tuple[Label, ...] | None = None

    def arms(self, extra: Mapping[str, Array]) -> tuple[Bools, Bools]:
        values, codes = groups_of(extra[self.treatment])
        control = position_of(self.control, values)
        if self.treated is not None:
            named = self.treated if isinstance(self.treated, tuple | list) else [self.treated]
            treated = [position_of(label, values) for label in named]
        elif len(treated := [at for at in range(len(values)) if at != control]) > 1:
            raise ValueError(self.which_arms(values))
        known = (codes >= 0) & (codes != control)
        return known & np.isin(codes, treated), (codes >= 0) & (codes == control)

    def which_arms(self, values: list[Label]) -> str:
        return (
            f"the column {self.treatment!r} holds {values[:20]}, but control={self.control!r} and "
            f"treated={self.treated!r}; let those options name its two arms"
        )


def effect(treated: float, control: float, treated_outcome: float, control_outcome: float) -> float:
    return treated_outcome / treated - control_outcome / control


@attrs.frozen
class Uplift(_Trial):
    """The rise in the squared difference of the treated and control means, which a node predicts.

    The extra column `treatment` tells the arms apart, and each weighs at least `min_arm` in every
    branch. `treated` is needed only if there are more than two.
    """

    citation = (
        "Rzepakowski and Jaroszewicz (2012), "
        "Decision trees for uplift modeling with single and multiple treatments"
    )

    min_arm: float = attrs.field(default=10.0, converter=float, validator=attrs.validators.gt(0))

    def statistics(self, table: Table) -> Floats:
        treated, control = self.arms(table.extra)
        if not (treated.any() and control.any()):
            raise ValueError(self.which_arms(groups_of(table.extra[self.treatment])[0]))
        outcome = table.target - np.median(table.target)  # an offset would only cost digits
        # In a unit of its own size no square is 0 or infinite. A power of two divides exactly.
        unit = math.ldexp(0.25, math.frexp(np.abs(outcome).max())[1])
        outcome, units = outcome / unit, (treated | control) * unit
        return np.column_stack([treated, control, treated * outcome, control * outcome, units])

    def score(self, sums: Floats) -> float:
        weight = squares = 0.0
        for branch in sums:
            if min(branch[TREATED], branch[CONTROL]) < self.min_arm:
                return -math.inf
            size = branch[TREATED] + branch[CONTROL]
            weight += size
            squares += size * effect(branch[0], branch[1], branch[2], branch[3]) ** 2
        node = effect(
            class_total(sums, TREATED),
            class_total(sums, CONTROL),
            class_total(sums, TREATED_OUTCOME),
            class_total(sums, CONTROL_OUTCOME),
        )
        return squares / weight - node**2 if squares / weight > node**2 * _ROUNDING else -math.inf

    def value(self, sums: Floats) -> float:
        """Only a root can lack an arm, in a sample of the rows. It has then seen no effect."""
        if min(sums[TREATED], sums[CONTROL]) == 0:
            return 0.0
        unit: float = sums[UNIT] / (sums[TREATED] + sums[CONTROL])
        return effect(sums[0], sums[1], sums[2], sums[3]) * unit


@attrs.frozen
class Qini(_Trial):
    """The area between the Qini curve and its chord: what ranking by the predictions is worth.

    It is in the outcome's units, for each treated row. A ranking by chance scores about 0.
    """

    citation = "Radcliffe (2007), Using control groups to target on predicted lift"
    title = "Qini"

    def score(self, predictions: Predictions) -> float:
        treated, control = (arm * predictions.weights for arm in self.arms(predictions.extra))
        if not (treated.any() and control.any()):
            return math.nan
        # Rows with one prediction are taken together, so their order counts for nothing.
        ranks, y = np.unique(-predictions.predicted, return_inverse=True)[1], predictions.y
        n_t, n_c, y_t, y_c = (
            np.bincount(ranks + 1, each).cumsum()
            for each in (treated, control, treated * y, control * y)
        )
        curve = np.where(n_c > 0, y_t - y_c * n_t / np.where(n_c > 0, n_c, 1), 0) / n_t[-1]
        return float(np.trapezoid(curve, (n_t + n_c) / (n_t + n_c)[-1]) - curve[-1] / 2)


@hookimpl
def silvics_criteria() -> Components[StatisticsCriterion]:
    return {"uplift": Uplift}


@hookimpl
def silvics_metrics() -> Components[Metric]:
    return {"qini": Qini}
