"""Grow new trees together, within a number of nodes.

All trees start as roots. In each round, each tree in turn is grown again from its root, on what the
others still lack, and larger than it was. It may be grown too large, and then pruned.
"""

import logging
import math
from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from silvics import Array, Bools, Floats, Grower, Ints, Table, Tree
from silvics_plugins.distil.backfit import Backfit, Member
from silvics_plugins.distil.bins import Bins
from silvics_plugins.distil.cover import Limits
from silvics_plugins.distil.labels import calibrated

#: A tree is grown on a fifth of the rows, within these limits, or on more if its leaves need them.
#: The upper limit is for each unit of effort.
_DRAWN_SHARE, _FEWEST_DRAWS, _MOST_DRAWS = 0.2, 8_000, 10_000
_DRAWS_PER_LEAF, _LEAST_LEAF_DRAWS = 20, 4.0
_LIGHTEST_ROW = 1e-3  # in draws. A quota is divided by it, and must keep its precision in a sum.
_MOST_RESPONSES = 6  # columns that a split is judged by, however many classes there are
_OF_R2 = 0.1  # of the least gain, in regression, where no floor of noise hides a small one
_FEW_LEAVES = 16  # so small a tree cannot spare a split, and its nodes search every feature
_FEWEST_LEAVES_TO_STOP = 64
_ROWS_PER_LEAF_TO_CALIBRATE = 8
_WEIGHT, _QUOTA, _RESPONSES = range(3)
_ALMOST = 1 - 1e-7  # of a sum of quotas, each of which was rounded

_log = logging.getLogger("silvics.shrink")


class Schedule(NamedTuple):
    """The rounds of growth."""

    growth: float  #: of the leaves, from one round to the next
    n_growing: int  #: the most rounds that add leaves
    n_rounds: int  #: in all
    breadth: float  #: a node searches so many times the square root of the features
    surplus: int  #: a tree is grown to so many times the leaves that it keeps
    effort: float  #: multiplies the rows that are made, and those that are drawn for a tree
    sharpness: float  #: of the loss
    least_gain: float  #: growth ends once a round gains less than this share of a constant's error

    def sizes(self, n_trees: int, max_nodes: int) -> list[int]:
        """The leaves of all trees in each round. No round but the last has under two a tree."""
        last = (max_nodes + n_trees) // 2
        earlier = (int(last / self.growth**power) for power in range(self.n_growing - 1, 0, -1))
        return [*(size for size in earlier if size >= 2 * n_trees), last]


@attrs.frozen(eq=False)
class SquaredError:
    """The fall in the squared error of a vector, where each branch has enough real rows."""

    rows: Floats  #: `[row, statistic]`: 1, its quota, and its responses
    split_quota: float  #: the least of a node that is split

    def statistics(self, table: Table) -> Floats:
        return self.rows

    def score(self, sums: Floats) -> float:
        left, right = sums[0, _WEIGHT], sums[1, _WEIGHT]
        apart = 0.0
        for column in range(_RESPONSES, sums.shape[1]):
            apart += (sums[0, column] * right - sums[1, column] * left) ** 2
        is_allowed = (
            (min(left, right) >= _LEAST_LEAF_DRAWS)
            & (min(sums[0, _QUOTA], sums[1, _QUOTA]) >= _ALMOST)
            & (sums[0, _QUOTA] + sums[1, _QUOTA] >= _ALMOST * self.split_quota)
            & (apart > 0)
        )
        return float(apart / (left * right * (left + right) ** 2)) if is_allowed else -np.inf


@attrs.frozen(eq=False)
class Regrower:
    """Grows the trees of a fit."""

    fit: Backfit
    bins: Bins
    limits: Limits
    schedule: Schedule
    random: np.random.Generator

    def grow(self, known: Sequence[Bools], max_nodes: int) -> None:
        """Grow a tree for each of `known`, which are the classes that it may give a share."""
        fit, output, n_real = self.fit, self.fit.output, len(self.fit.transfer.real)
        schedule = self.schedule
        root, nodes = _bare_root(len(output.mean)), np.zeros(len(fit.scores), np.int32)
        values = [output.allowed(output.neutral, output.neutral, own) for own in known]
        fit.start([Member(root, nodes, v, v, own) for v, own in zip(values, known)])
        varies = np.ptp(fit.transfer.target, axis=0).any()
        if not (varies and self.limits.depth and self.bins.is_known[:n_real].any()):
            return
        constant, reached = fit.error(), len(known)
        least_gain = schedule.least_gain * constant * (_OF_R2 if len(output.mean) == 1 else 1)
        for n_leaves in (sizes := schedule.sizes(len(known), max_nodes)):
            members, before = list(fit.members), fit.error()
            self._round(n_leaves)
            # A few more leaves can gain nothing by chance, and a poor start may only mean that the
            # trees are still too small to see an interaction.
            may_stop = n_leaves >= _FEWEST_LEAVES_TO_STOP and before < constant / 2
            if may_stop and before - fit.error() < least_gain:
                fit.start(members)
                break
            reached = n_leaves
            # So few leaves cannot have learned the labels by heart.
            can_judge = _ROWS_PER_LEAF_TO_CALIBRATE * n_leaves <= n_real
            if output.link == "softmax" and fit.transfer.has_labels and can_judge:
                fit.aim_at(
                    calibrated(fit.transfer, output.predictions(fit.scores[:n_real]), n_leaves)
                )
        for _ in range(schedule.n_rounds - len(sizes)):
            self._round(reached)

    def _round(self, n_leaves: int) -> None:
        """Grow each tree again. What one does not use of the leaves is left for the next."""
        members = self.fit.members
        _log.info("growing %d trees to %d nodes", len(members), 2 * n_leaves - len(members))
        for position in range(len(members)):
            sizes = [(member.tree.n_nodes + 1) // 2 for member in members]
            size = sizes[position] + math.ceil((n_leaves - sum(sizes)) / (len(sizes) - position))
            if (size := min(size, self.limits.n_leaves)) > 1:
                self._regrow(position, size)

    def _regrow(self, position: int, n_leaves: int) -> None:
        tree = self._grown(position, n_leaves)
        nodes = self.bins.apply(tree)
        values, costs = self.fit.fitted(position, tree, nodes)
        tree, kept, places = pruned_to(tree, costs, n_leaves)
        self.fit.offer(position, self.bins.unbinned(tree), places.take(nodes), values[kept])

    def _grown(self, position: int, n_leaves: int) -> Tree:
        real, limits, n_features = self.fit.transfer.real, self.limits, len(self.bins.features)
        rows, weights, curvatures = self._draw(n_leaves)
        responses = self.fit.responses(position, rows) / curvatures[:, None]
        responses[weights <= _LIGHTEST_ROW] = 0
        responses = _sketch(responses, weights, self.random)
        statistics = np.column_stack([np.ones(len(rows)), np.zeros(len(rows)), responses])
        # The grower weighs each statistic, and a row's quota is not to be weighed.
        own = rows[rows < len(real)]
        statistics[: len(own), _QUOTA] = limits.quotas(real.weights)[own] / weights[: len(own)]
        criterion = SquaredError(statistics, limits.split_rows / limits.leaf_rows)
        n_searched, seed = n_features, None
        if n_leaves > _FEW_LEAVES and self.schedule.breadth < math.sqrt(n_features):
            n_searched = int(self.schedule.breadth * math.sqrt(n_features))
            seed = int(self.random.integers(1 << 31))
        return Grower(self.bins.table.take(rows), criterion).grow(
            weights,
            seed,
            max_features=n_searched,
            max_depth=limits.depth,
            max_leaf_nodes=self.schedule.surplus * n_leaves,
            nominal_split="binary",
        )

    def _draw(self, n_leaves: int) -> tuple[Ints, Floats, Array]:
        """Some rows, their weights in draws, and their curvatures.

        A row is the likelier the greater its curvature and its gradient. More real rows are added,
        at next to no weight, to count toward the limits.
        """
        (gradient, curvature), n_real = self.fit.derivatives, len(self.fit.transfer.real)
        mean = np.full(gradient.shape[1], 1 / gradient.shape[1], np.float32)
        curvatures, pulls = curvature @ mean + 1e-20, np.abs(gradient) @ mean + 1e-20
        n_draws = min(_DRAWN_SHARE * len(gradient), _MOST_DRAWS * self.schedule.effort)
        n_draws = max(n_draws, _FEWEST_DRAWS, _DRAWS_PER_LEAF * n_leaves)
        usual = curvatures * (n_draws / curvatures.sum())
        chances = ((usual + pulls * (n_draws / pulls.sum())) / 2).clip(max=1)
        is_drawn = self.random.random(len(chances), np.float32) < chances
        wanted = _DRAWS_PER_LEAF * n_leaves / self.limits.quotas(np.ones(n_real)).sum()
        counts = np.zeros(len(chances), bool)
        counts[:n_real] = self.random.random(n_real) < wanted
        rows = np.flatnonzero((is_drawn | counts) & self.bins.is_known)
        weights = is_drawn[rows] * usual[rows] / chances[rows].clip(1e-20)
        return rows, weights.astype(float).clip(_LIGHTEST_ROW), curvatures[rows]


def _bare_root(n_classes: int) -> Tree:
    return Tree.numeric(
        feature=[-1],
        threshold=[np.nan],
        missing_go_to_left=[False],
        first_child=[0],
        n_children=[0],
        counts=np.ones((1, n_classes)),
    )


def _sketch(responses: Floats, weights: Floats, random: np.random.Generator) -> Floats:
    """The responses along the few directions in which they vary most, by a step of power iteration.

    Those of classes add up to a constant, so that one direction is never needed.
    """
    n_classes = responses.shape[1]
    if n_classes <= 2:
        return responses[:, :1]
    centred = responses - (weights @ responses / weights.sum()).astype(np.float32)
    probes = random.standard_normal((n_classes, min(n_classes - 1, _MOST_RESPONSES)), np.float32)
    directions = centred.T @ (centred @ probes * weights[:, None].astype(np.float32))
    sketch: Floats = centred @ np.linalg.qr(directions)[0]
    return sketch


def pruned_to(tree: Tree, costs: Floats, n_leaves: int) -> tuple[Tree, Ints, Ints]:
    """The tree less its weakest last splits, given each node's cost as a leaf.

    Also gives the old number of each new node, and the new node for the rows of each old one.
    """
    left, is_split, homes = tree.first_child, ~tree.is_leaf, np.arange(tree.n_nodes)
    right = left + is_split
    gains = costs - costs[left] - costs[right]
    while (surplus := int(is_split.sum()) + 1 - n_leaves) > 0:
        last = np.flatnonzero(is_split & ~is_split[left] & ~is_split[right])
        # Only some, since the splits above them may be weaker than the rest.
        weakest = last[np.argsort(gains[last])[: math.ceil(min(surplus, len(last)) / 2)]]
        is_split[weakest] = False
        homes[left[weakest]] = homes[right[weakest]] = weakest
    while (homes[homes] != homes).any():
        homes = homes[homes]
    numbered = attrs.evolve(tree, n_rows=np.arange(tree.n_nodes)).pruned(np.flatnonzero(~is_split))
    kept, places = np.asarray(numbered.n_rows), np.zeros(tree.n_nodes, np.int32)
    places[kept] = np.arange(len(kept))
    return attrs.evolve(numbered, n_rows=None), kept, places[homes]
