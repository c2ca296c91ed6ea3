"""The honest forest, in which no row both places a tree's splits and gives its values."""

import functools

import attrs
import numpy as np

from silvics import Floats, Grower, Ints, Pool, Table
from silvics_plugins.pools.random_forest import MaxFeatures, forest_settings
from silvics_plugins.pools.sampling import subsample


@attrs.frozen
class HonestForest:
    """Each tree's splits come from half of its sample, and its values from the other half.

    Parameters
    ----------
    n_trees : int
    max_samples : float
        The share of the rows in each sample, drawn without replacement.
    max_features
        As in `random_forest`.

    Examples
    --------
    >>> import silvics
    >>> model = silvics.EnsembleRegressor(pool="honest_forest(max_samples=1.0)", random_state=0)
    >>> model.fit([[x] for x in range(10)], range(10)).trees_[0].counts[0]
    array([5.])
    """

    citation = (
        "Wager and Athey (2018), "
        "Estimation and inference of heterogeneous treatment effects using random forests"
    )
    combiner = "average"
    task = "any"

    n_trees: int = attrs.field(default=100, validator=attrs.validators.ge(1))
    max_samples: float = attrs.field(
        default=0.8, validator=[attrs.validators.gt(0), attrs.validators.le(1)]
    )
    max_features: MaxFeatures = "auto"

    def generate(self, table: Table, grower: Grower, seed: int) -> Pool:
        weights, settings = table.weights, forest_settings(self.max_features, table)
        trees = grower.grow_many(
            self.n_trees, lambda random: self._halves(weights, random)[0], seed, **settings
        )
        for position, tree in enumerate(trees):
            _, other_half = self._halves(weights, np.random.default_rng((seed, position)))
            if other_half.any():  # a sample of one row has no other half
                trees[position] = grower.recount(tree, other_half)
        return Pool(trees, times_drawn=functools.partial(self._times_drawn, weights, seed))

    def _halves(self, weights: Floats, random: np.random.Generator) -> tuple[Floats, Floats]:
        sample = subsample(weights, self.max_samples, random)
        half = subsample(sample, 0.5, random)
        return half, sample - half

    def _times_drawn(self, weights: Floats, seed: int, position: int) -> Ints:
        sample = subsample(weights, self.max_samples, np.random.default_rng((seed, position)))
        return (sample > 0).astype(np.intp)
