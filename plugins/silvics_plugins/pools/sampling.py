"""Rows drawn without replacement: subsamples, and stratified folds."""

import math

import numpy as np

from silvics import Floats, Ints, Table
from silvics_plugins._shared.held_out import stratified_order


def subsample(weights: Floats, share: float, random: np.random.Generator) -> Floats:
    """The weights of a share of the rows that have any, and 0 for the others."""
    rows, drawn = np.flatnonzero(weights), np.zeros(len(weights))
    rows = random.choice(rows, math.ceil(share * len(rows)), replace=False, shuffle=False)
    drawn[rows] = weights[rows]
    return drawn


def stratified_folds(table: Table, n_folds: int, seed: int) -> list[Ints]:
    """The rows of each fold. None is empty, so a tiny table has fewer."""
    order = stratified_order(table, seed)
    return [np.sort(order[fold::n_folds]) for fold in range(min(n_folds, len(order)))]


def stratified_share(table: Table, share: float, seed: int) -> Ints:
    """A share of the rows, which leaves out at least one row of each class."""
    order = stratified_order(table, seed)
    is_taken = np.diff(np.floor(np.arange(len(order) + 1) * share)) > 0
    if not table.is_regression:
        is_taken[np.unique(table.y[order], return_index=True)[1]] = False
    return np.sort(order[is_taken])
