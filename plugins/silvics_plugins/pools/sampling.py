"""Rows drawn without replacement: subsamples, and stratified folds that keep copies together."""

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


def stratified_folds(table: Table, originals: Ints, n_folds: int, seed: int) -> list[Ints]:
    """The rows of each fold, given `table.originals()`. None is empty, so there may be fewer."""
    order = _stratified_originals(table, originals, seed)
    folds = (order[fold::n_folds] for fold in range(min(n_folds, len(order))))
    return [np.flatnonzero(np.isin(originals, fold)) for fold in folds]


def stratified_share(table: Table, originals: Ints, share: float, seed: int) -> Ints:
    """A share of the rows, which leaves out at least one row of each class."""
    order = _stratified_originals(table, originals, seed)
    is_taken = np.diff(np.floor(np.arange(len(order) + 1) * share)) > 0
    if not table.is_regression:
        is_taken[np.unique(table.y[order], return_index=True)[1]] = False
    return np.flatnonzero(np.isin(originals, order[is_taken]))


def _stratified_originals(table: Table, originals: Ints, seed: int) -> Ints:
    weights = np.bincount(originals, table.weights, len(table)).astype(float)
    return stratified_order(table.with_weights(weights), seed)
