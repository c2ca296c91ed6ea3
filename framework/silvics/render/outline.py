"""One tree of a model as a reader sees it. Text, DOT and the drawing are all made from this."""

import heapq
import math
import numbers
import textwrap
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import attrs
import numpy as np

from silvics.arrays import Floats
from silvics.data.schema import Bins, Feature
from silvics.ensemble.model import Model
from silvics.render.conditions import Among, Condition, Range, branches, narrowed
from silvics.render.sums import wording_of_sum
from silvics.render.wording import Wording, quoted, ranking_note
from silvics.tree.tree import Tree

_LONGEST_NOTE = 120
_DIGITS_OF_SEVERAL = 5


class _Labels(list[object]):
    """Those of several targets."""

    def __str__(self) -> str:
        return f"[{', '.join(map(quoted, self))}]"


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

    def __attrs_post_init__(self) -> None:
        self.model.require("Text or a drawing", projections=True, link=True, several_targets=True)

    @position.validator
    def _is_a_tree(self, _: object, position: int) -> None:
        last = len(self.model.trees) - 1
        if not (isinstance(position, numbers.Integral) and 0 <= position <= last):
            raise ValueError(f"tree must be a position from 0 to {last}, not {position!r}")

    @max_depth.validator
    @max_leaves.validator
    def _is_a_limit(self, field: "attrs.Attribute[int]", limit: int | None) -> None:
        if not (limit is None or (isinstance(limit, numbers.Integral) and limit > 0)):
            raise ValueError(f"{field.name} must be None or at least 1, not {limit!r}")

    @property
    def tree(self) -> Tree:
        return self.model.trees[self.position]

    @cached_property
    def values(self) -> Floats:
        """Each node's class shares or its number; under a link, its scores."""
        return self.model.pool.node_values(self.position)

    @property
    def has_scores(self) -> bool:
        return self.model.pool.link is not None

    @cached_property
    def sizes(self) -> Floats:
        """The training weight of each node."""
        return self.tree.cover

    def feature(self, node: int) -> Feature:
        """What a node tests. A projection is a number whose name is its formula."""
        return self.wording(node).feature

    def wording(self, node: int, exact: bool = False) -> Wording:
        column, schema = int(self.tree.feature[node]), self.model.schema
        if column < len(schema.features):
            return Wording(schema.features[column], exact)
        if (column, exact) not in self._sums:
            self._sums[column, exact] = wording_of_sum(self.tree, column, schema, exact)
        return self._sums[column, exact]

    @cached_property
    def _sums(self) -> dict[tuple[int, bool], Wording]:
        return {}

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

    def label(self, node: int) -> object:
        """The class that a node favours, or its number; with several targets, a list of them."""
        schema = self.model.schema
        parts = zip(schema.by_target(self.values[node]), schema.by_target(self.model.classes))
        labels = [
            own[values.argmax()] if len(own) else self._rounded(values) for values, own in parts
        ]
        return labels[0] if len(labels) == 1 else _Labels(labels)

    def _rounded(self, values: Floats) -> float:
        """A number, to a thousandth of the target's spread."""
        assert self.tree.variance is not None
        value, deviation = float(values[0]), math.sqrt(self.tree.variance[0])
        if self.tree.n_targets > 1:  # whose spreads are not known apart
            return float(f"{value:.{_DIGITS_OF_SEVERAL}g}")
        if self.has_scores:  # which are not on the target's scale
            deviation = self._largest_score
        return round(value, 3 - math.floor(math.log10(deviation))) if deviation else value

    @cached_property
    def _largest_score(self) -> float:
        return float(np.abs(self.values).max())

    def weight(self, node: int) -> str:
        size = self.sizes[node]
        return f"{size:.0f}" if 1e3 <= size < 1e12 else f"{size:.4g}"

    @property
    def strength_name(self) -> str:
        return "score" if self.has_scores else "p"

    def strength(self, node: int) -> str:
        """The probability or the score of a node's class; nothing in regression."""
        if self.model.is_regression:
            return ""
        form, parts = (
            "+.3g" if self.has_scores else ".2f",
            self.model.schema.by_target(self.values[node]),
        )
        return "/".join(format(own.max(), form) for own in parts)

    def figures(self, node: int) -> str:
        """The strength of a node's class, and the node's training weight."""
        strength = self.strength(node) and f"{self.strength_name}={self.strength(node)}, "
        return f"{strength}n={self.weight(node)}"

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
        return heading if n_trees > 1 or self.has_scores else ""

    def vector(self, values: Floats, form: str = "") -> str:
        """A regressor's one number, or those of the classes that are not 0. By default, exactly."""
        if self.model.is_regression:
            return format(float(values[0]), form)
        own = np.flatnonzero(values).tolist()
        cells = (f"{quoted(self.model.classes[at])}: {float(values[at]):{form}}" for at in own)
        return f"{{{', '.join(cells)}}}"

    @property
    def formula(self) -> str:
        """How the trees' scores become a prediction; nothing without a link."""
        link, what = self.model.pool.link, "value" if self.model.is_regression else "scores"
        total = f"bias + the sum of each tree's weight × {what}"
        applied = total if link == "identity" else f"{link}({total})"
        return "" if link is None else f"The prediction is {applied}."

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
        """How to read ranked features, scores and sums, and what missing values do."""
        shown = np.unique(self.tree.feature[list(self.opened)]).tolist()
        features, bias = self.model.schema.features, self.model.pool.bias
        used = [features[at] for at in shown if at < len(features)]
        notes = [ranking_note(feature) for feature in used if feature.ranked]
        if bias is not None:
            numbers = self.vector(bias, ".4g") if bias.any() else "0"
            notes += [self.formula, f"The bias is {textwrap.shorten(numbers, _LONGEST_NOTE)}."]
        if len(used) < len(shown):
            notes.append("Sums are rounded, and missing if a term is. The rules give them in full.")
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
        """The numeric nodes of features for which missing values only ever take the heavier branch.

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
