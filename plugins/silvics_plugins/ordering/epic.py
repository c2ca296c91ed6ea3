"""EPIC: ensemble pruning by individual contribution ordering."""

from collections.abc import Iterator

import attrs
import numpy as np

from silvics import Evidence, Floats, Ints, kernel
from silvics_plugins._shared.ordering import Ordering, descending
from silvics_plugins._shared.pairs import labels_by_row, weight_shares


@attrs.frozen
class Epic(Ordering):
    """The trees that contribute most: being right counts more where the pool is not."""

    citation = (
        "Lu, Wu, Zhu and Bongard (2010), Ensemble pruning via individual contribution ordering"
    )

    def order(self, evidence: Evidence) -> Iterator[int]:
        rows = labels_by_row(evidence), evidence.y, weight_shares(evidence)
        return descending(_contributions(*rows, evidence.n_classes))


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
