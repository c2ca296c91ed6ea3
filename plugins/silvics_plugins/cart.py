"""CART's split criterion."""

from typing import Any

import attrs

from silvics import Floats, gini_gain, hookimpl

CITATION = "Breiman, Friedman, Olshen and Stone (1984), Classification and Regression Trees"


@attrs.frozen
class Gini:
    """The fall in Gini impurity."""

    citation = CITATION
    convex = True
    symmetric = True

    def score(self, counts: Floats) -> float:
        return gini_gain(counts)


@hookimpl
def silvics_criteria() -> dict[str, Any]:
    return {"gini": Gini}
