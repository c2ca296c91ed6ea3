"""LCA: local class accuracy."""

from typing import Literal

import attrs

from silvics_plugins.dynamic.competence import TIES, LocalCombiner, Method

CITATION = (
    "Woods, Kegelmeyer and Bowyer (1997), "
    "Combination of multiple classifiers using local accuracy estimates"
)


def local_precision(query: int, neighbour: int, truth: int, unbroken: bool) -> tuple[bool, bool]:
    return neighbour == query, truth == query


def local_recall(query: int, neighbour: int, truth: int, unbroken: bool) -> tuple[bool, bool]:
    return truth == query, neighbour == query


@attrs.frozen
class Lca(LocalCombiner):
    """Local class accuracy: the tree most often right, nearby, about the class that it predicts.

    Of the query's `k` nearest validation rows, those count that the tree gives the same label;
    with `kind="recall"`, those that truly have it. Tied trees vote, or the first one decides.
    """

    citation = CITATION

    ties: Literal["vote", "first"] = "vote"
    kind: Literal["precision", "recall"] = "precision"

    def _definition(self) -> tuple[Method, int]:
        method = {"precision": local_precision, "recall": local_recall}[self.kind]
        return method, TIES[self.ties]
