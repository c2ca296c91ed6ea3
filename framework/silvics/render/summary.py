"""A model in a few lines."""

from collections.abc import Iterator, Sequence

import numpy as np

from silvics.data.schema import FEW_VALUES, Bins
from silvics.ensemble.members import Member
from silvics.ensemble.model import Model
from silvics.ensemble.pool import Pool
from silvics.registry import describe
from silvics.render.wording import counted, quoted
from silvics.tree.tree import Tree

_LISTED = 10


def size_of(model: Model) -> str:
    """Such as "10 trees with 1,204 leaves"."""
    trees = list(_all_trees(model.pool))
    leaves = counted(sum(tree.n_leaves for tree in trees), "leaf", "leaves")
    members = "" if model.pool.all_trees else f"{counted(len(model.pool), 'member')}, of "
    return f"{members}{counted(len(trees), 'tree')} with {leaves}"


def _all_trees(pool: Pool) -> Iterator[Tree]:
    """Also those of the members that are pools or Silvics models."""
    for member in pool.members:
        if not isinstance(member, Member):
            yield member
            continue
        inner = getattr(member.predictor, "model", member.predictor)
        if isinstance(inner, Pool | Model):
            yield from _all_trees(inner.pool if isinstance(inner, Model) else inner)


def summary(model: Model) -> list[str]:
    """Its size, its classes, and its features from the most important down."""
    importances, names = model.importances(), model.schema.names
    order = np.argsort(-importances, kind="stable").tolist()
    features = [f"{quoted(names[at])} {importances[at]:.0%}" for at in order]
    classes = [quoted(label) for label in model.classes]
    target = f"{counted(len(classes), 'class', 'classes')}: {_listed(classes)}"
    target = "It predicts a number" if model.is_regression else target
    lines = [
        f"{size_of(model)}, of depth {max(tree.depth for tree in _all_trees(model.pool)):,}",
        f"It predicts {model.schema.n_targets} targets" if model.schema.target_widths else target,
        f"{counted(len(names), 'feature')}, by importance: {_listed(features)}",
    ]
    ranked = [quoted(name) for name in model.schema.ranked]
    binned = [
        quoted(each.name) for each in model.schema.features if isinstance(each.encoding, Bins)
    ]
    if ranked:
        lines.append(f"Over {FEW_VALUES} values, so ranked by the target: {_listed(ranked)}")
    if binned:
        lines.append(f"Cut into intervals: {_listed(binned)}")
    if model.dynamic is not None:
        name = describe("combiner", model.dynamic.combiner)
        lines.append(f"The combiner {name} weighs the trees anew for each row.")
    return lines


def _listed(words: Sequence[str]) -> str:
    more = f" and {len(words) - _LISTED:,} more" if len(words) > _LISTED else ""
    return ", ".join(words[:_LISTED]) + more
