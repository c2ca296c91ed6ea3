"""KNORA: the k nearest oracles, by elimination or by union."""

import attrs

from silvics_plugins.dynamic.competence import ALL, BEST, LocalCombiner, Method, local_accuracy

CITATION = (
    "Ko, Sabourin and Britto (2008), "
    "From dynamic classifier selection to dynamic ensemble selection"
)


def unbroken_run(query: int, neighbour: int, truth: int, unbroken: bool) -> tuple[bool, bool]:
    return True, unbroken & (neighbour == truth)


@attrs.frozen
class KnoraE(LocalCombiner):
    """The trees that are right on the longest run of nearest validation rows vote."""

    citation = CITATION

    def _definition(self) -> tuple[Method, int]:
        return unbroken_run, BEST


@attrs.frozen
class KnoraU(LocalCombiner):
    """Each tree votes once for each of the `k` nearest validation rows that it gets right."""

    citation = CITATION

    def _definition(self) -> tuple[Method, int]:
        return local_accuracy, ALL
