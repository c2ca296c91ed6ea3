"""Predictions for the training rows, each from a model that was fitted without that row."""

import functools
from collections.abc import Callable

import attrs
import numpy as np

from silvics.arrays import Floats, Ints
from silvics.data.table import Table
from silvics.ensemble.members import Member
from silvics.ensemble.pool import Pool
from silvics.tree.tree import Tree

N_FOLDS = 5


def out_of_fold(
    predict: Callable[[Ints, Ints], Floats], table: Table, seed: int, n_folds: int = N_FOLDS
) -> Floats:
    """`predict(training_rows, held_rows)` for each of some stratified folds, in the rows' order."""
    if len(table) < 2:
        raise ValueError("With n_samples=1, no member can be judged on rows that it did not see")
    order = np.random.default_rng(seed).permutation(len(table))
    order = order[np.argsort(table.strata[order], kind="stable")]
    folds = np.empty(len(table), np.intp)
    folds[order] = np.arange(len(table)) % n_folds
    held = [np.flatnonzero(folds == fold) for fold in range(min(n_folds, len(table)))]
    parts = [predict(np.flatnonzero(folds != fold), rows) for fold, rows in enumerate(held)]
    return np.concatenate(parts).take(np.argsort(np.concatenate(held)), axis=0)


def with_out_of_sample(
    pool: Pool, regrow: Callable[[Table], Pool], table: Table, seed: int
) -> Pool:
    """A pool that is not all trees, with out-of-sample predictions for each member that lacks them.

    A member that is a bagged pool gives those of its out-of-bag rows. For any other, the whole
    pool is grown again without each fold. Nothing is computed until a component asks.
    """

    def predict(training: Ints, held: Ints) -> Floats:
        again, rows = regrow(table.take(training)), table.take(held)
        if len(again) != len(pool):
            raise ValueError("on fewer rows the pool has other members; give Pool(out_of_sample=)")
        return np.stack([again.term(at, rows) for at in range(len(pool))], axis=1)

    cross_fitted = functools.cache(lambda: out_of_fold(predict, table, seed))

    def predictions_of(position: int, member: Member) -> Floats:
        inner = member.predictor
        if isinstance(inner, Pool) and inner.times_drawn is not None:
            bagged = inner.out_of_bag(table)
            if not np.isnan(bagged).any():
                return bagged
        return cross_fitted()[:, position]

    def judged(position: int, member: Tree | Member) -> Tree | Member:
        if isinstance(member, Tree) and pool.link is None:  # or it would have an unfair advantage
            member = Member(Pool([member]), pool.n_classes)
        if isinstance(member, Tree) or member.out_of_sample is not None:
            return member
        predictions = functools.cache(lambda: predictions_of(position, member))
        return attrs.evolve(member, out_of_sample=predictions)

    return attrs.evolve(pool, trees=[judged(*each) for each in enumerate(pool.members)])
