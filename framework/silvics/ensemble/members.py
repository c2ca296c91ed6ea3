"""Members of a pool that are not trees: other pools, whole models and stored predictions."""

from collections.abc import Callable, Hashable
from typing import Any, NoReturn, Protocol

import attrs
import numpy as np
from numpy.typing import ArrayLike

from silvics.arrays import Array, Floats, Ints, as_floats, as_shares
from silvics.data.decoding import rows_like
from silvics.data.table import Table

#: In regression, a member's blocks are so many quantile ranges of its predictions.
N_REGRESSION_BLOCKS = 10


class Predictor(Hashable, Protocol):
    def predict_proba(self, table: Table, n_jobs: int | None = None) -> Floats:
        """The probabilities `[row, class]`; in regression, the numbers `[row, 1]`."""


@attrs.frozen(eq=False, repr=False)
class WholeModel:
    """A fitted Silvics `Model`, or anything with scikit-learn's `predict`."""

    model: Any
    #: The user's label for each of the model's classes. Regression has none; nor, until its
    #: pool is checked, has an estimator that a plugin has fitted on the class codes.
    classes: Array = attrs.field(factory=lambda: np.empty(0))
    #: Whether it takes the user's own rows. One that a plugin has fitted takes `table.matrix`.
    takes_source: bool = True
    #: No rows of the X that it was fitted on, to tell the types of the columns; or None.
    template: Any = None

    def predict_proba(self, table: Table, n_jobs: int | None = None) -> Floats:
        X = rows_like(table, self.template) if self.takes_source else table.matrix
        model = self.model
        if table.is_regression:
            numbers = model.predict(X) if hasattr(model, "predict") else model.predict_proba(X)
            return np.asarray(numbers, float).reshape(len(table), 1)
        labels = self.labels_in(table)
        if hasattr(model, "predict_proba"):
            return in_columns_of(table, model.predict_proba(X), labels)
        known = getattr(model, "classes_", np.arange(len(labels)))
        return in_columns_of(table, np.equal.outer(np.ravel(model.predict(X)), known), labels)

    def labels_in(self, table: Table) -> Array:
        """The table's label for each of the model's classes."""
        if len(self.classes):
            return self.classes
        codes = np.asarray(self.model.classes_)
        if not np.isin(codes, np.arange(table.n_classes)).all():
            name = type(self.model).__name__
            raise ValueError(f"a {name} was not fitted on the class codes, table.y")
        return table.classes[codes.astype(np.intp)]


def in_columns_of(table: Table, proba: Array, classes: Array) -> Floats:
    """Probabilities of some classes, in any order, as those of all the table's."""
    position_of = {label: position for position, label in enumerate(table.classes.tolist())}
    wide = np.zeros((len(proba), table.n_classes))
    wide[:, [position_of[label] for label in classes.tolist()]] = proba
    return wide


@attrs.frozen(eq=False, repr=False)
class StoredPredictions:
    """What some model predicted, `[row, class]`, for the rows that a table's source numbers."""

    predictions: Array

    def predict_proba(self, table: Table, n_jobs: int | None = None) -> Floats:
        if table.source is None or table.source.n_rows != len(self.predictions):
            raise ValueError("stored predictions exist only for the rows that they were given for")
        rows = table.source.positions
        return self.predictions if rows is None else self.predictions[rows]


@attrs.frozen(eq=False, repr=False)
class Member:
    """A member that has no leaves. In their place it has a block for each class that it predicts.

    So it has `labels`, `n_nodes` and `with_values`, as a tree does, and nothing else of a tree.
    """

    predictor: Predictor  #: a `Pool`, a `WholeModel` or `StoredPredictions`
    n_classes: int  #: 0 in regression
    #: What it predicts `[block, class]`, as for a hard vote. None is its own probabilities.
    held_values: Floats | None = None
    #: Gives its predictions for the training rows, each made without that row.
    out_of_sample: Callable[[], Floats] | None = None

    def __repr__(self) -> str:
        return f"Member({self.name})"

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or name in attrs.fields_dict(Member):
            raise AttributeError(name)
        raise AttributeError(
            f"a {self.name} is no tree, so it has no {name!r}. A component that reads the insides "
            "of trees should declare needs_trees = True"
        )

    @property
    def name(self) -> str:
        return type(getattr(self.predictor, "model", self.predictor)).__name__

    @property
    def is_regression(self) -> bool:
        return not self.n_classes

    @property
    def n_nodes(self) -> int:
        return self.n_classes or N_REGRESSION_BLOCKS

    @property
    def labels(self) -> Ints:
        """The class that each block predicts."""
        own = self.held_values
        return np.arange(self.n_classes) if own is None else own.argmax(axis=1)

    def with_values(self, values: ArrayLike) -> "Member":
        """A copy that predicts `values[label]` where this one predicts `label`."""
        values = as_floats(values)
        if self.is_regression or values.shape != (self.n_classes,) * 2:
            raise ValueError(f"a {self.name} has no nodes for values of the shape {values.shape}")
        return attrs.evolve(self, held_values=values)

    def blocks(self, own: Floats) -> Ints:
        """Each row's block, given what the predictor says."""
        if not self.is_regression:
            return np.asarray(own.argmax(axis=1))
        edges = np.quantile(own, np.arange(1, N_REGRESSION_BLOCKS) / N_REGRESSION_BLOCKS)
        return np.asarray(np.searchsorted(edges, own[:, 0]))

    def predictions(self, own: Floats, link: str | None = None) -> Floats:
        """What the member adds in a pool with that link, given what the predictor says."""
        if self.held_values is None:
            return own
        return (self.held_values if link else as_shares(self.held_values))[self.blocks(own)]

    def ask(self, table: Table, n_jobs: int | None = None) -> Floats:
        """What the predictor says of some rows."""
        own = self.predictor.predict_proba(table, n_jobs)
        if isinstance(self.predictor, WholeModel):
            if len(own) != len(table):
                raise ValueError(f"{self.name} gave {len(own)} predictions for {len(table)} rows")
            check_predictions(own, self.is_regression, f"the member {self.name}")
        return own


#: Probabilities in float32, or rounded for a file, add up to 1 within this.
_SUM_TOLERANCE = 1e-3


def check_predictions(predictions: Array, is_regression: bool, owner: str) -> None:
    """Raise a ValueError unless each row `[..., class]` is one number, or shares of 1."""
    sums = predictions @ np.ones(predictions.shape[-1], predictions.dtype)
    if is_regression:
        if np.isfinite(sums).all():
            return
        is_sound, wanted = np.isfinite(sums), "a finite number"
    else:
        if predictions.min() >= 0 and max(sums.max() - 1, 1 - sums.min()) <= _SUM_TOLERANCE:
            return
        is_sound = (predictions >= 0).all(axis=-1) & (np.abs(sums - 1) <= _SUM_TOLERANCE)
        wanted = "probabilities that add up to 1"
    *member, row = np.argwhere(~is_sound)[0].tolist()
    owner = f"member {member[0]} of {owner}" if member else owner
    raise ValueError(f"For row {row}, {owner} predicts {predictions[*member, row]}, not {wanted}")
