"""Kappa pruning."""

from collections.abc import Iterator

import attrs
import numpy as np

from silvics import Evidence
from silvics_plugins._shared.ordering import Ordering, descending, take_best


@attrs.frozen
class KappaPairs(Ordering):
    """Walk the pairs of trees from the lowest κ up, and add both trees of each."""

    citation = "Margineantu and Dietterich (1997), Pruning adaptive boosting"

    def order(self, evidence: Evidence) -> Iterator[int]:
        distances = evidence.distances("kappa").copy()
        np.fill_diagonal(distances, -np.inf)
        # The next pair that adds a tree is the farthest pair of some tree that is left.
        everyone = np.ones(evidence.n_trees, bool)
        partners = [take_best(row, everyone.copy()) for row in distances]
        pairs = sorted({(min(pair), max(pair)) for pair in enumerate(partners)})
        walk = descending(np.array([distances[pair] for pair in pairs]))
        return iter(dict.fromkeys(tree for at in walk for tree in pairs[at]))
