"""Orientation ordering."""

from collections.abc import Iterator

import attrs

from silvics import TIE, Evidence
from silvics_plugins._shared.ordering import Ordering, descending
from silvics_plugins.ordering.signatures import means_and_products


@attrs.frozen
class Orientation(Ordering):
    """The trees whose signatures point most toward the rows that the pool finds hard.

    With c the mean signature, the reference is r = 1 − (Σc / c·c)·c. If there is none, because
    every row is equally hard, the most accurate trees come first.
    """

    citation = "Martínez-Muñoz and Suárez (2006), Pruning in ordered bagging ensembles"

    def order(self, evidence: Evidence) -> Iterator[int]:
        means, products = means_and_products(evidence)
        c_sum, c_c, s_c = means.mean(), products.mean(), products.mean(axis=1)
        if c_c <= TIE or 1 - c_sum**2 / c_c <= TIE:  # the second is r·r
            return descending(evidence.accuracy)
        return descending(means - c_sum / c_c * s_c)
