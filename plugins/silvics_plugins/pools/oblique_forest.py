"""A random forest that also splits on sparse random sums of features."""

import attrs
import numpy as np

from silvics import Floats, Grower, Pool, Table
from silvics_plugins.pools.bagging import Bootstrap
from silvics_plugins.pools.random_forest import MaxFeatures, forest_settings
from silvics_plugins.pools.standardised import Matrix, Standardised


@attrs.frozen
class ObliqueForest:
    """A random forest whose trees each draw sums of standardised features, with weights ±1.

    Parameters
    ----------
    n_trees : int
    n_projections : int, optional
        The sums that each tree draws. By default, twice the number of numeric features.
    max_terms : int
        A sum has from 2 to so many features.
    max_features
        As in `random_forest`. The sums count as features.

    Examples
    --------
    >>> import silvics
    >>> model = silvics.EnsembleClassifier(pool="oblique_forest(n_trees=5)", random_state=0)
    >>> len(model.fit([[0, 1], [1, 0], [2, 3], [3, 2]], list("abab")).trees_)
    5
    """

    citation = "Tomita et al. (2020), Sparse projection oblique randomer forests"
    combiner = "average"
    task = "any"

    n_trees: int = attrs.field(default=100, validator=attrs.validators.ge(1))
    n_projections: int | None = attrs.field(
        default=None, validator=attrs.validators.optional(attrs.validators.ge(1))
    )
    max_terms: int = attrs.field(default=4, validator=attrs.validators.ge(2))
    max_features: MaxFeatures = "auto"

    def generate(self, table: Table, grower: Grower, seed: int) -> Pool:
        numbers, bootstrap = Standardised.of(table, seed), Bootstrap.of(table.weights, seed)
        n_sums, most = self.n_projections or 2 * len(numbers), min(self.max_terms, len(numbers))

        def draw_sums(random: np.random.Generator, _: Floats) -> Matrix:
            terms = numbers.draw_terms(n_sums, most, random)
            is_used = np.arange(most) < random.integers(2, most + 1, (n_sums, 1))
            return numbers.matrix(terms, is_used * random.choice([-1.0, 1.0], terms.shape))

        trees = grower.grow_many(
            self.n_trees,
            bootstrap.weights,
            seed,
            projections=draw_sums if most > 1 else None,
            **forest_settings(self.max_features, table),
        )
        return Pool(trees, times_drawn=bootstrap.times_drawn)
