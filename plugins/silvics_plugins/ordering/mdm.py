"""MDM: margin distance minimisation."""

from collections.abc import Iterator

import attrs
import numpy as np

from silvics import Evidence
from silvics_plugins._shared.ordering import Ordering, take_best
from silvics_plugins.ordering.signatures import means_and_products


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
        scores, left = self.p * evidence.n_trees * means, np.ones(evidence.n_trees, bool)
        while left.any():
            yield (tree := take_best(scores, left))
            scores -= products[tree]
