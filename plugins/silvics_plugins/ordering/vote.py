"""The majority vote of the trees chosen so far, against which each candidate is judged.

The vote soon gets every row right, or every row that it can, and from then on all candidates score
alike. So ties decide most of the order, and the trees' positions in the pool must have no part in
them. They go by margin, and then to the smaller tree.
"""

import math
from typing import NamedTuple

import numpy as np

from silvics import TIE, Bools, Evidence, Floats, Ints, Tree, kernel
from silvics_plugins._shared.ordering import take_best
from silvics_plugins._shared.pairs import labels_by_row, weight_shares


class Vote(NamedTuple):
    """The majority vote of the trees chosen so far."""

    #: The candidates' positions in the pool. The other arrays, and scores, are in this order.
    trees: Ints
    labels: Ints  #: `[row, tree]`
    y: Ints
    weights: Floats  #: as shares
    left: Bools  #: the trees that are not yet chosen
    counts: Ints  #: `[row, class]`
    winner: Ints  #: for each row, the first class with the most votes

    @classmethod
    def of_none(cls, evidence: Evidence) -> "Vote":
        trees = sorted(range(evidence.n_trees), key=lambda at: _precedence(evidence.trees[at]))
        labels = labels_by_row(evidence).take(trees, axis=1)
        return cls(
            np.array(trees),
            labels,
            evidence.y.astype(labels.dtype),
            weight_shares(evidence),
            left=np.ones(evidence.n_trees, bool),
            counts=np.zeros((evidence.n_rows, evidence.n_classes), np.int32),
            winner=np.zeros(evidence.n_rows, labels.dtype),
        )

    @property
    def n_chosen(self) -> int:
        return int(np.count_nonzero(~self.left))

    def add_best(self, scores: Floats) -> int:
        """Add the tree that is left with the best score, and give its position in the pool."""
        tied = self.left & (scores >= scores[self.left].max() - TIE)
        if np.count_nonzero(tied) > 1:
            scores = self._accuracy_where_close()
        tree = take_best(scores, tied)
        self.left[tree] = False
        _cast(self, tree)
        return int(self.trees[tree])

    def _accuracy_where_close(self) -> Floats:
        """Each tree's accuracy, with each row's weight times exp(−margin / √trees chosen).

        That root is the scale on which a margin varies by chance.
        """
        margins = _margins(self.counts, self.y) / math.sqrt(max(self.n_chosen, 1))
        least = margins[self.weights > 0].min()
        weights = self.weights * np.exp(np.minimum(least - margins, 0))
        return self.matches(self.y, weights / weights.sum())

    def gains(self) -> Floats:
        """For each tree, the rise in the vote's accuracy if it were added."""
        gains = np.zeros(len(self.left))
        _add_gains(self, self.n_chosen, gains)
        return gains

    def matches(self, wanted: Ints, weights: Floats) -> Floats:
        """For each tree, the weight of the rows on which it predicts the `wanted` class."""
        sums = np.zeros(len(self.left))
        _add_matches(self.labels, wanted, weights, sums)
        return sums


def _precedence(tree: Tree) -> tuple[int | bytes, ...]:
    """Smaller trees first, and those of one size in an order that only their nodes decide."""
    if not isinstance(tree, Tree):
        return (tree.n_nodes,)
    return tree.n_nodes, *(each.tobytes() for each in (*tree.routing, tree.labels))


@kernel
def _margins(counts: Ints, y: Ints) -> Floats:
    """The votes for each row's class, less the most for any other."""
    margins = np.empty(len(y))
    for row in range(len(y)):
        most = 0
        for label in range(counts.shape[1]):
            if label != y[row]:
                most = max(most, counts[row, label])
        margins[row] = counts[row, y[row]] - most
    return margins


def _winner_with(counts: Ints, winner: int, label: int) -> int:
    """The class that wins after one more vote for `label`."""
    return label if counts[label] + (label < winner) >= counts[winner] else winner


@kernel(allocates=False)
def _cast(vote: Vote, tree: int) -> None:
    for row in range(len(vote.y)):
        label = vote.labels[row, tree]
        vote.winner[row] = _winner_with(vote.counts[row], vote.winner[row], label)
        vote.counts[row, label] += 1


@kernel(allocates=False)
def _add_gains(vote: Vote, n_chosen: int, gains: Floats) -> None:
    for row in range(len(vote.y)):
        counts, winner, truth = vote.counts[row], vote.winner[row], vote.y[row]
        if 2 * counts[winner] > n_chosen + 1:
            continue  # as on most rows, one more vote changes nothing
        for label in range(len(counts)):
            change = int(_winner_with(counts, winner, label) == truth) - int(winner == truth)
            if change:
                _add_match(vote.labels[row], label, change * vote.weights[row], gains)


@kernel(allocates=False)
def _add_matches(labels: Ints, wanted: Ints, weights: Floats, sums: Floats) -> None:
    for row in range(len(wanted)):
        if weights[row]:
            _add_match(labels[row], wanted[row], weights[row], sums)


def _add_match(labels: Ints, wanted: int, weight: float, sums: Floats) -> None:
    for tree in range(len(sums)):
        sums[tree] += weight if labels[tree] == wanted else 0.0
