"""Reduce-error pruning of an ensemble."""

from collections.abc import Iterator

import attrs

from silvics import Evidence
from silvics_plugins._shared.ordering import Ordering
from silvics_plugins.ordering.vote import Vote


@attrs.frozen
class ReduceError(Ordering):
    """Add the tree that gives the vote the lowest error."""

    citation = "Margineantu and Dietterich (1997), Pruning adaptive boosting"

    def order(self, evidence: Evidence) -> Iterator[int]:
        vote = Vote.empty(evidence)
        while vote.left.any():
            yield vote.add_best(vote.gains())
