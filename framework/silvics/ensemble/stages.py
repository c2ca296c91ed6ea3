"""Call a pool generator, a selector or a combiner, and blame it by name for what is wrong."""

from collections.abc import Mapping, Sequence
from typing import TypeGuard

import attrs
import numpy as np

from silvics.arrays import Floats, Ints
from silvics.data.table import Table
from silvics.ensemble.evidence import Evidence
from silvics.ensemble.pool import Pool
from silvics.ensemble.rules import AdditiveRule, DynamicRule, Rule
from silvics.protocols import AnySelector, Combiner, DynamicCombiner, PoolGenerator
from silvics.registry import blaming, declared, defaults, fault, resolve
from silvics.tree.grow.grower import Grower
from silvics.tree.tree import Tree
from silvics.tree.validity import check_tree, check_values, first_unsound


def own_combiner(generator: PoolGenerator) -> Combiner | None:
    """The combiner that a pool generator declares. None keeps the rule of its pool."""
    combiner = declared(generator, "combiner", defaults.COMBINER)
    return None if combiner is None else resolve("combiner", combiner)


def is_dynamic(combiner: Combiner | None) -> TypeGuard[DynamicCombiner]:
    return hasattr(combiner, "predict_proba")


def generate_pool(generator: PoolGenerator, table: Table, grower: Grower, seed: int) -> Pool:
    """The generator's pool, with the rule of its own combiner."""
    with blaming("pool", generator):
        pool = generator.generate(table, grower, seed)
    try:
        if not isinstance(pool, Pool) or not pool.trees:
            raise ValueError(f"it is {pool!r}, not a Pool with at least one tree")
        for tree in pool.trees:
            if tree not in grower.grown:
                check_tree(tree, table.schema, table.n_classes)
        _check_weights(pool.weights, len(pool))
        check_rule(pool.rule, pool.trees)
    except ValueError as error:
        raise fault("pool", generator, f"returned an unsound pool: {error}") from None
    combiner = own_combiner(generator)
    if is_dynamic(combiner):
        return pool
    trees, rule = combine(combiner, Evidence(pool, table, seed), np.arange(len(pool)))
    return attrs.evolve(pool, trees=trees, rule=rule) if isinstance(rule, AdditiveRule) else pool


def select_trees(selector: AnySelector, evidence: Evidence, sizes: Sequence[int]) -> list[Ints]:
    """For each size, the ascending positions of the trees to keep."""
    with blaming("selector", selector):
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


def combine(
    combiner: Combiner | None, evidence: Evidence, kept: Ints
) -> tuple[tuple[Tree, ...], Rule]:
    """The kept trees, or those that the combiner puts in their places, and its rule for them.

    With no combiner they keep their pool's rule.
    """
    if combiner is None:
        return tuple(evidence.trees[tree] for tree in kept), evidence.pool.rule.only(kept)
    with blaming("combiner", combiner):
        rule = combiner.fit(evidence, kept.copy())
    return checked_result(combiner, rule, evidence, kept)


def checked_result(
    combiner: Combiner, rule: Rule | Pool, evidence: Evidence, kept: Ints
) -> tuple[tuple[Tree, ...], Rule]:
    """The trees and the rule that a combiner's answer stands for, if it is sound."""
    trees = tuple(evidence.trees[tree] for tree in kept)
    try:
        if isinstance(rule, Pool):
            if len(rule) != len(kept):
                raise ValueError(f"it is a Pool of {len(rule)} trees, in place of {len(kept)}")
            for tree in rule.trees:
                check_tree(tree, evidence.table.schema, evidence.n_classes)
            trees, rule = rule.trees, rule.rule
        check_rule(rule, trees)
    except ValueError as error:
        raise fault("combiner", combiner, f"returned an unsound rule: {error}") from None
    return trees, rule


def judged_proba(trees: Sequence[Tree], rule: Rule, evidence: Evidence, kept: Ints) -> Floats:
    """The probabilities of the evidence's own rows, by which a rule fitted on them is judged."""
    if isinstance(rule, AdditiveRule):
        if all(tree is evidence.trees[position] for tree, position in zip(trees, kept)):
            return evidence.proba(rule, kept)
        return Pool(trees, rule=rule).predict_proba(evidence.table, evidence.n_jobs)
    if rule.rehearsal is None:
        return dynamic_proba(rule, evidence.only(kept))
    with blaming("combiner", rule.combiner):
        proba = np.asarray(rule.rehearsal(), dtype=float)
    return _checked_proba(rule, proba, evidence)


def dynamic_proba(rule: DynamicRule, query: Evidence) -> Floats:
    """The probabilities of the query's rows. Its trees are the kept ones."""
    with blaming("combiner", rule.combiner):
        proba = np.asarray(rule.combiner.predict_proba(rule.state, query), dtype=float)
    return _checked_proba(rule, proba, query)


def check_rule(rule: Rule, trees: Sequence[Tree]) -> None:
    """Raise a ValueError that says what is wrong, unless the rule suits the trees."""
    if isinstance(rule, DynamicRule):
        if not is_dynamic(rule.combiner):
            raise ValueError("a DynamicRule's combiner needs a method predict_proba")
        if not isinstance(rule.state, Mapping) or not all(
            isinstance(name, str) and isinstance(array, np.ndarray) and array.dtype.kind in "biuf"
            for name, array in rule.state.items()
        ):
            raise ValueError("a DynamicRule's state must map names to arrays of numbers")
        if rule.rehearsal is not None and not callable(rule.rehearsal):
            raise ValueError("a DynamicRule's rehearsal must be a function of no arguments")
        return
    if not isinstance(rule, AdditiveRule):
        raise ValueError(f"it is {rule!r}, not an AdditiveRule or a DynamicRule")
    needs = f"it needs one array [node, class] for each of the {len(trees)} trees"
    if len(rule.values) != len(trees):
        raise ValueError(needs)
    _check_weights(rule.weights, len(trees))
    for position, tree in enumerate(trees):
        if rule.values.held[position] is not tree.held_values:
            values = rule.values[position]
            if values.shape != tree.values.shape:
                raise ValueError(needs)
            try:
                check_values(tree, values)
            except ValueError as error:
                raise ValueError(f"in tree {position}, {error}") from None


def _check_weights(weights: Floats, n_trees: int) -> None:
    if weights.shape != (n_trees,) or first_unsound(weights[None]) >= 0:
        raise ValueError(
            f"it needs {n_trees} finite weights, none negative and not all zero, but has {weights}"
        )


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
