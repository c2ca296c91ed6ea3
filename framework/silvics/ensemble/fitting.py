"""Fitting: plain functions from settings and a table to a model.

The estimators, `shrink` and the runner of experiments all come through here.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, cast

import attrs
import numpy as np

from silvics.arrays import Ints
from silvics.data.binning import discretise
from silvics.data.ranking import has_many_values, rank_many_values
from silvics.data.resolution import with_unresolved_marked
from silvics.data.table import Table
from silvics.ensemble.class_order import sorted_pool, sorted_table, sorted_tree, sorting_order
from silvics.ensemble.class_weights import by_class, class_factors, weigh_classes
from silvics.ensemble.cross_fitting import with_out_of_sample
from silvics.ensemble.evidence import Evidence
from silvics.ensemble.folds import hold_out
from silvics.ensemble.model import Model
from silvics.ensemble.pool import Pool
from silvics.ensemble.selection import Chooser, Keep, Score
from silvics.ensemble.stages import as_it_predicts, generate_pool
from silvics.protocols import (
    AnyCriterion,
    AnySelector,
    Combiner,
    Discretiser,
    PoolGenerator,
    TreePruner,
)
from silvics.registry import check_targets, declared
from silvics.tree.criterion.influence import influence_of
from silvics.tree.grow.grower import Grower
from silvics.tree.grow.planning import spreads_missing
from silvics.tree.grow.settings import Settings


@attrs.frozen
class TreeSettings:
    """How each tree is grown."""

    criterion: AnyCriterion
    pruner: TreePruner | None
    limits: Settings
    class_weight: Mapping[Any, float] | str | None = None
    discretiser: Discretiser | None = None

    def encoded(self, table: Table) -> Table:
        """The rows to grow on, with the ranks and bins that are learned from them."""
        check_targets("criterion", self.criterion, table.n_targets)
        check_targets("pruner", self.pruner, table.n_targets)
        check_targets("discretiser", self.discretiser, table.n_targets)
        table = with_unresolved_marked(table)
        is_textbook = self.limits.nominal_split or declared(self.criterion, "textbook_nominal")
        if not is_textbook and any(map(has_many_values, table.schema.features)):
            table = rank_many_values(table, influence_of(self.criterion, table))
        if self.discretiser is not None:
            table = discretise(self.discretiser, table)
        if spreads_missing(self.limits, self.criterion, table):
            return attrs.evolve(table, schema=table.schema.with_missing_levels())
        return table

    def grower(self, table: Table, n_jobs: int | None = None) -> Grower:
        return Grower(table, self.criterion, self.pruner, self.limits, n_jobs)


@attrs.frozen
class PoolSettings:
    """Where an ensemble's trees come from. Equal settings and rows give the same pool."""

    tree: TreeSettings
    source: PoolGenerator | Model  #: what grows the pool, or a forest that is fitted already
    held_out: float  #: the share of the rows that the trees do not see
    seed: int
    #: What the evidence weighs the classes by: the tree's `class_weight`, or a given forest's.
    class_weight: Any = None


@attrs.frozen
class SelectionSettings:
    """Which trees of a pool are kept, and how they are combined."""

    selector: AnySelector | None  #: None keeps every candidate
    combiner: Combiner | None  #: None keeps the pool's rule
    keep: Keep
    score: Score  #: what a search for `keep` maximises
    shortlist: int | None = None
    #: Whether the selector and an additive combiner see the validation rows. If they see the
    #: training rows, the others only judge, and a search is not flattered.
    on_validation: bool = False


class Grown(NamedTuple):
    """A pool on the rows that it grew on, and on the validation rows, which may be the same."""

    training: Evidence
    validation: Evidence


class Fit(NamedTuple):
    """A fitted ensemble, and how its trees were chosen."""

    model: Model
    selected: Ints  #: the kept trees' positions in the pool
    keep_scores: dict[int, float]  #: the validation score of each size that was searched
    candidates: Evidence  #: what the selector saw


def fit_tree(settings: TreeSettings, table: Table, seed: int | None = None) -> Model:
    table = weigh_classes(settings.encoded(table), settings.class_weight)
    tree = settings.grower(table).grow(table.weights, seed)
    if (order := sorting_order(table)) is not None:
        table, tree = sorted_table(table, order), sorted_tree(tree, order)
    return Model.of_tree(table.schema, table.classes, tree)


def grow_pool(
    settings: PoolSettings, table: Table, validation: Table | None, n_jobs: int | None
) -> Grown:
    source, seed, class_weight = settings.source, settings.seed, settings.class_weight

    def grown(pool: Pool, whole: Pool, table: Table, validation: Table | None) -> Grown:
        weights = None if class_weight is None else by_class(table, class_weight)
        training = Evidence(pool, table, seed, n_jobs, whole=whole, class_weights=weights)
        return Grown(training, training if validation is None else training.on(validation))

    if isinstance(source, Model):
        return grown(source.pool, source.pool, table, validation)
    check_targets("pool", source, table.n_targets)
    if settings.held_out:
        table, validation = hold_out(table, settings.held_out, seed)
    plain = table
    pool, table, weighed = _generated(settings, plain, n_jobs)
    validation = None if validation is None else validation.recoded(table.schema)
    if not pool.all_trees or declared(source, "out_of_sample"):
        if len(weighed) < len(table):  # the rows of a class of no weight are never predicted
            is_weighed = class_factors(table, settings.tree.class_weight) > 0
            table, plain = (each.take(np.flatnonzero(is_weighed)) for each in (table, plain))

        def regrow(training: Ints, held: Ints) -> tuple[Pool, Table]:
            again, encoded, _ = _generated(settings, plain.take(training), n_jobs)
            return again, plain.take(held).recoded(encoded.schema)

        pool = with_out_of_sample(pool, weighed, regrow, seed)
    whole = as_it_predicts(source, Evidence(pool, weighed, seed, n_jobs))
    if (order := sorting_order(table)) is not None:
        pool, whole = sorted_pool(pool, order), sorted_pool(whole, order)
        table = sorted_table(table, order)
        validation = None if validation is None else sorted_table(validation, order)
    return grown(pool, whole, table, validation)


def _generated(
    settings: PoolSettings, table: Table, n_jobs: int | None
) -> tuple[Pool, Table, Table]:
    """The generator's pool, the rows as it has them encoded, and those with their class weights."""
    generator, tree = cast(PoolGenerator, settings.source), settings.tree
    grows_trees = declared(generator, "grows_trees", True)
    table = tree.encoded(table) if grows_trees else table
    weighed = weigh_classes(table, tree.class_weight)
    grower = tree.grower(weighed, n_jobs) if grows_trees else None
    return generate_pool(generator, weighed, grower, settings.seed), table, weighed


#: `grow_pool`, or something that stands in for it to share one pool among several models.
GrowPool = Callable[[PoolSettings, Table, Table | None, int | None], Grown]


def select_and_combine(
    settings: SelectionSettings, grown: Grown, notation: Mapping[str, Any] | None = None
) -> Fit:
    evidence = grown.validation if settings.on_validation else grown.training
    chooser = Chooser(evidence, grown.validation, settings.selector, settings.combiner)
    chooser = chooser.shortlisted(settings.shortlist)
    selection, scores = chooser.choose(settings.keep, settings.score)
    schema, classes = evidence.table.schema, evidence.table.classes
    model = Model(schema, classes, selection.pool, selection.dynamic, notation)
    model.pool.share_router(evidence.pool)
    return Fit(model, selection.kept, scores, chooser.evidence)
