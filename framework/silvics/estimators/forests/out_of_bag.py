"""Judge a forest on rows that its trees were not grown on."""

import math
import warnings
from collections.abc import Iterator

import attrs
import numpy as np

from silvics.arrays import Bools, Floats, Ints
from silvics.data.table import Table
from silvics.ensemble.evidence import Evidence
from silvics.ensemble.fitting import PoolSettings, grow_pool
from silvics.ensemble.model import Model
from silvics.estimators.forests.bags import Bag, TrainingRows
from silvics.registry import with_options

N_FOLDS = 10


def needs_folds(model: Model, rows: TrainingRows, never_out: Bools) -> Bools:
    """The rows of the training table that out-of-bag trees cannot judge, and cross-validation must.

    Ranking a feature by the target leaks every label into every tree, even with cross-fitted
    ranks. And a heavy row, as of a rare class that is balanced, is in every sample of any forest.
    """
    return never_out[rows.in_table] & rows.is_weighted | bool(model.schema.ranked)


def folds(
    settings: PoolSettings, table: Table, n_trees: int, n_jobs: int | None
) -> Iterator[tuple[Ints, Evidence]]:
    """Each fold's rows, and on them a pool that was grown, ranks and all, on the other rows."""
    source = with_options("pool", settings.source, {"n_trees": n_trees, "first_tree": 0})
    settings = attrs.evolve(settings, source=source)
    fold_of = (
        np.random.default_rng(settings.seed).permutation(len(table))[table.originals()] % N_FOLDS
    )
    for fold in np.unique(fold_of):
        held, rest = np.flatnonzero(fold_of == fold), np.flatnonzero(fold_of != fold)
        yield held, grow_pool(settings, table.take(rest), table.take(held), n_jobs).validation


def out_of_bag_outputs(
    model: Model, bags: list[Bag], X: object, table: Table, n_jobs: int | None
) -> Floats:
    """The outputs `[row, column]` for X of the trees that did not draw each row; NaN if all did.

    `table` holds the training rows before any feature was ranked.
    """
    rows = bags[-1].rows
    pool = attrs.evolve(model.pool, times_drawn=lambda tree: bags[tree].times())
    outputs = pool.out_of_bag(model.table_of(X), n_jobs)
    unjudged = needs_folds(model, rows, np.isnan(outputs[:, 0]))
    if unjudged.any() and len(table) > 1:
        in_input = np.arange(rows.n_rows)[rows.in_table]
        n_trees = math.ceil(len(bags) / math.e)  # as many as a row is out of the bag of
        for held, evidence in folds(rows.settings, table, n_trees, n_jobs):
            predicted = evidence.whole.predict_proba(evidence.table, n_jobs)
            outputs[in_input[held[unjudged[held]]]] = predicted[unjudged[held]]
    warn_of_unjudged(np.isnan(outputs[:, 0]))
    return outputs


def warn_of_unjudged(never_out: Bools) -> None:
    if never_out.any():
        warnings.warn(
            f"Some inputs do not have OOB scores: {never_out.sum()} of {len(never_out)} rows are "
            "in every tree's sample. They get NaN, and are not scored. Grow more trees, or lower "
            "max_samples",
            stacklevel=2,
        )
