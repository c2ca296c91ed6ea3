"""Fit any model on some rows of a data set, and get its outputs for others, timing both."""

from contextlib import suppress
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from silvics.arrays import Array, Floats, Ints
from silvics.data.encoding import Source, as_source
from silvics.ensemble.evidence import Evidence
from silvics.estimators.base import Estimator
from silvics.estimators.ensemble import EnsembleEstimator
from silvics.estimators.fitted import last_step
from silvics.estimators.inputs import Inputs
from silvics.experiment import rivals
from silvics.experiment.datasets import row_weights, take
from silvics.experiment.outputs import Outputs, Tested, Truth
from silvics.experiment.parts import parts_of
from silvics.experiment.sharing import SharedWork
from silvics.files import Dataset


@attrs.frozen(eq=False)
class Trained:
    """A fitted estimator, with the coding that its rows and labels went through."""

    estimator: BaseEstimator
    coder: rivals.Coder
    seconds: float = 0.0
    labels: Array | None = None
    """If it was fitted on positions in place of labels, what they stand for."""
    candidates: Evidence | None = None
    """Of one of our ensembles, the evidence that its selector saw."""

    def decoded(self, predicted: Array) -> Array:
        return predicted if self.labels is None else self.labels[predicted]


class Trainer:
    """Fits models on one fold's training rows, and tests them on its test rows.

    Our models share the encoded rows, and ensembles their pools.
    """

    def __init__(self, train: Dataset, truth: Truth, test_rows: Ints) -> None:
        self.train, self.truth, self.test_rows = train, truth, test_rows
        self.test = take(truth.dataset, test_rows)
        self._weights = None if train.weights is None else row_weights(train)
        self._work = SharedWork()

    def fit(self, estimator: BaseEstimator) -> Trained:
        trained, seconds = self._work.timed(lambda: self._fit(estimator))
        return attrs.evolve(trained, seconds=seconds)

    def predict_training_rows(self, trained: Trained) -> Array:
        return trained.decoded(trained.estimator.predict(trained.coder(self.train.X)))

    def predict(self, trained: Trained) -> tuple[Outputs, Tested, float]:
        """The outputs for the test rows, what metrics see of them, and the seconds of `predict`."""
        model = trained.estimator
        X, coding = self._work.timed(lambda: trained.coder(self.test.X))
        predicted, seconds = self._work.timed(lambda: model.predict(X))
        proba = model.predict_proba(X) if hasattr(model, "predict_proba") else None
        for given in (predicted, proba):
            if given is not None and len(given) != len(self.test_rows):
                raise ValueError(f"it gave {len(given)} predictions for {len(self.test_rows)} rows")
        try:
            margins = _margins(model, X)
        except ValueError:  # as bagging's does, if a member's sample lacked a class
            margins = None
        outputs = Outputs(
            rows=self.test_rows,
            predicted=self.truth.encoded(trained.decoded(predicted)),
            proba=self._for_every_class(proba, trained),
            margins=self._for_every_class(margins, trained),
        )
        y = self.test.y.to_numpy()
        coded_y = y if trained.labels is None else pd.Index(trained.labels).get_indexer(y)
        arguments = (model, X.given if isinstance(X, Source) else X, coded_y)
        return outputs, self.truth.tested([outputs])._replace(arguments=arguments), coding + seconds

    def _for_every_class(self, columns: Floats | None, trained: Trained) -> Floats | None:
        """A class that the training rows lacked gets no probability, or the lowest margin."""
        if columns is None:
            return None
        table = np.full((len(columns), len(self.truth.classes)), min(columns.min(), 0), float)
        table[:, self.truth.encoded(trained.decoded(trained.estimator.classes_))] = columns
        return table

    def _fit(self, estimator: BaseEstimator) -> Trained:
        X, y, extra = self.train.X, self.train.y, self.train.extra
        # A user's subclass may read X itself.
        is_ours = type(estimator).__module__.startswith("silvics.")
        coder: rivals.Coder = self._source if is_ours else rivals.as_is
        if type(estimator).fit is EnsembleEstimator.fit:
            estimator.pool = rivals.with_coded_members(estimator.pool, X, self._has_gaps)
            rows = X if callable(estimator.scoring) else coder(X)  # so may a scorer
            fit = self._work.fit_ensemble(estimator, Inputs(rows, y, self._weights, extra=extra))
            coder = coder if fit.model.pool.all_trees else rivals.as_is
            return Trained(estimator, coder, candidates=fit.candidates)
        if isinstance(estimator, Estimator):
            self._fit_with_metadata(estimator, coder(X), y)
            return Trained(estimator, coder)
        coder = rivals.fit_coder(estimator, X, self._has_gaps)
        try:
            self._fit_with_metadata(estimator, coder(X), y.to_numpy())
        except ValueError:
            labels, positions = np.unique(y.to_numpy(), return_inverse=True)
            takes_labels = self.train.regression or rivals.takes_any_labels(estimator)
            if not takes_labels and labels.tolist() != [*range(len(labels))]:
                with suppress(ValueError):  # the labels were not at fault
                    self._fit_with_metadata(estimator, coder(X), positions)
                    return Trained(estimator, coder, labels=labels)
            raise
        return Trained(estimator, coder)

    def _fit_with_metadata(self, estimator: BaseEstimator, X: object, y: object) -> None:
        groups = None if self.train.groups is None else self.train.groups.to_numpy()
        rivals.fit(
            estimator, X, y, sample_weight=self._weights, groups=groups, extra=self.train.extra
        )

    def _source(self, X: object) -> Source:
        """The training or the test rows, which are then encoded once for all our models."""

        def once(key: object, compute: Any) -> Any:
            return self._work.once((id(X), key), compute)

        source: Source = once("source", lambda: as_source(X)._replace(once=once))
        return source

    @cached_property
    def _has_gaps(self) -> bool:
        return rivals.has_gaps(self.truth.whole.X)


def _margins(model: BaseEstimator, X: object) -> Floats | None:
    """The decision function `[row, class]`, if the model has one with a column for each class."""
    if not hasattr(model, "decision_function") or not hasattr(model, "classes_"):
        return None
    margins: Floats = model.decision_function(X)
    if margins.ndim == 1:
        return np.column_stack([-margins, margins])
    # Three classes make three pairs, so the shape alone does not show one against one.
    parts = parts_of(last_step(model)[0])
    by_pairs = any(getattr(part, "decision_function_shape", "") == "ovo" for part in parts)
    return None if by_pairs or margins.shape[1] != len(model.classes_) else margins
