"""Selectors that build up a majority vote, and judge each candidate against the vote so far."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import attrs
import numpy as np

from silvics import TIE, Bools, Evidence, Floats, Ints, hookimpl, kernel
from silvics_plugins.ordering import Ordering, take_best
from silvics_plugins.pairs import labels_by_row, weight_shares


class Vote(NamedTuple):
    """The majority vote of the trees chosen so far."""

    labels: Ints  #: `[row, tree]`, of all the candidates
    y: Ints
    weights: Floats  #: as shares
    left: Bools  #: the trees that are not yet chosen
    counts: Ints  #: `[row, class]`
    winner: Ints  #: for each row, the first class with the most votes

    @classmethod
    def of_none(cls, evidence: Evidence) -> "Vote":
        labels = labels_by_row(evidence)
        return cls(
            labels,
            evidence.y.astype(labels.dtype),
            weight_shares(evidence),
            left=np.ones(evidence.n_trees, bool),
            counts=np.zeros((evidence.n_rows, evidence.n_classes), np.int32),
            winner=np.zeros(evidence.n_rows, labels.dtype),
        )

    def add_best(self, scores: Floats) -> int:
        tree = take_best(scores, self.left)
        _cast(self, tree)
        return tree

    def gains(self) -> Floats:
        """For each tree, the rise in the vote's accuracy if it were added."""
        gains = np.zeros(len(self.left))
        _add_gains(self, len(self.left) - int(self.left.sum()), gains)
        return gains

    def matches(self, wanted: Ints, weights: Floats) -> Floats:
        """For each tree, the weight of the rows on which it predicts the `wanted` class."""
        sums = np.zeros(len(self.left))
        _add_matches(self.labels, wanted, weights, sums)
        return sums


@attrs.frozen
class ReduceError(Ordering):
    """Add the tree that gives the vote the lowest error."""

    citation = "Margineantu and Dietterich (1997), Pruning adaptive boosting"

    def order(self, evidence: Evidence) -> Iterator[int]:
        vote = Vote.of_none(evidence)
        while vote.left.any():
            yield vote.add_best(vote.gains())


@attrs.frozen
class Complementariness(Ordering):
    """Start from the best tree; add the one that is right on most rows where the vote is wrong."""

    citation = "Martínez-Muñoz and Suárez (2004), Aggregation ordering in bagging"

    def order(self, evidence: Evidence) -> Iterator[int]:
        vote = Vote.of_none(evidence)
        yield vote.add_best(evidence.accuracy)
        while vote.left.any():
            yield vote.add_best(vote.matches(vote.y, vote.weights * (vote.winner != vote.y)))


@attrs.frozen
class Drep(Ordering):
    """Start from the best tree; of those that agree least with the vote, add the most helpful.

    `rho` is the share of the remaining trees that are considered at each step.
    """

    citation = "Li, Yu and Zhou (2012), Diversity regularized ensemble pruning"

    rho: float = attrs.field(
        default=0.25, validator=[attrs.validators.gt(0), attrs.validators.le(1)]
    )

    def order(self, evidence: Evidence) -> Iterator[int]:
        vote = Vote.of_none(evidence)
        yield vote.add_best(evidence.accuracy)
        while vote.left.any():
            dissent, passed_over = -vote.matches(vote.winner, vote.weights), vote.left.copy()
            for _ in range(max(math.ceil(self.rho * vote.left.sum() - TIE), 1)):
                take_best(dissent, passed_over)
            yield vote.add_best(np.where(passed_over, -np.inf, vote.gains()))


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


@hookimpl
def silvics_selectors() -> dict[str, Any]:
    return {"complementariness": Complementariness, "drep": Drep, "reduce_error": ReduceError}
