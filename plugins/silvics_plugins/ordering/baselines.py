"""The two selectors that any other has to beat."""

from collections.abc import Iterator

import attrs
import numpy as np

from silvics import Evidence
from silvics_plugins._shared.ordering import Ordering, descending


@attrs.frozen
class Top(Ordering):
    """The most accurate trees."""

    task = "any"

    def order(self, evidence: Evidence) -> Iterator[int]:
        return descending(evidence.accuracy)


@attrs.frozen
class Random(Ordering):
    """A seeded draw without replacement."""

    task = "any"

    def order(self, evidence: Evidence) -> Iterator[int]:
        yield from np.random.default_rng(evidence.seed).permutation(evidence.n_trees).tolist()
