"""Ordering by the complementariness measure."""

from collections.abc import Iterator

import attrs

from silvics import Evidence
from silvics_plugins._shared.ordering import Ordering
from silvics_plugins.ordering.vote import Vote


@attrs.frozen
class Complementariness(Ordering):
    """Start from the best tree; add the one that is right on most rows where the vote is wrong."""

    citation = "Martínez-Muñoz and Suárez (2004), Aggregation ordering in bagging"

    def order(self, evidence: Evidence) -> Iterator[int]:
        vote = Vote.empty(evidence)
        yield vote.add_best(vote.matches(vote.y, vote.weights))
        while vote.left.any():
            yield vote.add_best(vote.matches(vote.y, vote.weights * (vote.winner != vote.y)))
