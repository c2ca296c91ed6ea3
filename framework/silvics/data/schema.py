"""What each column of a table means."""

from collections.abc import Iterable
from functools import cached_property
from typing import Literal, TypeAlias, TypeVar

import attrs
import numpy as np

from silvics.arrays import Array, Bools, Floats, Ints, read_only

Level: TypeAlias = str | bool | int | float | None

#: A nominal feature with more values than this has many, and is easy to overfit.
FEW_VALUES = 16
_FEW_GROUPS = 4
_A = TypeVar("_A", bound=Array)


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


def _as_levels(given: Iterable[Level]) -> tuple[Level, ...]:
    return tuple(given)


@attrs.frozen
class Feature:
    """One column, as trees see it.

    Parameters
    ----------
    name : str
        The column's name.
    kind : {"number", "date", "nominal"}
        A date is held as seconds since 1970, and splits as a number does. A nominal (categorical)
        value is held as its position in `levels`, and an unseen value as `len(levels)`.
    levels : tuple
        The sorted values of a nominal feature. The last is None if a missing value was seen.
    encoding : Ranks, Bins or None
        What turns the user's column into this one, if the two are of different kinds.

    Examples
    --------
    >>> from silvics import Feature
    >>> Feature("outlook", "nominal", ("rainy", "sunny")).nominal
    True
    """

    name: str
    kind: Literal["number", "date", "nominal"] = "number"
    levels: tuple[Level, ...] = attrs.field(default=(), converter=_as_levels)
    encoding: Ranks | Bins | None = None

    def __attrs_post_init__(self) -> None:
        if self.kind not in (("nominal",) if self.levels else ("number", "date")):
            raise ValueError(
                f"The feature {self.name!r} is of the kind {self.kind!r}, with {len(self.levels)} "
                "levels. A 'nominal' feature needs levels, and a 'number' or a 'date' has none"
            )

    @classmethod
    def encoded(cls, name: str, encoding: Ranks | Bins) -> "Feature":
        """A number for ranks. For bins, a nominal feature whose levels number them from 0."""
        if isinstance(encoding, Ranks):
            return cls(name, encoding=encoding)
        return cls(name, "nominal", (*range(len(encoding.cuts) + 1), None), encoding)

    @property
    def nominal(self) -> bool:
        """Whether its values have no order, as with text and categories."""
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


def _as_features(given: Iterable[Feature]) -> tuple[Feature, ...]:
    features = tuple(given)
    if not all(isinstance(each, Feature) for each in features):
        raise ValueError(f"A schema is made of silvics.Feature objects, not of {features[:3]}")
    return features


@attrs.frozen(slots=False)
class Schema:
    """What the columns of a table mean.

    Parameters
    ----------
    features : sequence of Feature
        The features, in order.
    named : bool
        Whether the names are the user's own. The columns of a frame are then matched by name.
    target_widths : tuple of int
        Empty for one target. With several, each target's number of output columns: its number of
        classes, or 1 for a number. Outputs hold the targets' columns side by side.
    unresolved : tuple of int
        The positions of the features whose training values float32 is too coarse for.

    Examples
    --------
    >>> from silvics import Feature, Schema
    >>> schema = Schema([Feature("age"), Feature("sex", "nominal", ("f", "m"))])
    >>> schema.names, schema.nominal.tolist()
    (['age', 'sex'], [False, True])
    """

    features: tuple[Feature, ...] = attrs.field(converter=_as_features)
    named: bool = False
    target_widths: tuple[int, ...] = attrs.field(default=(), kw_only=True)
    unresolved: tuple[int, ...] = attrs.field(default=(), kw_only=True, eq=False)

    def __getstate__(self) -> dict[str, object]:
        """Without the cached arrays, which would come back writable, and so compile again."""
        return attrs.asdict(self, recurse=False)

    @classmethod
    def of_numbers(cls, n_features: int, names: list[str] | None = None) -> "Schema":
        """The schema of so many numeric features, which by default are named x0, x1 and so on."""
        features = tuple(map(Feature, names or default_names(n_features)))
        return cls(features, named=names is not None)

    @property
    def names(self) -> list[str]:
        """The names of the features."""
        return [feature.name for feature in self.features]

    @property
    def n_targets(self) -> int:
        """The number of columns of y."""
        return len(self.target_widths) or 1

    @cached_property
    def target_starts(self) -> Ints:
        """Each target's first output column."""
        return read_only(np.cumsum([0, *self.target_widths[:-1]]))

    def by_target(self, outputs: _A) -> list[_A]:
        """Classes `[column]` or outputs `[..., column]`, cut into a part for each target."""
        return np.split(outputs, self.target_starts[1:], axis=-1)  # type: ignore[return-value]

    @cached_property
    def n_levels(self) -> Ints:
        """The number of levels of each feature; 0 unless it is nominal."""
        return read_only(np.array([len(feature.levels) for feature in self.features], np.intp))

    @cached_property
    def nominal(self) -> Bools:
        """Which features are nominal."""
        return read_only(self.n_levels > 0)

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
