"""One tree of a model as a reader sees it. Text, DOT and the drawing are all made from this."""

import heapq
import math
import numbers
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import attrs
import numpy as np

from silvics.arrays import Floats
from silvics.data.schema import Bins, Feature
from silvics.ensemble.model import Model
from silvics.ensemble.rules import AdditiveRule
from silvics.registry import describe
from silvics.render.conditions import Among, Condition, Range, branches, narrowed
from silvics.render.wording import Wording, ranking_note
from silvics.tree.tree import Tree


def fixed_rule(model: Model, form: str) -> AdditiveRule:
    """The rule of a model that can be written out whole."""
    model.require(f"The {form} form")
    if model.dynamic is not None:
        raise ValueError(
            f"The combiner {describe('combiner', model.dynamic.combiner)!r} looks at each row "
            f"anew, so this model has no {form} form. Save it as a model file, or fit it "
            "with a combiner whose votes are fixed"
        )
    return model.pool.rule


def refuse_spreading(model: Model, form: str) -> None:
    """For a form in which each row takes one path."""
    if any(map(spreads, model.trees)):
        raise ValueError(
            f"This model spreads a missing value over all branches, which its {form} form cannot "
            'say. Export it as text or JSON, or fit it with missing="branch"'
        )


def spreads(tree: Tree) -> bool:
    return tree.missing_spreads is not None and bool(tree.missing_spreads.any())


class Step(NamedTuple):
    """A node, and the branch that leads to it."""

    node: int
    depth: int
    parent: int = -1  #: the node itself, for the rows that find no branch there
    condition: Condition | None = None


@attrs.frozen(slots=False)
class Outline:
    """The tree at `position`, down to a depth, or with its heaviest nodes open up to a size."""

    model: Model
    position: int = attrs.field()
    max_depth: int | None = attrs.field(default=None)
    max_leaves: int | None = attrs.field(default=None)

    @position.validator
    def _is_a_tree(self, _: Any, position: int) -> None:
        last = len(self.model.trees) - 1
        if not (isinstance(position, numbers.Integral) and 0 <= position <= last):
            raise ValueError(f"tree must be a position from 0 to {last}, not {position!r}")

    @max_depth.validator
    @max_leaves.validator
    def _is_a_limit(self, field: Any, limit: int | None) -> None:
        if not (limit is None or (isinstance(limit, numbers.Integral) and limit > 0)):
            raise ValueError(f"{field.name} must be None or at least 1, not {limit!r}")

    @property
    def tree(self) -> Tree:
        return self.model.trees[self.position]

    @cached_property
    def values(self) -> Floats:
        """Each node's class shares, or its number."""
        return self.model.pool.node_values(self.position)

    @cached_property
    def sizes(self) -> Floats:
        """The training weight of each node."""
        return self.tree.cover

    def feature(self, node: int) -> Feature:
        return self.model.schema.features[int(self.tree.feature[node])]

    def wording(self, node: int) -> Wording:
        return Wording(self.feature(node), exact=False)

    def branches(self, node: int) -> list[tuple[Condition, int]]:
        """The node's conditions, without the cases that never take a single branch."""
        feature, found = self.feature(node), []
        for condition, child in branches(self.tree, node):
            if isinstance(condition, Range) and not self._routes_missing(node):
                condition = condition._replace(missing=False)
            elif isinstance(condition, Among) and isinstance(feature.encoding, Bins):
                condition = narrowed(Among(frozenset(range(len(feature.levels)))), condition)
            found.append((condition, child))
        return found

    def spreads_at(self, node: int) -> bool:
        return self.tree.missing_spreads is not None and bool(self.tree.missing_spreads[node])

    def _routes_missing(self, node: int) -> bool:
        """Whether a missing number takes one branch. In a ranked feature it has a rank."""
        feature = self.feature(node)
        return not (feature.nominal or feature.ranked or self.spreads_at(node))

    def label(self, node: int) -> Any:
        """The class that a node predicts, or its number to a thousandth of the target's spread."""
        if self.tree.variance is None:
            return self.model.classes[self.values[node].argmax()]
        value, deviation = float(self.values[node, 0]), math.sqrt(self.tree.variance[0])
        return round(value, 3 - math.floor(math.log10(deviation))) if deviation else value

    def weight(self, node: int) -> str:
        size = self.sizes[node]
        return f"{size:.0f}" if 1e3 <= size < 1e12 else f"{size:.4g}"

    def figures(self, node: int) -> str:
        """The probability of a node's class, and the node's training weight."""
        share = "" if self.model.is_regression else f"p={self.values[node].max():.2f}, "
        return f"{share}n={self.weight(node)}"

    def folded(self, node: int) -> str:
        """What lies beneath a node that is not open; nothing for a leaf."""
        if node in self.opened or not self.tree.n_children[node]:
            return ""
        return f"[{self._leaves_beneath[node]:,} leaves]"

    @property
    def heading(self) -> str:
        """Which tree of an ensemble this is; nothing for a lone tree."""
        n_trees = len(self.model.trees)
        heading = f"Tree {self.position} of {n_trees}"
        if self.model.dynamic is None:
            heading += f", weight {float(self.model.pool.weights[self.position])!r}"
        return heading if n_trees > 1 else ""

    @cached_property
    def opened(self) -> set[int]:
        """The nodes whose children are shown. The root always is, unless it is a leaf."""
        opened, n_leaves, waiting = set(), 1, [(0.0, 0, 0)]
        while waiting:
            _, node, depth = heapq.heappop(waiting)
            children = self.tree.children(node)
            fits = node == 0 or n_leaves + len(children) - 1 <= (self.max_leaves or math.inf)
            if children and fits and depth != self.max_depth:
                opened.add(node)
                n_leaves += len(children) - 1
                for child in children:
                    heapq.heappush(waiting, (-float(self.sizes[child]), child, depth + 1))
        return opened

    def steps(self) -> Iterator[Step]:
        """Depth first from the root, and without recursion, since trees can be very deep."""
        stack: list[tuple[Step, dict[str, Condition]]] = [(Step(0, 0), {})]
        while stack:
            step, ranked = stack.pop()
            yield step
            if step.node not in self.opened or step.node == step.parent:
                continue
            feature = self.feature(step.node)
            for condition, child in reversed(self.branches(step.node)):
                known = ranked
                if feature.ranked:  # a branch names only the values that can reach it
                    condition = narrowed(ranked.get(feature.name), condition)
                    known = {**ranked, feature.name: condition}
                elif isinstance(condition, Range) and step.node in self._unmarked:
                    condition = condition._replace(missing=False)
                stack.append((Step(child, step.depth + 1, step.node, condition), known))

    @property
    def notes(self) -> list[str]:
        """How to read the branches of ranked features, and what missing values do."""
        shown = np.unique(self.tree.feature[list(self.opened)]).tolist()
        used = [self.model.schema.features[at] for at in shown]
        notes = [ranking_note(feature) for feature in used if feature.ranked]
        if any(map(self.spreads_at, self.opened)):
            notes.append("A missing value spreads over all branches, in proportion to their n.")
        if self._unmarked:
            notes.append(
                "Unless marked, a missing number takes the branch of larger n, "
                "or the first if equal."
            )
        return notes

    @cached_property
    def _unmarked(self) -> set[int]:
        """The numeric nodes of features for which missing values only ever follow the crowd.

        That is all of them on complete data, where "or missing" on every line would be clutter.
        """
        tree = self.tree
        nodes = np.array(list(filter(self._routes_missing, self.opened)), int)
        first, second = (self.sizes[tree.first_child[nodes] + side] for side in (0, 1))
        follows = (tree.missing_go_to_left[nodes] == (first >= second)) & (
            tree.threshold[nodes] < np.inf
        )
        marked = np.isin(tree.feature[nodes], tree.feature[nodes[~follows]])
        return set(nodes[~marked].tolist())

    @cached_property
    def _leaves_beneath(self) -> list[int]:
        return list(self.tree.subtree_sums(self.tree.is_leaf).astype(int).tolist())
