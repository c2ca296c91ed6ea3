"""What models predict for test rows, and what metrics see of it."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, TypedDict

import attrs
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from silvics.arrays import Array, Floats, Ints, as_floats, read_only
from silvics.data.extra import as_extra
from silvics.data.predictions import Predictions
from silvics.experiment.datasets import row_weights
from silvics.files import Dataset


class Outputs(TypedDict):
    """A model's outputs for some rows of a data set: arrays, or from a journal, lists."""

    rows: ArrayLike
    predicted: ArrayLike
    proba: ArrayLike | None
    margins: ArrayLike | None  #: the decision function, `[row, class]`


class Tested(NamedTuple):
    """What a metric is worked out from."""

    predictions: Predictions
    margins: Floats | None = None
    #: For a function of the model: the estimator, and X and y as it takes them.
    arguments: tuple[object, ...] = ()


@attrs.frozen(eq=False, slots=False)
class Truth:
    """The targets, weights and extra columns of a data set, as metrics see them."""

    dataset: Dataset
    #: The data set that `dataset` is a part of. All folds take their classes from it.
    whole: Dataset = attrs.field(default=attrs.Factory(lambda self: self.dataset, takes_self=True))

    @cached_property
    def classes(self) -> pd.Index:
        """Sorted, or in the order of their category. Regression has none."""
        if self.whole.regression:
            return pd.Index([])
        return pd.Index(np.asarray(pd.factorize(self.whole.y, sort=True)[1]))

    @cached_property
    def positive(self) -> int:
        """The position of the class that a metric of two classes looks for."""
        labels = self.classes.tolist()
        if len(labels) != 2:
            return 1
        if set(labels) in ({0, 1}, {-1, 1}):
            return int(labels.index(1))
        counts = np.bincount(self.encoded(self.whole.y), row_weights(self.whole))
        return int(counts[1] <= counts[0])

    @cached_property
    def y(self) -> Array:
        return self.encoded(self.dataset.y)

    @cached_property
    def weights(self) -> Floats:
        return row_weights(self.dataset)

    @cached_property
    def _extra(self) -> dict[str, Array]:
        return dict(as_extra(self.dataset.extra, len(self.y)))

    def encoded(self, labels: ArrayLike) -> Array:
        """Classes as their positions, or numbers as floats."""
        labels = np.asarray(labels).ravel()
        if self.whole.regression:
            if np.isnan(numbers := as_floats(labels)).any():  # else means would skip the fold
                raise ValueError("it predicted NaN")
            return numbers
        positions: Ints = self.classes.get_indexer(labels)
        if positions.min() < 0:
            raise ValueError(f"it predicted {labels[positions.argmin()]!r}, which is not a class")
        return positions

    def tested(self, folds: Sequence[Outputs]) -> Tested:
        """The outputs of one fold, or of several together, beside the truth about their rows."""
        rows = np.concatenate([fold["rows"] for fold in folds])
        proba = _joined([fold["proba"] for fold in folds])
        margins = _joined([fold["margins"] for fold in folds])
        predictions = Predictions(
            y=read_only(self.y[rows]),
            predicted=read_only(np.concatenate([fold["predicted"] for fold in folds])),
            weights=read_only(self.weights[rows]),
            classes=read_only(self.classes.to_numpy()),
            positive=self.positive,
            proba=proba,
            scores=margins if proba is None else proba,
            extra={name: read_only(column[rows]) for name, column in self._extra.items()},
            folds=read_only(np.repeat(range(len(folds)), [np.size(f["rows"]) for f in folds])),
        )
        return Tested(predictions, margins)


def _joined(parts: Sequence[ArrayLike | None]) -> Floats | None:
    present = [part for part in parts if part is not None]
    return read_only(np.concatenate(present)) if len(present) == len(parts) else None
