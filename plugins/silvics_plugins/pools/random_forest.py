"""Breiman's random forest."""

import functools
import math
import numbers
from typing import Any, ClassVar, Literal, TypeAlias

import attrs
import numpy as np

from silvics import Floats, Grower, Ints, Pool, Table
from silvics_plugins.pools.bagging import Bootstrap

MaxFeatures: TypeAlias = int | float | Literal["auto", "sqrt", "log2"] | None
_MOST_DRAWS = 2**53


def forest_settings(max_features: MaxFeatures, table: Table) -> dict[str, Any]:
    """How the trees of a random forest, and of its relatives, are grown."""
    if max_features == "auto":
        max_features = None if table.is_regression else "sqrt"
    return {"max_features": max_features, "nominal_split": "binary"}


def _check_max_samples(forest: "RandomForest", _: object, size: float | None) -> None:
    if size is not None and not 0 < size < math.inf:
        raise ValueError(f"max_samples must be None, a number of rows or a share, not {size!r}")
    if size is not None and not forest.bootstrap:
        raise ValueError(f"max_samples={size!r} needs bootstrap=True; without, trees see all rows")


@attrs.frozen
class RandomForest:
    """Bagging, with features drawn at each node and nominal values split in two.

    "auto" draws the square root of their number, but in regression all, as scikit-learn does.
    A tree's own `max_features` and `nominal_split` come before these. A sample has `max_samples`
    draws: a number, or a share of the rows' total weight. `balanced` gives the classes of each
    sample equal weight. A pool that is to continue another starts at the position `first_tree`.
    """

    citation = "Breiman (2001), Random forests"
    combiner = "average"
    task = "any"
    several_targets = True
    cuts: ClassVar[str] = "best"

    n_trees: int = attrs.field(default=100, validator=attrs.validators.ge(1))
    max_features: MaxFeatures = "auto"
    bootstrap: bool = True
    max_samples: int | float | None = attrs.field(default=None, validator=_check_max_samples)
    balanced: bool = False
    first_tree: int = attrs.field(default=0, validator=attrs.validators.ge(0))

    def generate(self, table: Table, grower: Grower, seed: int) -> Pool:
        weights = table.weights
        bootstrap = Bootstrap.of(weights, seed, self._n_draws(weights))

        def draw(random: np.random.Generator) -> Floats:
            drawn = bootstrap.weights(random) if self.bootstrap else weights
            return _balanced(drawn, table) if self.balanced else drawn

        settings = forest_settings(self.max_features, table) | {"cuts": self.cuts}
        trees = grower.grow_many(self.n_trees, draw, seed, first=self.first_tree, **settings)
        times_drawn = functools.partial(self._times_drawn, bootstrap)
        return Pool(trees, times_drawn=times_drawn if self.bootstrap else None)

    def _times_drawn(self, bootstrap: Bootstrap, position: int) -> Ints:
        return bootstrap.times_drawn(self.first_tree + position)

    def _n_draws(self, weights: Floats) -> int | None:
        if self.max_samples is None:
            return None
        unit = 1 if isinstance(self.max_samples, numbers.Integral) else weights.sum()
        return int(min(max(self.max_samples * unit, 1), _MOST_DRAWS))


def _balanced(weights: Floats, table: Table) -> Floats:
    """With several targets, a row's factors are multiplied."""
    balanced = weights
    for y in table.targets.T:
        totals = np.bincount(y, weights)
        balanced = balanced * (totals[totals > 0].mean() / np.where(totals, totals, 1))[y]
    return balanced
