"""Stratified splits of a table's rows: one hold-out, or the folds of a cross-validation."""

from collections.abc import Callable

import numpy as np

from silvics.arrays import Floats, Ints
from silvics.data.table import Table

N_FOLDS = 5


def _stratified_order(table: Table, seed: int) -> Ints:
    """The rows by class or target, with equal ones shuffled. Every k-th makes a fair sample."""
    order = np.random.default_rng(seed).permutation(len(table))
    return order[np.argsort(table.strata[order], kind="stable")]


def hold_out(table: Table, share: float, seed: int) -> tuple[Table, Table]:
    """The rows to grow on, with at least one of each class, and a share that is held out."""
    order = _stratified_order(table, seed)
    held = np.diff(np.floor(np.arange(len(table) + 1) * share + 0.5)) > 0
    groups = np.zeros(len(table)) if table.is_regression else table.strata
    classes, first_rows = np.unique(groups[order], return_index=True)
    held[first_rows[~np.isin(classes, groups[order[~held]])]] = False
    if not held.any():
        raise ValueError(
            f"With n_samples={len(table)}, no row can be held out to validate on; "
            "pass X_val and y_val, or validation='training'"
        )
    return table.take(np.sort(order[~held])), table.take(np.sort(order[held]))


def out_of_fold(
    predict: Callable[[Ints, Ints], Floats], table: Table, seed: int, n_folds: int = N_FOLDS
) -> Floats:
    """`predict(training_rows, held_rows)` for each fold, put together in the rows' order."""
    if len(table) < 2:
        raise ValueError("With n_samples=1, no member can be judged on rows that it did not see")
    folds = np.empty(len(table), np.intp)
    folds[_stratified_order(table, seed)] = np.arange(len(table)) % n_folds
    held = [np.flatnonzero(folds == fold) for fold in range(min(n_folds, len(table)))]
    parts = [predict(np.flatnonzero(folds != fold), rows) for fold, rows in enumerate(held)]
    return np.concatenate(parts).take(np.argsort(np.concatenate(held)), axis=0)
