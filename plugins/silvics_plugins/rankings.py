"""Selectors that rank the trees once, by how they differ from the rest of the pool."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from silvics import Evidence, Floats, Ints, hookimpl, kernel
from silvics_plugins.agreement import Kappa
from silvics_plugins.ordering import Ordering, falling, take_best
from silvics_plugins.pairs import labels_by_row, weight_shares


@attrs.frozen
class KappaPairs(Ordering):
    """Walk the pairs of trees from the lowest κ up, and add both trees of each."""

    citation = "Margineantu and Dietterich (1997), Pruning adaptive boosting"

    def order(self, evidence: Evidence) -> Iterator[int]:
        distances = evidence.distances(Kappa()).copy()
        np.fill_diagonal(distances, -np.inf)
        # The next pair that adds a tree is the farthest pair of some tree that is left.
        everyone = np.ones(evidence.n_trees, bool)
        partners = [take_best(row, everyone.copy()) for row in distances]
        pairs = sorted({(min(pair), max(pair)) for pair in enumerate(partners)})
        walk = falling(np.array([distances[pair] for pair in pairs]))
        return iter(dict.fromkeys(tree for at in walk for tree in pairs[at]))


@attrs.frozen
class Epic(Ordering):
    """The trees that contribute most: being right counts more where the pool is not."""

    citation = (
        "Lu, Wu, Zhu and Bongard (2010), Ensemble pruning via individual contribution ordering"
    )

    def order(self, evidence: Evidence) -> Iterator[int]:
        rows = labels_by_row(evidence), evidence.y, weight_shares(evidence)
        return falling(_contributions(*rows, evidence.n_classes))


@kernel
def _contributions(labels: Ints, y: Ints, weights: Floats, n_classes: int) -> Floats:
    sums, votes = np.zeros(labels.shape[1]), np.zeros(n_classes, np.int64)
    for row in range(len(y)):
        votes[:] = 0
        for label in labels[row]:
            votes[label] += 1
        most = second = 0
        for label in range(n_classes):
            most, second = max(most, votes[label]), max(second, min(most, votes[label]))
        # Where two classes share the lead, the two ways to be right score the same.
        if_right = second if votes[y[row]] == most else 2 * most - votes[y[row]]
        for tree, label in enumerate(labels[row]):
            score = if_right if label == y[row] else votes[y[row]] - votes[label] - most
            sums[tree] += weights[row] * score
    return sums


@hookimpl
def silvics_selectors() -> dict[str, Any]:
    return {"epic": Epic, "kappa_pairs": KappaPairs}
