"""Selectors that steer the sum of the trees' signatures toward a point or along a direction.

A tree's signature is +1 on the rows that it gets right and −1 on the others. Both methods need only
the signatures' means and products, so after one pass over the rows no step looks at them again.
"""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from silvics import TIE, Evidence, Floats, hookimpl
from silvics_plugins.ordering import Ordering, falling, take_best
from silvics_plugins.pairs import outcomes


def means_and_products(evidence: Evidence) -> tuple[Floats, Floats]:
    """The weighted means over the rows of s_t, and of s_t × s_u."""
    a, b, c, d = outcomes(evidence)
    return np.diagonal(a - d), (a + d) - (b + c)


@attrs.frozen
class Mdm(Ordering):
    """Margin distance minimisation: add the tree that brings the margins nearest to `p`.

    A row's margin is the sum of the chosen trees' signatures, over the number of candidates.
    """

    citation = "Martínez-Muñoz and Suárez (2004), Aggregation ordering in bagging"

    p: float = attrs.field(
        default=0.075, validator=[attrs.validators.ge(0), attrs.validators.le(1)]
    )

    def order(self, evidence: Evidence) -> Iterator[int]:
        # All signatures are equally long, so ‖(S + s_t)/T − p‖² falls as s_t·(pT − S) rises.
        means, products = means_and_products(evidence)
        pull, left = self.p * evidence.n_trees * means, np.ones(evidence.n_trees, bool)
        while left.any():
            yield (tree := take_best(pull, left))
            pull -= products[tree]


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
            return falling(evidence.accuracy)
        return falling(means - c_sum / c_c * s_c)


@hookimpl
def silvics_selectors() -> dict[str, Any]:
    return {"mdm": Mdm, "orientation": Orientation}
