"""Backfitting: each tree of a sum in turn takes better values, given the others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from silvics import Array, Bools, Floats, Ints, Pool, Tree, kernel
from silvics_plugins.distil.cover import Limits, recounted
from silvics_plugins.distil.loss import Derivatives, Loss
from silvics_plugins.distil.output import Output
from silvics_plugins.distil.shares import Means, within
from silvics_plugins.distil.transfer import TransferSet

_MOST_SHARPNESS_PER_TREE = 2.0  # or Newton's steps overshoot
_WIDE_LEAD = 0.5  # a teacher whose top class usually leads by less gets a sharper loss
_RIDGE_PER_ODDS = 1.5  # λ, for each unit of (1 − focus) / focus
_TRIES_OF_A_STEP, _MOST_HALVINGS = 3, 10
_MEAN_TOLERANCE = 0.07  # of a class's mean share in the target


class Member(NamedTuple):
    """A tree, the node that each row ends in, and what its nodes predict."""

    tree: Tree
    nodes: Ints
    values: Floats
    prior: Floats  #: what the values are drawn toward
    #: The classes that it may give a share. A tree that never saw one may have no column for it.
    known: Bools


class Aims(NamedTuple):
    """The options of the loss. `Distil` describes the first two."""

    pull: float
    focus: float
    sharpness: float
    has_link: bool


class Backfit:
    """Some trees, each row's score under them, and the loss there."""

    derivatives: Derivatives
    _value: float

    def __init__(self, transfer: TransferSet, n_trees: int, aims: Aims) -> None:
        self.output, self.aims = Output.of(transfer, aims.has_link), aims
        self.members: list[Member] = []
        #: What a tree's value counts for in the score.
        self.share = 1.0 if aims.has_link else 1 / n_trees
        self.scores = np.tile(self.output.bias.astype(np.float32), (len(transfer.weights), 1))
        self.aim_at(transfer)

    def aim_at(self, transfer: TransferSet) -> None:
        """Take these targets, for the same rows."""
        self.transfer, focus, weights = transfer, self.aims.focus, transfer.weights.copy()
        weights[transfer.held_out] = 0
        if self.output.is_logarithmic:
            sharpness, ridge = 1.0, 0.0
        elif transfer.real.is_regression or not focus:
            sharpness, ridge = 0.0, 1.0
        else:
            narrowness = max(_WIDE_LEAD / transfer.usual_lead, 1)
            sharpness = narrowness * min(self.aims.sharpness, _MOST_SHARPNESS_PER_TREE / self.share)
            ridge = narrowness * transfer.imbalance * _RIDGE_PER_ODDS * (1 - focus) / focus
        self._loss = Loss.of(self.output.standardised(transfer.target), weights, sharpness, ridge)
        self._evaluate()

    def start(self, members: Sequence[Member]) -> None:
        """Put these trees in the place of any others."""
        self.members = list(members)
        self.scores[:] = self.output.bias
        for member in members:
            self._add(member.nodes, member.values)
        self._evaluate()

    def start_from(self, pool: Pool, n_jobs: int | None) -> None:
        """Start from some of the teacher's own trees."""
        members, ends = [], np.hstack([pool.apply(table, n_jobs) for table in self.transfer.tables])
        for tree, nodes in zip(pool.trees, ends):
            values = self.output.standardised(tree.normalised(tree.values))
            members.append(Member(tree, nodes, values, values, known_classes(tree)))
        self.start(members)

    def sweep(self, times: int) -> None:
        """Refit the values of each tree in turn.

        The loss that is flat on safe rows lets a rare class's mean share rise severalfold, so here
        it is held. To hold it while the trees grow would cost accuracy.
        """
        sizes: list[Array] | None = None
        if self._loss.sharpness and self._loss.ridge:
            weights = self.transfer.weights / self.transfer.weights.sum()
            sizes = [np.bincount(each.nodes, weights, each.tree.n_nodes) for each in self.members]
        for _ in range(times):
            for position in range(len(self.members)):
                self._refit(position, sizes)

    def responses(self, position: int, rows: Ints | slice = slice(None)) -> Array:
        """Newton's step as least squares: curvature × the values that a tree should give rows."""
        member, (gradient, curvature) = self.members[position], self.derivatives
        own, curvature = member.values.astype(np.float32), curvature[rows]
        own = own.take(member.nodes[rows], axis=0)
        if self.output.link == "softmax":  # which the same amount for all classes does not change
            ones = np.ones(own.shape[1], np.float32)
            own -= ((curvature * own) @ ones / (curvature @ ones + 1e-20))[:, None]
        responses: Array = curvature * own - gradient[rows] / np.float32(self.share)
        return responses

    def fitted(self, position: int, tree: Tree, nodes: Ints) -> tuple[Floats, Floats]:
        """The values of another tree in a member's place, and each node's loss as a leaf."""
        sums = _node_sums(tree, nodes, self.responses(position), self.derivatives.curvature)
        responses, curvatures = map(tree.subtree_sums, sums)
        pull, neutral = self._pull(curvatures[0]), self.output.neutral
        wanted = (responses + pull * neutral) / (curvatures + pull)
        # Two steps, since a value of the old tree has had many.
        known = self.members[position].known
        values = self.output.allowed(wanted, self.output.allowed(wanted, neutral, known), known)
        return values, (values * (curvatures * values - 2 * responses)).sum(axis=1)

    def offer(self, position: int, tree: Tree, nodes: Ints, values: Floats) -> None:
        """Put a tree in a member's place if that lowers the loss, or else refit the member."""
        old, before = self.members[position], (self.scores.copy(), self._value, self.derivatives)
        self._add(old.nodes, -old.values)
        self._add(nodes, values)
        self._evaluate()
        if self.output.is_logarithmic and old.tree.n_nodes == 1:
            values = self._shortened(nodes, values, before[1])
        if self._value < before[1]:
            prior = self.output.neutral if self.output.link else values
            self.members[position] = Member(tree, nodes, values, prior, old.known)
        else:
            self.scores, self._value, self.derivatives = before
            self._refit(position)

    def error(self) -> float:
        """On the held-out rows."""
        return self.transfer.error(self.output.predictions(self.scores[self.transfer.held_out]))

    def finished(self, limits: Limits | None) -> Pool:
        """An old tree keeps its own cover unless it is within these limits on the real rows too."""
        trees = []
        for tree, nodes, values, *_ in self.members:
            if limits is not None and tree.missing_spreads is None:
                counted = recounted(tree, nodes, self.transfer)
                tree = counted if limits.allow(counted) else tree
            trees.append(tree.with_values(self.output.rounded(_with_means(tree, nodes, values))))
        return self.output.pool(trees)

    def _shortened(self, nodes: Ints, values: Floats, loss_before: float) -> Floats:
        """Halve the values of a tree that was just added, until the loss is lower than before.

        From a rare class's rate, Newton's step overshoots so far that no tree would be accepted.
        """
        for _ in range(_MOST_HALVINGS):
            if self._value < loss_before:
                break
            values = values / 2
            self._add(nodes, -values)
            self._evaluate()
        return values

    def _refit(self, position: int, sizes: list[Floats] | None = None) -> None:
        """Given the share of the weight that ends in each tree's nodes, it holds the means."""
        tree, nodes, values, prior, known = member = self.members[position]
        gradients, curvatures = _node_sums(tree, nodes, *self.derivatives)
        pull = self._pull(curvatures.sum(axis=0))
        step = (gradients / self.share + pull * (values - prior)) / (curvatures + pull)
        step[~curvatures.any(axis=1)] = 0
        before, present = self._value, values
        for _ in range(_TRIES_OF_A_STEP):  # Newton's step overshoots where the loss bends sharply
            if sizes is None:
                new = self.output.allowed(values - step, values, known)
            else:
                wanted, own = np.where(known, values - step, -np.inf), sizes[position]
                slack = own / (curvatures[:, 0] + pull)
                new = within(self._means_for(position, sizes), wanted, own, slack)
            self._add(nodes, new - present)
            self._evaluate()
            if self._value + pull * self.share**2 * _drift(new, values, prior) <= before:
                break
            step, present = step / 3, new
        self.members[position] = member._replace(values=new)

    def _means_for(self, position: int, sizes: list[Floats]) -> Means:
        """A tree keeps the means of all trees together near the target's, or else its own."""
        mean = self.output.mean
        lacking = np.array([mean - own @ each.values for own, each in zip(sizes, self.members)])
        exact = mean + np.delete(lacking, position, axis=0).sum(axis=0)
        room = _MEAN_TOLERANCE * mean / self.share
        return Means(np.minimum(exact - room, mean), np.maximum(exact + room, mean))

    def _pull(self, curvature: Floats) -> float:
        """In units of the loss, given its whole curvature for each class."""
        return max(self.aims.pull * float(curvature.mean()) / len(self.scores), 1e-12)

    def _add(self, nodes: Ints, values: Floats) -> None:
        _add_rows(self.scores, nodes, (values * self.share).astype(np.float32))

    def _evaluate(self) -> None:
        self._value, self.derivatives = self._loss.at(self.scores)


def known_classes(tree: Tree) -> Bools:
    known: Bools = (tree.counts[0] > 0) | tree.values.any(axis=0)
    return known


def _drift(new: Floats, old: Floats, prior: Floats) -> float:
    return float(np.square(new - prior).sum() - np.square(old - prior).sum()) / 2


def _with_means(tree: Tree, nodes: Ints, values: Floats) -> Floats:
    """An inner node gets the mean of its leaves, unless rows end in it for want of a branch."""
    leaves = (tree.cover * tree.is_leaf)[:, None]
    beneath, sums = tree.subtree_sums(leaves), tree.subtree_sums(leaves * values)
    is_end = tree.is_leaf | (np.bincount(nodes, minlength=tree.n_nodes) > 0)
    return np.divide(sums, beneath, out=values.copy(), where=~is_end[:, None] & (beneath > 0))


def _node_sums(tree: Tree, nodes: Ints, first: Array, second: Array) -> Floats:
    """`[2, node, class]`: each array's sums over the rows that end in a node."""
    sums = np.zeros((2, tree.n_nodes, first.shape[1]))
    _sum_rows(sums, nodes, first, second)
    return sums


@kernel(allocates=False)
def _sum_rows(sums: Floats, nodes: Ints, first: Array, second: Array) -> None:
    for row in range(len(nodes)):
        node = np.uint32(nodes[row])
        for label in range(first.shape[1]):
            sums[0, node, label] += first[row, label]
            sums[1, node, label] += second[row, label]


@kernel(allocates=False)
def _add_rows(scores: Array, nodes: Ints, values: Array) -> None:
    for row in range(len(nodes)):
        node = np.uint32(nodes[row])
        for label in range(scores.shape[1]):
            scores[row, label] += values[node, label]
