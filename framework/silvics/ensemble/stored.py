"""A pool and a table that stand for stored predictions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from silvics.arrays import Array, as_floats, read_only
from silvics.data.encoding import without_weightless
from silvics.data.given import GivenRows
from silvics.data.labels import as_labels, as_target, encode_labels, find_classes
from silvics.data.schema import Schema
from silvics.data.table import Table
from silvics.ensemble.members import Member, StoredPredictions, check_predictions
from silvics.ensemble.pool import Pool


def stored_pool(
    given: ArrayLike | Mapping[Any, ArrayLike],
    y: Any,
    sample_weight: Any,
    classes: ArrayLike | None,
) -> tuple[Pool, Table]:
    """The table has one constant feature. A large array of floats is not copied."""
    members = list(given.values()) if isinstance(given, Mapping) else given
    if isinstance(members, list | tuple) and len(shapes := set(map(np.shape, members))) > 1:
        raise ValueError(
            f"The members' predictions have the shapes {sorted(shapes)}. All need the same rows, "
            "and a column for every class, with zeros for a class that a member never saw"
        )
    predictions = np.asarray(members)
    if predictions.dtype not in (np.float32, np.float64):
        predictions = np.array(as_floats(predictions, "predictions (probabilities, not labels)"))
    if predictions.ndim not in (2, 3) or not predictions.size:
        raise ValueError(
            "predictions must be probabilities [member, row, class], or in regression numbers "
            f"[member, row]; got the shape {predictions.shape}"
        )
    if predictions.ndim == 2:
        predictions = predictions[..., None]
    n_rows, n_columns = predictions.shape[1:]
    is_regression = n_columns == 1 and classes is None
    check_predictions(predictions, is_regression, "the predictions")
    if y is not None and len(y) != n_rows:
        raise ValueError(f"y has {len(y)} rows, but predictions[member, row] has {n_rows}")
    labels = None if y is None else as_labels(y, n_rows)
    if is_regression and labels is not None and _are_classes(labels, predictions):
        raise ValueError(
            "predictions [member, row] are for regression, but y holds labels. For classes, give "
            "the probability of each, [member, row, class]: np.stack([1 - p, p], axis=-1). "
            "For regression, give y as floats."
        )
    known = np.empty(0) if is_regression else _classes(classes, labels, n_columns)
    if isinstance(members, list | tuple) and not is_regression and classes is None:
        for own, member in zip(predictions, members):  # the array is then a copy
            own[:] = own[:, _columns_of(known, member)]
    if labels is not None:
        labels = as_target(labels) if is_regression else encode_labels(labels, known)
    source = GivenRows(None, n_rows)
    table = Table(Schema.of_numbers(1), np.zeros((n_rows, 1)), known, labels, source=source)
    if sample_weight is not None:
        table = without_weightless(table, sample_weight)
    return Pool(Member(StoredPredictions(own), len(known)) for own in read_only(predictions)), table


def _columns_of(classes: Array, member: object) -> list[int] | slice:
    """Where each class is in a frame whose columns are named after them, as a file's may be."""
    names, wanted = list(map(str, getattr(member, "columns", ()))), list(map(str, classes))
    return list(map(names.index, wanted)) if sorted(names) == sorted(wanted) else slice(None)


def _are_classes(labels: Array, predictions: Array) -> bool:
    """Whether y holds words; or integers, beside predicted labels or probabilities of a 1."""
    if labels.dtype.kind in "biu":
        is_binary = np.isin(labels, (0, 1)).all()
        are_shares = is_binary and predictions.min() >= 0 and predictions.max() <= 1
        return bool(are_shares or all(np.isin(own, labels).all() for own in predictions))
    return isinstance(labels[0], str)


def _classes(given: ArrayLike | None, labels: Array | None, n_columns: int) -> Array:
    if given is not None:
        classes = np.asarray(given)
        if classes.shape != (n_columns,) or len(set(classes.tolist())) != n_columns:
            raise ValueError(f"classes must be {n_columns} distinct labels, one for each column")
        return classes
    numbers = np.arange(n_columns)
    if labels is None:
        return numbers
    if len(present := find_classes(labels)) == n_columns:
        return present
    if present.dtype.kind in "iu" and np.isin(present, numbers).all():
        return numbers
    raise ValueError(
        f"y has {len(present)} classes, and the probabilities {n_columns} columns; "
        "give the label of each column in classes="
    )
