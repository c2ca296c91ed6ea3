"""Predictions for the training rows, each from a model that was fitted without that row."""

import functools
from collections.abc import Callable

import attrs
import numpy as np

from silvics.arrays import Floats, Ints
from silvics.data.table import Table
from silvics.ensemble.folds import has_copies, out_of_fold
from silvics.ensemble.members import Member
from silvics.ensemble.pool import Pool
from silvics.tree.tree import Tree


def with_out_of_sample(
    pool: Pool, table: Table, regrow: Callable[[Ints, Ints], tuple[Pool, Table]], seed: int
) -> Pool:
    """The pool with out-of-sample predictions for each member that lacks them.

    A member that is a bagged pool gives those of its out-of-bag rows. For any other,
    `regrow(training_rows, held_rows)` gives the pool of a fold's training rows, and the held rows
    as that pool encodes them. Nothing is computed until a component asks.
    """
    # Ranks and intervals are learned from every row's label, which leaks into out-of-bag rows.
    has_leaky_bags = table.schema.ranked or any(
        feature.nominal and feature.encoding is not None for feature in table.schema.features
    )

    def predict(training: Ints, held: Ints) -> Floats:
        again, rows = regrow(training, held)
        if len(again) != len(pool):
            raise ValueError("on fewer rows the pool has other members; give Pool(out_of_sample=)")
        return np.stack([again.term(at, rows) for at in range(len(pool))], axis=1)

    cross_fitted = functools.cache(lambda: out_of_fold(predict, table, seed))

    def predictions_of(position: int, member: Member) -> Floats:
        inner = member.predictor
        if isinstance(inner, Pool) and inner.times_drawn is not None and not has_leaky_bags:
            bagged = inner.out_of_bag(table)
            if not (np.isnan(bagged).any() or has_copies(table)):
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
