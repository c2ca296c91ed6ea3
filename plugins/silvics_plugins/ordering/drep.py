"""DREP: diversity regularised ensemble pruning."""

import math
from collections.abc import Iterator

import attrs
import numpy as np

from silvics import TIE, Bools, Evidence, Floats
from silvics_plugins._shared.ordering import Ordering, take_best
from silvics_plugins.ordering.vote import Vote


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
        vote = Vote.empty(evidence)
        yield vote.add_best(vote.matches(vote.y, vote.weights))
        winner, disagreement = vote.winner.copy(), -vote.matches(vote.winner, vote.weights)
        while vote.left.any():
            n_considered = max(math.ceil(self.rho * vote.left.sum() - TIE), 1)
            excluded = vote.left.copy()
            _take_best(disagreement, excluded, n_considered)
            yield vote.add_best(np.where(excluded, -np.inf, vote.gains()))
            changed = vote.weights * (vote.winner != winner)  # few rows, and the rest cost nothing
            disagreement += vote.matches(winner, changed) - vote.matches(vote.winner, changed)
            winner = vote.winner.copy()


def _take_best(scores: Floats, left: Bools, n_trees: int) -> None:
    """As `take_best`, so many times. Only trees that tie with the last go one by one."""
    clearly_better = left & (scores > np.sort(scores[left])[-n_trees] + len(scores) * TIE)
    left &= ~clearly_better
    for _ in range(n_trees - np.count_nonzero(clearly_better)):
        take_best(scores, left)
