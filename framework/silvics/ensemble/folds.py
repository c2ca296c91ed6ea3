"""Stratified splits of a table's rows: one hold-out, or the folds of a cross-validation.

A row and its copies stay together.
"""

from collections.abc import Callable

import numpy as np

from silvics.arrays import Floats, Ints
from silvics.data.table import Table

N_FOLDS = 5


def _stratified_order(table: Table, originals: Ints, seed: int) -> Ints:
    """The originals by class or target, and otherwise shuffled. Every k-th makes a fair sample."""
    order = np.random.default_rng(seed).permutation(np.unique(originals))
    return order[np.argsort(table.strata[order], kind="stable")]


def hold_out(table: Table, share: float, seed: int) -> tuple[Table, Table]:
    """The rows to grow on, with at least one of each class, and a share that is held out."""
    originals = table.originals()
    order = _stratified_order(table, originals, seed)
    held = np.diff(np.floor(np.arange(len(order) + 1) * share + 0.5)) > 0
    groups = np.zeros(len(table)) if table.is_regression else table.strata
    classes, first_rows = np.unique(groups[order], return_index=True)
    held[first_rows[~np.isin(classes, groups[order[~held]])]] = False
    if not held.any():
        raise ValueError(
            f"With n_samples={len(table)}, no row can be held out to validate on; "
            "pass X_val and y_val, or validation='training'"
        )
    is_held = np.isin(originals, order[held])
    return table.take(np.flatnonzero(~is_held)), table.take(np.flatnonzero(is_held))


def out_of_fold(predict: Callable[[Ints, Ints], Floats], table: Table, seed: int) -> Floats:
    """`predict(training_rows, held_rows)` for each fold, put together in the rows' order."""
    if len(table) < 2:
        raise ValueError("With n_samples=1, no member can be judged on rows that it did not see")
    originals, folds = table.originals(), np.empty(len(table), np.intp)
    order = _stratified_order(table, originals, seed)
    folds[order] = np.arange(len(order)) % N_FOLDS
    folds = folds[originals]
    held = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    parts = [predict(np.flatnonzero(folds != fold), rows) for fold, rows in enumerate(held)]
    return np.concatenate(parts).take(np.argsort(np.concatenate(held)), axis=0)


def has_copies(table: Table) -> bool:
    """If so, a row that is out of a tree's bag may have a copy in it."""
    return bool((table.originals() != np.arange(len(table))).any())
