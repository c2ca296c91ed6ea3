"""Extremely randomised trees."""

import attrs

from silvics import Grower, Pool, Table
from silvics_plugins.pools.random_forest import MaxFeatures, forest_settings


@attrs.frozen
class ExtraTrees:
    """Each tree sees all the rows, and tries one random cut of each feature that it draws."""

    citation = "Geurts, Ernst and Wehenkel (2006), Extremely randomized trees"
    combiner = "average"
    task = "any"
    several_targets = True

    n_trees: int = attrs.field(default=100, validator=attrs.validators.ge(1))
    max_features: MaxFeatures = "auto"

    def generate(self, table: Table, grower: Grower, seed: int) -> Pool:
        weights, settings = table.weights, forest_settings(self.max_features, table)
        return Pool(
            grower.grow_many(self.n_trees, lambda _: weights, seed, cuts="random", **settings)
        )
