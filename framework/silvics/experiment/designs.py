"""How a data set is divided into training and test rows."""

import copy
import itertools
import reprlib
import warnings
from collections.abc import Iterable, Iterator
from numbers import Integral, Real
from typing import Any, Protocol, TypeAlias, runtime_checkable

import attrs
import numpy as np
import pandas as pd
from sklearn import model_selection

from silvics.arrays import Ints
from silvics.files import Dataset

_NOISE_STREAM = 1  # the models get the same seed, and must not draw the same rows with it


@attrs.frozen(eq=False)
class Fold:
    """One division of the rows. Repeats and folds count from 1."""

    repeat: int
    number: int
    train: Ints
    test: Ints


@runtime_checkable
class Splitter(Protocol):
    """Such as scikit-learn's `TimeSeriesSplit`."""

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterable[tuple[Ints, Ints]]: ...


@attrs.frozen
class CrossValidation:
    """Stratified folds, as scikit-learn's `RepeatedStratifiedKFold` makes. Groups stay whole."""

    folds: int
    repeats: int

    def split(self, dataset: Dataset, seed: int) -> Iterator[Fold]:
        classes, groups = _codes(dataset.y), _groups(dataset)
        units = len(classes) if groups is None else groups.max() + 1
        count = min(self.folds, units)
        can_stratify = not dataset.regression and np.bincount(classes).max() >= count
        if groups is None:
            make = model_selection.StratifiedKFold if can_stratify else model_selection.KFold
        elif can_stratify and count < units:
            make = model_selection.StratifiedGroupKFold
        else:
            make = model_selection.GroupKFold
        splitter = make(count, shuffle=True, random_state=np.random.RandomState(seed))
        for repeat in range(1, self.repeats + 1):
            with warnings.catch_warnings():  # a rare class is spread as evenly as it can be
                warnings.filterwarnings("ignore", "The least populated class")
                pairs = [pair for pair in splitter.split(classes, classes, groups) if len(pair[1])]
            yield from (Fold(repeat, number, *pair) for number, pair in enumerate(pairs, start=1))

    def __str__(self) -> str:
        times = f"{self.repeats} × " if self.repeats > 1 else ""
        return f"{times}{self.folds}-fold cross-validation"


@attrs.frozen
class HoldOut:
    """A stratified share of the rows, or a share of the groups, drawn anew for each repeat."""

    share: float
    repeats: int

    def split(self, dataset: Dataset, seed: int) -> Iterator[Fold]:
        classes, groups = _codes(dataset.y), _groups(dataset)
        counts = np.bincount(classes)
        strata = np.where(counts[classes] > 1, classes, counts.argmax())  # one row cannot be shared
        has_room = min(self.share, 1 - self.share) * len(strata) >= len(np.unique(strata))
        if groups is not None:
            make = model_selection.GroupShuffleSplit
        elif has_room and not dataset.regression:
            make = model_selection.StratifiedShuffleSplit
        else:
            make = model_selection.ShuffleSplit
        splitter = make(self.repeats, test_size=self.share, random_state=seed)
        for repeat, (train, test) in enumerate(splitter.split(strata, strata, groups), start=1):
            yield Fold(repeat, 1, np.sort(train), np.sort(test))

    def __str__(self) -> str:
        return f"{self.repeats} × {100 * self.share:g}% held out"


@attrs.frozen
class GivenTest:
    """The last rows are the test set. Repeats differ only in the models' seeds."""

    n_test: int
    repeats: int

    def split(self, dataset: Dataset, seed: int) -> Iterator[Fold]:
        train, test = np.split(np.arange(len(dataset.y)), [-self.n_test])
        return (Fold(repeat, 1, train, test) for repeat in range(1, self.repeats + 1))

    def __str__(self) -> str:
        return "given test rows" + (f", {self.repeats} seeds" if self.repeats > 1 else "")


@attrs.frozen
class BySplitter:
    """A scikit-learn splitter's folds. A repeat ends when a test row comes round again."""

    splitter: Splitter

    def split(self, dataset: Dataset, seed: int) -> Iterator[Fold]:
        splitter = copy.deepcopy(self.splitter)
        if getattr(splitter, "random_state", seed) is None:
            splitter.random_state = seed  # type: ignore[attr-defined]
        repeat, numbers, tested = 1, itertools.count(1), np.zeros(len(dataset.y), bool)
        for train, test in splitter.split(dataset.X, dataset.y, dataset.groups):
            if tested[test].any():
                repeat, numbers, tested = repeat + 1, itertools.count(1), np.zeros_like(tested)
            tested[test] = True
            yield Fold(repeat, next(numbers), np.asarray(train), np.asarray(test))

    def __str__(self) -> str:
        text = str(self.splitter)  # a repr can hold an address, or all the rows
        return type(self.splitter).__name__ if "=" in text or " at 0x" in text else text


#: A way to divide any data set. One seed always gives the same folds.
Design: TypeAlias = CrossValidation | HoldOut | GivenTest | BySplitter


def choose_design(
    folds: int | Splitter | None,
    repeats: int | None = None,
    holdout: float | None = None,
    n_test: int | None = None,
) -> Design:
    """The design that the settings ask for: by default, one round of ten folds."""
    ways = {"folds": folds, "holdout": holdout, "test": n_test}
    if len(given := [name for name, value in ways.items() if value is not None]) > 1:
        raise ValueError(f"{' and '.join(given)} each say how to divide the rows. Give only one.")
    if isinstance(folds, Splitter) and not isinstance(folds, str):
        if repeats not in (None, 1):
            raise ValueError("repeats does not apply to a splitter. Use one that repeats.")
        return BySplitter(folds)
    if repeats is None:
        repeats = 1 if holdout is None else 10
    repeats = whole_number("repeats", repeats, least=1)
    if n_test is not None:
        return GivenTest(n_test, repeats)
    if holdout is None:
        count = whole_number("folds", 10 if folds is None else folds, least=2)
        return CrossValidation(count, repeats)
    if not (isinstance(holdout, Real) and 0 < holdout < 1):
        raise ValueError(f"holdout must be a share between 0 and 1, such as 0.3, not {holdout!r}.")
    return HoldOut(float(holdout), repeats)


def with_label_noise(rows: Dataset, share: float, seed: int) -> Dataset:
    """The rows, with that share of them each given one of their other classes, drawn evenly."""
    codes = _codes(rows.y)
    examples = np.unique(codes, return_index=True)[1]  # a row of each class
    if not share or len(examples) < 2:
        return rows
    random = np.random.default_rng([seed, _NOISE_STREAM])
    hit = random.permutation(len(codes))[: round(share * len(codes))]
    codes[hit] = (codes[hit] + random.integers(1, len(examples), len(hit))) % len(examples)
    return attrs.evolve(rows, y=rows.y.iloc[examples[codes]].set_axis(rows.y.index))


def whole_number(name: str, value: object, *, least: int) -> int:
    """`value`, if it is a whole number that is not too small."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        shown = reprlib.repr(value)
        raise ValueError(f"{name} must be a whole number, at least {least}, not {shown}.")
    return int(value)


def _codes(column: pd.Series) -> Ints:
    codes: Ints = pd.factorize(column, sort=True, use_na_sentinel=False)[0]
    return codes


def _groups(dataset: Dataset) -> Ints | None:
    return None if dataset.groups is None else _codes(dataset.groups)
