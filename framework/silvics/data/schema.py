"""What each column of a table means."""

from functools import cached_property
from typing import Literal, TypeAlias

import attrs
import numpy as np

from silvics.arrays import Bools, Floats, Ints, read_only

Level: TypeAlias = str | bool | int | float | None

#: A nominal feature with more values than this has many, and is easy to overfit.
FEW_VALUES = 16
_FEW_GROUPS = 4


@attrs.frozen
class Ranks:
    """How the levels of a nominal column are held as numbers, so that it splits in order."""

    levels: tuple[Level, ...]
    #: A whole number for each level. Levels may share one.
    ranks: tuple[int, ...]
    #: The rank of any other value. None if the order is the user's: such a value is then missing.
    unseen: int | None = None
    #: How many classes have a stretch of the order to themselves. Only growing needs to know.
    n_groups: int = attrs.field(default=1, eq=False)

    @property
    def learned(self) -> bool:
        """Whether the target gave the order, and not the user."""
        return self.unseen is not None

    def apply(self, codes: Floats) -> Floats:
        """The ranks for positions in `levels`."""
        return self._by_code[codes.astype(np.intp)]

    def between(self, low: float, high: float) -> Ints:
        """The positions in `levels` of the values with `low < rank <= high`, by rising rank."""
        order, rising = self._by_rank
        first, last = np.searchsorted(rising, [low, high], side="right")
        return order[first:last]

    @cached_property
    def _by_code(self) -> Floats:
        return np.array([*self.ranks, self.unseen], float)

    @cached_property
    def _by_rank(self) -> tuple[Ints, Floats]:
        order = np.argsort(self._by_code[:-1], kind="stable")
        return order, self._by_code[order]


@attrs.frozen
class Bins:
    """How a column of numbers or dates is held as intervals, so that it splits as a nominal one."""

    kind: Literal["number", "date"]
    #: Rising thresholds. A value that equals one belongs to the interval below it.
    cuts: tuple[float, ...]

    def apply(self, values: Floats) -> Floats:
        """The position of each value's interval. The missing ones come after the last."""
        intervals = np.searchsorted(self.cuts, values)
        return np.where(np.isnan(values), len(self.cuts) + 1.0, intervals)


@attrs.frozen
class Feature:
    """One column, as trees see it.

    A date is held as seconds since 1970, and splits as a number does. A nominal value is held as
    its position in `levels`. Those are sorted, and end in None if a missing value was seen. A
    value that was never seen is held as `len(levels)`.
    """

    name: str
    kind: Literal["number", "date", "nominal"] = "number"
    levels: tuple[Level, ...] = ()
    #: What turns the user's column into this one, if they are of different kinds.
    encoding: Ranks | Bins | None = None

    @classmethod
    def encoded(cls, name: str, encoding: Ranks | Bins) -> "Feature":
        """A number for ranks. For bins, a nominal feature whose levels number them from 0."""
        if isinstance(encoding, Ranks):
            return cls(name, encoding=encoding)
        return cls(name, "nominal", (*range(len(encoding.cuts) + 1), None), encoding)

    @property
    def nominal(self) -> bool:
        return self.kind == "nominal"

    @property
    def ranked(self) -> bool:
        """Whether it has many values, which were ranked by the target."""
        return isinstance(self.encoding, Ranks) and self.encoding.learned

    @property
    def source(self) -> "Feature":
        """The column as the user gives it."""
        if isinstance(self.encoding, Ranks):
            return Feature(self.name, "nominal", self.encoding.levels)
        return self if self.encoding is None else Feature(self.name, self.encoding.kind)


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
    def missing_codes(self) -> Floats:
        """What each feature's missing values are held as: the position of None, or else NaN."""
        codes = [
            len(feature.levels) - 1 if feature.levels[-1:] == (None,) else np.nan
            for feature in self.features
        ]
        return read_only(np.array(codes, float))

    @cached_property
    def always_searched(self) -> Bools:
        """The features that a forest tries at every node, beside those that it draws.

        Ranks that tell many classes apart stand for a column for each class, of which a draw
        would nearly always get some. Drawn as one feature, they would mostly give way to noise.
        """
        encodings = (feature.encoding for feature in self.features)
        flags = [isinstance(each, Ranks) and each.n_groups > _FEW_GROUPS for each in encodings]
        return read_only(np.array(flags, bool))

    def with_missing_levels(self) -> "Schema":
        """The schema in which no nominal feature takes a missing value for an unseen one."""
        features = (
            attrs.evolve(feature, levels=(*feature.levels, None))
            if feature.nominal and None not in feature.levels[-1:]
            else feature
            for feature in self.features
        )
        return attrs.evolve(self, features=tuple(features))

    @cached_property
    def all_numbers(self) -> bool:
        """Whether the user gives plain numbers, and the trees see them as they are."""
        return all(each.kind == "number" and each.encoding is None for each in self.features)

    @cached_property
    def source(self) -> "Schema":
        """The columns as the user gives them."""
        return attrs.evolve(self, features=tuple(feature.source for feature in self.features))

    @property
    def ranked(self) -> list[str]:
        """The names of the features of many values, which were ranked by the target."""
        return [feature.name for feature in self.features if feature.ranked]


def default_names(n_features: int) -> list[str]:
    return [f"x{position}" for position in range(n_features)]
