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

#: Shares are summed as whole multiples of 1 / this, since only sums of integers vectorise.
_WHOLE = 2.0**62


class Vote(NamedTuple):
    """The majority vote of the trees chosen so far."""

    #: The candidates' positions in the pool. The other arrays, and scores, are in this order.
    trees: Ints
    labels: Ints  #: `[row, tree]`
    correct: Bools  #: `[tree, row]`, by position in the pool
    y: Ints
    weights: Floats  #: as shares
    left: Bools  #: the trees that are not yet chosen
    counts: Ints  #: `[row, class]`
    winner: Ints  #: for each row, the first class with the most votes
    margins: Ints  #: for each row, the votes for its class less the most for any other

    @classmethod
    def empty(cls, evidence: Evidence) -> "Vote":
        trees = sorted(range(evidence.n_trees), key=lambda at: _precedence(evidence.trees[at]))
        labels = labels_by_row(evidence).take(trees, axis=1)
        return cls(
            np.array(trees),
            labels,
            evidence.correct,
            evidence.y.astype(labels.dtype),
            weight_shares(evidence),
            left=np.ones(evidence.n_trees, bool),
            counts=np.zeros((evidence.n_rows, evidence.n_classes), np.int32),
            winner=np.zeros(evidence.n_rows, labels.dtype),
            margins=np.zeros(evidence.n_rows, np.int32),
        )

    @property
    def n_chosen(self) -> int:
        return int(np.count_nonzero(~self.left))

    def add_best(self, scores: Floats) -> int:
        """Add the tree that is left with the best score, and give its position in the pool."""
        tied = self.left & (scores >= scores[self.left].max() - TIE)
        if np.count_nonzero(tied) > 1:
            scores = self._accuracy_where_close(tied)
        tree = take_best(scores, tied)
        self.left[tree] = False
        _add_vote(self, tree)
        return int(self.trees[tree])

    def _accuracy_where_close(self, trees: Bools) -> Floats:
        """The accuracy of some trees, with each row's weight times exp(−margin / √trees chosen).

        That root is the scale on which a margin varies by chance.
        """
        margins = self.margins / math.sqrt(max(self.n_chosen, 1))
        least = margins[self.weights > 0].min()
        weights = self.weights * np.exp(np.minimum(least - margins, 0))
        whole = (weights / weights.sum() * _WHOLE).astype(np.int64)
        scores = np.zeros(len(trees))
        scores[trees] = _weights_of_hits(self.correct, self.trees[trees], whole) / _WHOLE
        return scores

    def gains(self) -> Floats:
        """For each tree, the rise in the vote's accuracy if it were added."""
        gains = np.zeros(len(self.left))
        _add_gains(self, gains)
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
def _weights_of_hits(correct: Bools, trees: Ints, weights: Ints) -> Ints:
    sums = np.zeros(len(trees), np.int64)
    for at, tree in enumerate(trees):
        hits, total = correct[tree], 0
        for row in range(len(weights)):
            total += weights[row] if hits[row] else 0
        sums[at] = total
    return sums


def _winner_with(counts: Ints, winner: int, label: int) -> int:
    """The class that wins after one more vote for `label`."""
    return label if counts[label] + (label < winner) >= counts[winner] else winner


@kernel(allocates=False)
def _add_vote(vote: Vote, tree: int) -> None:
    for row in range(len(vote.y)):
        label = vote.labels[row, tree]
        vote.winner[row] = _winner_with(vote.counts[row], vote.winner[row], label)
        vote.counts[row, label] += 1
        if label == vote.y[row]:
            vote.margins[row] += 1
        else:
            lead = vote.counts[row, vote.y[row]] - vote.counts[row, label]
            vote.margins[row] = min(vote.margins[row], lead)


@kernel(allocates=False)
def _add_gains(vote: Vote, gains: Floats) -> None:
    for row in range(len(vote.y)):
        if abs(vote.margins[row]) > 1:
            continue  # as on most rows, one more vote changes nothing
        counts, winner, truth = vote.counts[row], vote.winner[row], vote.y[row]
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
