"""Features that cost something to measure: the criterion EG2, and what a model spends on a row."""

import math
from typing import Any

import attrs
import numpy as np

from silvics import (
    TIE,
    Components,
    Floats,
    PreparedCriterion,
    Schema,
    Split,
    Table,
    gain,
    hookimpl,
)

Costs = tuple[tuple[str, float], ...]
#: An array's length is compiled in. Padded to a multiple of this, most tables share their code.
_PADDING = 256


def _as_costs(given: Any) -> Costs:
    """From a dict, or from pairs, which is how a spec has to say it."""
    try:
        pairs = given.items() if hasattr(given, "items") else given
        costs = tuple((str(name), float(cost)) for name, cost in pairs)
    except (TypeError, ValueError):
        wanted = "pairs of a column and a number, as in ((age, 1), (biopsy, 90))"
        raise ValueError(f"costs must be {wanted}, not {given!r}") from None
    if len(dict(costs)) < len(costs) or not all(0 <= cost < math.inf for _, cost in costs):
        raise ValueError(f"costs must give a column one finite cost of 0 or more, not {given!r}")
    return costs


def _by_feature(costs: Costs, schema: Schema) -> Floats:
    named, names = dict(costs), schema.names
    if unknown := sorted(named.keys() - set(names)):
        raise ValueError(f"costs names {unknown[0]!r}, but the features are {names[:20]}")
    return np.array([named.get(name, 0.0) for name in names])


@attrs.frozen
class Eg2:
    """The best (2^gain − 1) / (the feature's cost + 1)^w.

    A feature is free if `costs` leaves it out, or if the path above has paid for it.
    """

    citation = "Núñez (1991), The use of background knowledge in decision tree induction"
    convex = True
    symmetric = True

    costs: Costs = attrs.field(default=(), converter=_as_costs)
    w: float = attrs.field(default=1.0, validator=[attrs.validators.ge(0), attrs.validators.le(1)])

    def score(self, counts: Floats) -> float:
        return gain(counts)

    def prepare(self, table: Table) -> "Discounted":
        discounts = (_by_feature(self.costs, table.schema) + 1) ** -self.w
        return Discounted(np.pad(discounts, (0, -len(discounts) % _PADDING)))


@attrs.frozen(eq=False)
class Discounted:
    """EG2 on one table."""

    convex = True
    symmetric = True
    feature_costs = True

    discounts: Floats

    def score(self, counts: Floats) -> float:
        return gain(counts)

    def choose(self, splits: list[Split], n_features: int) -> int:
        chosen, best = 0, 0.0
        for at, split in enumerate(splits):
            discount = 1.0 if split.used else self.discounts[split.feature]
            worth = max(2**split.score - 1, TIE) * discount  # where none gains, the cheapest wins
            if worth > best * (1 + TIE):
                chosen, best = at, worth
        return chosen


@attrs.frozen
class FeatureCost:
    """The mean cost of the features that a Silvics model asks of a row, each paid for once."""

    higher_is_better = False
    task = "any"
    title = "Feature cost"

    costs: Costs = attrs.field(default=(), converter=_as_costs)

    def score(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        if not hasattr(estimator, "model_"):
            return math.nan
        model, ends = estimator.model_, estimator.apply(X)
        costs, rows = _by_feature(self.costs, model.schema), np.arange(len(ends))
        asked = np.zeros((len(rows), len(costs) + 1), bool)  # a leaf's feature is -1
        for tree, nodes in zip(model.trees, ends.reshape(len(rows), -1).T):
            parents = tree.parents.clip(0)
            for _ in range(tree.depth + 1):
                asked[rows, tree.feature[nodes]] = True
                nodes = parents[nodes]
        return float(np.average(asked[:, :-1] @ costs, weights=sample_weight))


@hookimpl
def silvics_criteria() -> Components[PreparedCriterion]:
    return {"eg2": Eg2}


@hookimpl
def silvics_metrics() -> Components[FeatureCost]:
    return {"feature_cost": FeatureCost}
