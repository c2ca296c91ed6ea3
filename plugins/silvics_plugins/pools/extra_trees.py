"""Extremely randomised trees."""

from typing import ClassVar

import attrs

from silvics_plugins.pools.random_forest import RandomForest


@attrs.frozen
class ExtraTrees(RandomForest):
    """Each tree sees all the rows, and tries one random cut of each feature that it draws.

    The options are those of `random_forest`.
    """

    citation = "Geurts, Ernst and Wehenkel (2006), Extremely randomized trees"
    cuts: ClassVar[str] = "random"

    bootstrap: bool = False
