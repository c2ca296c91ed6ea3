"""The rows that each tree drew, and what the other trees predict for them."""

from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np

from silvics.arrays import Floats, Ints
from silvics.data.table import Table
from silvics.ensemble.evidence import Evidence
from silvics.ensemble.fitting import PoolSettings, grow_pool

N_FOLDS = 10


@attrs.frozen(eq=False)
class Samples:
    """A pool's samples. They are drawn again when asked for, so they take next to no memory."""

    times_drawn: Callable[[int], Ints] | None  #: None if each tree saw every row
    #: Which of the training table's rows the pool saw, as it does not a class of no weight.
    of_table: Ints | range
    #: Where the table's rows are in the user's X; None if it has them all.
    of_input: Ints | None

    @classmethod
    def of(cls, training: Evidence, sample_weight: Any, class_weight: Any) -> "Samples":
        table, of_input = training.table, None
        if sample_weight is not None and not (weights := np.asarray(sample_weight, float)).all():
            of_input = np.flatnonzero(weights)
        of_table: Ints | range = range(len(table))
        if isinstance(class_weight, Mapping) and not all(class_weight.values()):
            by_class = np.array([class_weight.get(label, 1) for label in table.classes.tolist()])
            of_table = np.flatnonzero(by_class[table.y])
        return cls(training.pool.times_drawn, of_table, of_input)

    def in_table(self, position: int) -> tuple[Ints, Ints]:
        """The rows of the training table in one tree's sample, and how often each was drawn."""
        times = (
            np.ones(len(self.of_table), int)
            if self.times_drawn is None
            else self.times_drawn(position)
        )
        drawn = np.flatnonzero(times)
        return drawn if isinstance(self.of_table, range) else self.of_table[drawn], times[drawn]

    def input_rows(self, position: int) -> Ints:
        rows = np.repeat(*self.in_table(position))
        return rows if self.of_input is None else self.of_input[rows]


def out_of_bag(training: Evidence, samples: Samples) -> Floats:
    """The outputs `[row, class]` of the trees that did not draw each row; NaN if all did."""
    table = training.table

    def times_drawn(position: int) -> Ints:
        rows, times = samples.in_table(position)
        return np.bincount(rows, times, len(table)).astype(np.intp)

    pool = attrs.evolve(training.whole, times_drawn=times_drawn)
    return pool.out_of_bag(table, training.n_jobs)


def out_of_fold(settings: PoolSettings, table: Table, n_jobs: int | None) -> Floats:
    """The outputs `[row, class]` of pools that are grown, ranks and all, without each row's fold.

    This stands in for `out_of_bag` where features are ranked by the target. The encoding leaks
    labels into out-of-bag rows: all the rows gave the order that every tree cuts.
    """
    folds = np.random.default_rng(settings.seed).permutation(len(table)) % N_FOLDS
    outputs = np.empty((len(table), max(table.n_classes, 1)))
    for fold in np.unique(folds):
        held, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        judge = grow_pool(settings, table.take(rest), table.take(held), n_jobs).validation
        outputs[held] = judge.whole.predict_proba(judge.table, n_jobs)
    return outputs
