"""Check a pool or a rule that came from a plugin or a file, before any kernel trusts it."""

from collections.abc import Container, Mapping

import numpy as np

from silvics.data.schema import Schema
from silvics.ensemble.members import Member
from silvics.ensemble.pool import Pool
from silvics.ensemble.rules import DynamicRule
from silvics.tree.tree import Tree
from silvics.tree.validity import check_tree, check_values, first_unsound

#: Pools inside pools, which are predicted by recursion.
MAX_NESTING = 20


def check_pool(
    pool: Pool, schema: Schema, n_classes: int, sound: Container[Tree] = (), depth: int = 0
) -> None:
    """Raise a ValueError that says what is wrong. The trees in `sound` have sound splits."""
    if not isinstance(pool, Pool) or not pool.trees:
        raise ValueError(f"it is {pool!r}, not a Pool with at least one tree")
    if depth > MAX_NESTING:
        raise ValueError(f"its pools are nested more than {MAX_NESTING} deep")
    for member in pool.members:
        if not isinstance(member, Member):
            if not isinstance(member, Tree) or member not in sound:
                check_tree(member, schema, n_classes, signed=pool.link is not None)
            elif n_classes and not pool.link and member.held_values is not member.held("counts"):
                check_values(member, member.values)  # which a pool's criterion may have made signed
        elif member.n_classes != n_classes:
            raise ValueError(f"a {member.name} has {member.n_classes} classes, not {n_classes}")
        else:
            _check_votes_of(member, pool.link)
            if isinstance(member.predictor, Pool):
                check_pool(member.predictor, schema, n_classes, sound, depth + 1)
    pool.check_rule()


def check_new_values(pool: Pool, before: Pool) -> None:
    """The same, for a pool that has the splits of a sound one."""
    may_be_signed = before.link is not None and pool.link is None
    for position, (member, old) in enumerate(zip(pool.members, before.members)):
        if isinstance(member, Member):
            _check_votes_of(member, pool.link)
        elif member is not old or may_be_signed:
            try:
                check_values(member, member.values, signed=pool.link is not None)
            except ValueError as error:
                raise ValueError(f"in tree {position}, {error}") from None
    pool.check_rule()


def check_dynamic_rule(rule: DynamicRule) -> None:
    if not hasattr(rule.combiner, "predict_proba"):
        raise ValueError("a DynamicRule's combiner needs a method predict_proba")
    if not isinstance(rule.state, Mapping) or not all(
        isinstance(name, str) and isinstance(array, np.ndarray) and array.dtype.kind in "biuf"
        for name, array in rule.state.items()
    ):
        raise ValueError("a DynamicRule's state must map names to arrays of numbers")
    if rule.rehearsal is not None and not callable(rule.rehearsal):
        raise ValueError("a DynamicRule's rehearsal must be a function of no arguments")


def _check_votes_of(member: Member, link: str | None) -> None:
    if (votes := member.held_values) is None:
        return
    is_square = votes.shape == (member.n_classes,) * 2
    if not (is_square and (np.isfinite(votes).all() if link else first_unsound(votes) < 0)):
        raise ValueError(
            f"the votes of a {member.name} are {votes.tolist()}; each label needs finite values, "
            "none negative and not all zero, unless there is a link"
        )
