"""The laws of an ensemble's stages: the pool generator, the selector and the combiner."""

import functools
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
from hypothesis import strategies as st

from silvics.arrays import Floats, Ints
from silvics.data.schema import Feature, Schema
from silvics.data.table import Table
from silvics.ensemble.evidence import Evidence
from silvics.ensemble.members import check_predictions
from silvics.ensemble.rules import DynamicRule
from silvics.ensemble.stages import (
    as_it_predicts,
    combine,
    declared_combiner,
    dynamic_proba,
    generate_pool,
    is_dynamic,
    judged_proba,
    select_trees,
)
from silvics.protocols import AnySelector, Combiner, PoolGenerator
from silvics.registry import declared, errors_attributed_to
from silvics.testing import growing, strategies
from silvics.testing.assertions import close, require, require_same
from silvics.testing.laws import Case, Law, basic_laws, member_laws
from silvics.tree.grow.grower import Grower
from silvics.tree.grow.settings import Settings


def pool_laws(generator: PoolGenerator, regression: bool) -> Iterator[Law]:
    cases = _training_sets(regression)
    if combiner := declared(generator, "combiner"):
        yield Law(f"declared combiner: {combiner} exists", declared_combiner, basic=True)
    yield from basic_laws("returns sound trees, each with a weight", _pool, cases)
    yield Law("predicts each row, and judges each member, soundly", _predicts, cases)
    yield Law("grows the same pool on two threads", _threads_agree, cases)


@functools.cache
def _training_sets(regression: bool) -> st.SearchStrategy[Case]:
    tables = strategies.tables(regression).map(_learnable)
    return st.fixed_dictionaries({"table": tables, "seed": strategies.seeds()})


def _learnable(table: Table) -> Table:
    """With a feature that tells the rows apart: boosting may refuse rows that teach nothing."""
    schema = Schema((*table.schema.features, Feature(f"x{table.n_features}")))
    matrix = np.column_stack([table.values, np.arange(len(table))])
    return attrs.evolve(table, schema=schema, matrix=matrix)


def _pool(generator: PoolGenerator, table: Table, seed: int, n_jobs: int = 1) -> Case:
    grower = Grower(table, growing.plain_criterion(table), None, Settings(), n_jobs)
    pool = generate_pool(generator, table, grower, seed)
    return {"pool": as_it_predicts(generator, Evidence(pool, table, seed))}


def _predicts(generator: PoolGenerator, table: Table, seed: int) -> None:
    """A link can overflow, and a pool can tell of other rows than it was given."""
    pool = _pool(generator, table, seed)["pool"]
    check_predictions(pool.predict_proba(table), table.is_regression, "the pool")
    evidence = Evidence(pool, table, seed)
    for position in range(len(pool)):
        evidence.predictions(position)
    if pool.times_drawn is not None:
        pool.out_of_bag(table)


def _threads_agree(generator: PoolGenerator, **case: Any) -> None:
    require_same(_pool(generator, **case), _pool(generator, **case, n_jobs=2), "on two threads")


def selector_laws(selector: AnySelector, regression: bool) -> Iterator[Law]:
    cases = _selections(regression)
    yield from basic_laws("picks as many distinct trees as each size asks", _picks, cases)
    yield from member_laws(selector, _picks, cases)


@functools.cache
@st.composite
def _selections(draw: st.DrawFn, regression: bool) -> Case:
    evidence = draw(strategies.evidence(regression=regression))
    sizes = (draw(strategies.positions(evidence.n_trees)) + 1).tolist()
    return {"evidence": evidence, "sizes": sizes}


def _picks(selector: AnySelector, evidence: Evidence, sizes: list[int]) -> Case:
    chosen = select_trees(selector, evidence, sizes)
    return {f"size {size}": kept for size, kept in zip(sizes, chosen)}


def combiner_laws(combiner: Combiner, regression: bool) -> Iterator[Law]:
    cases, gives = _queries(regression), "finite numbers" if regression else "shares of 1"
    yield from basic_laws(f"fits a rule that gives {gives}", _predictions, cases)
    yield from member_laws(combiner, _predictions, cases)
    if is_dynamic(combiner):
        yield Law("predicts a row the same alone as among others", _row_by_row, cases)
        yield Law("gives shares of 1 for the rows that it was fitted on", _rehearses, cases)
    if hasattr(combiner, "weigh"):
        yield Law("weighs each tree in each row, and gives some tree a weight", _weighs, cases)


@functools.cache
@st.composite
def _queries(draw: st.DrawFn, regression: bool) -> Case:
    evidence = draw(strategies.evidence(regression=regression))
    kept = draw(strategies.positions(evidence.n_trees))
    return {"evidence": evidence, "kept": kept, "query": draw(strategies.queries(evidence.table))}


def _fitted(
    combiner: Combiner, evidence: Evidence, kept: Ints, query: Table
) -> tuple[DynamicRule | None, Evidence]:
    """The rule, and what the kept trees do on the query's rows."""
    pool, rule = combine(combiner, evidence, kept)
    return rule, Evidence(pool, query)


def _proba(rule: DynamicRule | None, query: Evidence) -> Floats:
    return query.pool.predict_proba(query.table) if rule is None else dynamic_proba(rule, query)


def _predictions(combiner: Combiner, **case: Any) -> Case:
    proba = _proba(*_fitted(combiner, **case))
    return {f"query row {row}": shares for row, shares in enumerate(proba)}


def _row_by_row(combiner: Combiner, **case: Any) -> None:
    rule, query = _fitted(combiner, **case)
    for row, among in enumerate(_proba(rule, query)):
        alone = _proba(rule, query.on(query.table.take(slice(row, row + 1))))[0]
        otherwise = "Query row {row} gets {among} among the others, but {alone} alone"
        require(close(among, alone), otherwise, row=row, among=among, alone=alone)


def _rehearses(combiner: Combiner, evidence: Evidence, kept: Ints, query: Table) -> None:
    judged_proba(combine(combiner, evidence, kept), evidence, kept)


def _weighs(combiner: Combiner, **case: Any) -> None:
    rule, query = _fitted(combiner, **case)
    if rule is None or not hasattr(combiner, "weigh"):
        return
    with errors_attributed_to("combiner", combiner):
        weights = np.asarray(combiner.weigh(rule.state, query), dtype=float)
    got, shape = weights.shape, (query.n_rows, query.n_trees)
    require(got == shape, "Its shape is {got}, not {shape}", got=got, shape=shape)
    for row, each in enumerate(weights):
        sound = each.min() >= 0 and 0 < each.sum() < np.inf
        require(sound, "The trees' weight in query row {row} is {each}", row=row, each=each)
