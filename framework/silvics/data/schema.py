"""What each column of a table means."""

from functools import cached_property
from typing import Literal, TypeAlias

import attrs
import numpy as np

from silvics.arrays import Bools, read_only

Level: TypeAlias = str | bool | int | float | None


@attrs.frozen
class Feature:
    """One column. A date is held as seconds since 1970, and splits as a number does.

    A nominal value is held as its position in `levels`. Those are sorted, and end in None if a
    missing value was seen. A value that was never seen is held as `len(levels)`.
    """

    name: str
    kind: Literal["number", "date", "nominal"] = "number"
    levels: tuple[Level, ...] = ()

    @property
    def nominal(self) -> bool:
        return self.kind == "nominal"


@attrs.frozen(slots=False)
class Schema:
    """The features of a table, in order."""

    features: tuple[Feature, ...]
    #: Whether the names are the user's own, by which the columns of a frame are then matched.
    named: bool = False

    @classmethod
    def of_numbers(cls, n_features: int, names: list[str] | None = None) -> "Schema":
        features = tuple(map(Feature, names or default_names(n_features)))
        return cls(features, named=names is not None)

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def nominal(self) -> Bools:
        """Which features are nominal."""
        return read_only(np.array([feature.nominal for feature in self.features], dtype=bool))

    @cached_property
    def all_numbers(self) -> bool:
        return all(feature.kind == "number" for feature in self.features)


def default_names(n_features: int) -> list[str]:
    return [f"x{position}" for position in range(n_features)]
