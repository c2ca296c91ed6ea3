"""Decisions whose cost differs from row to row: a criterion that lowers it, and its metrics."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from silvics import (
    Array,
    Components,
    Floats,
    Ints,
    Metric,
    Predictions,
    StatisticsCriterion,
    Table,
    class_total,
    hookimpl,
)
from silvics_plugins._shared.groups import Label, position_of

CITATION = (
    "Correa Bahnsen, Aouada and Ottersten (2015), Example-dependent cost-sensitive decision trees"
)
#: A true class, a predicted class, and what that costs: a number, or the name of an extra column.
Costs = tuple[tuple[Label, Label, float | str], ...]
_ROUNDING = 1e-12  # a smaller share of the cost is no fall
#: A split that changes no decision needs this much evidence (weight × relative fall in impurity,
#: which is Pearson's chi-square if costs are equal), or a node with this share of the weight.
_SIGNIFICANT, _LARGE_NODE = 30.0, 0.25
#: The columns of the sums that follow the regrets.
WEIGHT, SHARE = -2, -1


def _as_costs(given: Any) -> Costs:
    """From a dict by pairs of classes, or from triples, which is how a spec has to say it."""
    try:
        triples = [(*k, v) for k, v in given.items()] if isinstance(given, Mapping) else given
        costs = tuple((true, predicted, cost) for true, predicted, cost in triples)
    except (TypeError, ValueError):
        wanted = "triples of a true class, a predicted class and a cost"
        example = "((fraud, ok, amount), (ok, fraud, 5))"
        raise ValueError(f"costs must be {wanted}, as in {example}, not {given!r}") from None
    for *_, cost in costs:
        if not (isinstance(cost, str) or (isinstance(cost, numbers.Real) and math.isfinite(cost))):
            raise ValueError(f"a cost is a finite number or an extra column's name, not {cost!r}")
    if len({each[:2] for each in costs}) < len(costs):
        raise ValueError(f"costs gives a pair of classes twice: {given!r}")
    return costs


def _row_costs(costs: Costs, y: Ints, classes: Array, extra: Mapping[str, Array]) -> Floats:
    """What each decision costs, `[row, class]`: unless `costs` says, 1 if wrong and 0 if right."""
    matrix, labels = np.not_equal.outer(y, np.arange(len(classes))).astype(float), classes.tolist()
    for *pair, cost in costs:
        true, predicted = (position_of(label, labels) for label in pair)
        if min(true, predicted) < 0:
            raise ValueError(f"costs names the classes {pair}, but the classes are {labels[:20]}")
        rows = np.flatnonzero(y == true)
        matrix[rows, predicted] = _amounts(cost, extra, rows) if isinstance(cost, str) else cost
    return matrix


def _amounts(name: str, extra: Mapping[str, Array], rows: Ints) -> Floats:
    import pandas as pd  # here, since every plugin is imported at start-up

    amounts: Floats = pd.to_numeric(extra[name][rows], errors="coerce").astype(float)
    if not np.isfinite(amounts).all():
        cell = extra[name][rows].tolist()[np.isfinite(amounts).argmin()]
        raise ValueError(f"the column {name!r} has {cell!r} in a row that needs it as a cost")
    return amounts


def _least_and_impurity(sums: Floats, start: int, stop: int) -> tuple[float, float]:
    """Of some branches together: the least regret, and 1 / Σ (1 / regret), a smooth minimum."""
    least, inverses = math.inf, 0.0
    for label in range(sums.shape[1] + WEIGHT):
        regret = 0.0
        for branch in range(start, stop):
            regret += sums[branch, label]
        if regret == 0:
            return 0.0, 0.0
        least, inverses = min(least, regret), inverses + 1 / regret
    return least, 1 / inverses


@attrs.frozen
class Cost:
    """The fall in cost-weighted impurity. A node predicts its cheapest decision.

    `costs` holds triples of a true class, a predicted class, and a number or the name of an extra
    column. Any other error costs 1, and any other right decision 0. With `smooth=false` the score
    is the paper's fall in the cost itself, which is blind to a split that changes no decision.
    """

    citation = CITATION
    task = "classification"

    costs: Costs = attrs.field(default=(), converter=_as_costs)
    smooth: bool = True

    def statistics(self, table: Table) -> Floats:
        """Each decision's regret: its cost, less that of the row's cheapest."""
        costs = _row_costs(self.costs, table.y, table.classes, table.extra)
        regrets = costs - costs.min(axis=1, keepdims=True)
        unit = (regrets.max(axis=1) - regrets.mean(axis=1)).max() or 1  # no value is then negative
        ones = np.ones(len(table))
        return np.column_stack([regrets / unit, ones, ones / table.weights.sum()])

    def score(self, sums: Floats) -> float:
        cost, impurity = _least_and_impurity(sums, 0, len(sums))
        saving, fall, weight = cost, impurity, class_total(sums, WEIGHT)
        for branch in range(len(sums)):
            own_cost, own_impurity = _least_and_impurity(sums, branch, branch + 1)
            saving, fall = saving - own_cost, fall - own_impurity
        saves = saving > _ROUNDING * cost
        if not self.smooth or cost == 0:
            return saving / weight if saves else -math.inf
        is_significant = weight * fall >= _SIGNIFICANT * impurity
        is_large = class_total(sums, SHARE) >= _LARGE_NODE * (1 - _ROUNDING)
        return fall / weight if saves or is_significant or is_large else -math.inf

    def value(self, sums: Floats) -> Floats:
        """Shares that fall linearly with the regret, so a forest takes the least mean cost."""
        regrets = sums[:WEIGHT] / sums[WEIGHT]
        shares: Floats = np.maximum(1 + (regrets.mean() - regrets), 0)
        return shares


def _costs_of(costs: Costs, predictions: Predictions) -> tuple[float, Floats]:
    """The mean cost of the predictions, and that of giving every row each class."""
    y, weights = predictions.y, predictions.weights / predictions.weights.sum()
    matrix = _row_costs(costs, y, predictions.classes, predictions.extra)
    return float(weights @ matrix[np.arange(len(y)), predictions.predicted]), weights @ matrix


@attrs.frozen
class MeanCost:
    """The mean cost of the predictions."""

    higher_is_better = False
    title = "Mean cost"

    costs: Costs = attrs.field(default=(), converter=_as_costs)

    def score(self, predictions: Predictions) -> float:
        return _costs_of(self.costs, predictions)[0]


@attrs.frozen
class Savings:
    """The share that the predictions save of the cost of giving every row the cheapest class."""

    citation = CITATION
    percent = True
    title = "Savings"

    costs: Costs = attrs.field(default=(), converter=_as_costs)

    def score(self, predictions: Predictions) -> float:
        spent, constant = _costs_of(self.costs, predictions)
        least = float(constant.min())
        return (least - spent) / abs(least) if least else math.nan


@hookimpl
def silvics_criteria() -> Components[StatisticsCriterion]:
    return {"cost": Cost}


@hookimpl
def silvics_metrics() -> Components[Metric]:
    return {"mean_cost": MeanCost, "savings": Savings}
