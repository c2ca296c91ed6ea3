"""Call a pool generator, a selector or a combiner, and name it in the error if it is at fault."""

from collections.abc import Sequence
from typing import NamedTuple, TypeGuard, cast

import attrs
import numpy as np

from silvics.arrays import Floats, Ints
from silvics.data.table import Table
from silvics.ensemble.evidence import Evidence
from silvics.ensemble.measuring import check_members
from silvics.ensemble.members import Member, WholeModel
from silvics.ensemble.pool import TERMS_ARE_NO_PREDICTIONS, Pool
from silvics.ensemble.rules import AdditiveRule, DynamicRule
from silvics.ensemble.transformed_rows import check_rows_were_real
from silvics.ensemble.validity import check_dynamic_rule, check_new_values, check_pool
from silvics.protocols import AnySelector, Combiner, DynamicCombiner, PoolGenerator
from silvics.registry import declared, defaults, errors_attributed_to, fault, resolve
from silvics.tree.grow.grower import Grower
from silvics.tree.tree import Tree


class Combined(NamedTuple):
    """What a combiner has made of the kept members. Those of weight 0 are still there."""

    pool: Pool
    dynamic: DynamicRule | None = None


def declared_combiner(generator: PoolGenerator) -> Combiner | None:
    combiner = declared(generator, "combiner")
    return None if combiner is None else resolve("combiner", combiner)


def is_dynamic(combiner: Combiner | None) -> TypeGuard[DynamicCombiner]:
    return hasattr(combiner, "predict_proba")


def generate_pool(generator: PoolGenerator, table: Table, grower: Grower | None, seed: int) -> Pool:
    """The generator's pool, once it is checked. A pool of whole estimators takes no grower."""
    with errors_attributed_to("pool", generator):
        pool = generator.generate(table, cast(Grower, grower), seed)
    try:
        pool = _with_labels(pool, table)
        check_pool(pool, table.schema, table.n_classes, () if grower is None else grower.grown)
        if grower is not None:
            check_rows_were_real(pool, table, grower)
        has_trees = any(isinstance(member, Tree) for member in pool.members)
        if pool.link is not None and has_trees and declared(generator, "out_of_sample"):
            raise ValueError(f"it declares out_of_sample, but {TERMS_ARE_NO_PREDICTIONS}")
    except ValueError as error:
        raise fault("pool", generator, f"returned an unsound pool: {error}") from None
    return pool


def _with_labels(pool: Pool, table: Table) -> Pool:
    """An estimator that a plugin has fitted knows its classes as codes, and may lack some."""
    if not isinstance(pool, Pool) or pool.all_trees:
        return pool

    def labelled(member: Tree | Member) -> Tree | Member:
        if not isinstance(member, Member) or member.is_regression:
            return member
        inner = member.predictor
        if isinstance(inner, Pool):
            inner = _with_labels(inner, table)
        elif isinstance(inner, WholeModel):
            inner = attrs.evolve(inner, classes=inner.labels_in(table))
        return attrs.evolve(member, predictor=inner, n_classes=table.n_classes)

    return attrs.evolve(pool, trees=map(labelled, pool.members))


def as_it_predicts(generator: PoolGenerator, evidence: Evidence) -> Pool:
    """The whole pool under its generator's own combiner.

    A pool that declares none is averaged, unless it has a link.
    """
    pool = evidence.pool
    name = declared(generator, "combiner", defaults.COMBINER if pool.link is None else None)
    combiner = None if name is None else resolve("combiner", name)
    if combiner is None or is_dynamic(combiner):
        return pool
    combined = combine(combiner, evidence, np.arange(len(pool))).pool
    return attrs.evolve(combined, times_drawn=pool.times_drawn)


def select_trees(selector: AnySelector, evidence: Evidence, sizes: Sequence[int]) -> list[Ints]:
    """For each size, the ascending positions of the members to keep."""
    check_members("selector", selector, evidence.pool)
    with errors_attributed_to("selector", selector):
        if hasattr(selector, "select"):
            chosen = [np.asarray(each) for each in selector.select(evidence, list(sizes))]
        else:
            chosen = [np.asarray(selector(evidence, size)) for size in sizes]
    if len(chosen) != len(sizes):
        raise fault("selector", selector, f"gave {len(chosen)} selections for {len(sizes)} sizes")
    for size, kept in zip(sizes, chosen):
        sound = (
            kept.shape == (size,) and kept.dtype.kind in "iu" and len(set(kept.tolist())) == size
        )
        if not (sound and kept.min() >= 0 and kept.max() < evidence.n_trees):
            wanted = f"{size} distinct positions from 0 to {evidence.n_trees - 1}"
            raise fault("selector", selector, f"was asked for {wanted}, but gave {kept}")
    return [np.sort(kept).astype(np.intp) for kept in chosen]


def combine(combiner: Combiner | None, evidence: Evidence, kept: Ints) -> Combined:
    """The kept members under the combiner's rule. With none they predict as in their pool."""
    if combiner is None:
        return Combined(evidence.as_in_whole(kept))
    check_members("combiner", combiner, evidence.pool)
    with errors_attributed_to("combiner", combiner):
        answer = combiner.fit(evidence, kept.copy())
    return checked_result(combiner, answer, evidence, kept)


def checked_result(
    combiner: Combiner, answer: AdditiveRule | DynamicRule | Pool, evidence: Evidence, kept: Ints
) -> Combined:
    """What a combiner's answer stands for, if it is sound."""
    before = evidence.pool.only(kept)
    try:
        if isinstance(answer, DynamicRule):
            check_dynamic_rule(answer)
            return Combined(before if before.link else Pool(before.trees), answer)
        if isinstance(answer, AdditiveRule):
            pool = before.with_rule(answer)
            check_new_values(pool, before)
            return Combined(pool)
        if not isinstance(answer, Pool):
            raise ValueError(f"it is {answer!r}, not an AdditiveRule or a DynamicRule or a Pool")
        if len(answer) != len(kept):
            raise ValueError(f"it is a Pool of {len(answer)} trees, in place of {len(kept)}")
        answer = _with_labels(answer, evidence.table)
        check_pool(answer, evidence.table.schema, evidence.n_classes)
        return Combined(answer)
    except ValueError as error:
        raise fault("combiner", combiner, f"returned an unsound rule: {error}") from None


def judged_proba(combined: Combined, evidence: Evidence, kept: Ints) -> Floats:
    """The probabilities of the evidence's own rows, by which a rule fitted on them is judged."""
    pool, rule = combined
    if rule is None:
        return evidence.proba(pool, kept)
    if rule.rehearsal is None:
        return dynamic_proba(rule, evidence.only(kept))
    with errors_attributed_to("combiner", rule.combiner):
        proba = np.asarray(rule.rehearsal(), dtype=float)
    return _checked_proba(rule, proba, evidence)


def dynamic_proba(rule: DynamicRule, query: Evidence) -> Floats:
    """The probabilities of the query's rows. Its trees are the kept ones."""
    with errors_attributed_to("combiner", rule.combiner):
        proba = np.asarray(rule.combiner.predict_proba(rule.state, query), dtype=float)
    return _checked_proba(rule, proba, query)


def _checked_proba(rule: DynamicRule, proba: Floats, query: Evidence) -> Floats:
    wanted = (query.n_rows, query.n_classes)
    if np.shape(proba) != wanted:
        what = f"gave probabilities of the shape {np.shape(proba)}, not {wanted}"
        raise fault("combiner", rule.combiner, what)
    if not (proba.min() >= 0 and np.abs(proba @ np.ones(query.n_classes) - 1).max() < 1e-6):
        row = np.argmin((proba >= 0).all(axis=1) & (np.abs(proba.sum(axis=1) - 1) < 1e-6))
        what = f"gave the probabilities {proba[row]} for row {row}; they must be shares of 1"
        raise fault("combiner", rule.combiner, what)
    return proba
