"""Least squares for a sum of trees: each in turn takes the best class shares, given the others."""

from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from silvics import Array, Bools, Floats, Ints, Pool, Table, Tree, kernel

_CLOSE_CALL = 0.13  # a lead of the pool's class below which a row is at risk
_LEAST_COUNT = 8  # of a leaf's heaviest class, so that whole counts can stand for its shares


class Lesson(NamedTuple):
    """Rows, in several tables, with the probabilities that trees are to give them."""

    tables: list[Table]
    target: Floats
    weights: Floats
    rows_per_class: Ints  #: how many real rows the pool gives each label


@attrs.frozen(eq=False)
class Member:
    """A tree, the node that each row ends in, and the class shares of its nodes."""

    tree: Tree
    nodes: Ints
    shares: Floats
    old: Floats  #: what the shares are drawn toward
    #: The classes that it may give a share. A tree that never saw one may have no column for it.
    known: Bools
    #: The nodes to refit. Those for a class that the lesson lacks would only unlearn it.
    free: Bools

    def rounded(self) -> Floats:
        """The shares, with the refitted ones in whole 255ths, which halves a saved model."""
        changed = (self.shares != self.old).any(axis=1, keepdims=True)
        return np.where(changed, np.rint(self.shares * max(255, len(self.known))), self.old)

    def as_tree(self, weights: Floats) -> Tree:
        """The tree whose counts have these shares: small whole numbers, as a grown tree's are."""
        tree, shares = self.tree, self.shares
        ended = np.bincount(self.nodes, weights, tree.n_nodes)
        least = _LEAST_COUNT / shares.max(axis=1)
        own = np.rint(shares * np.maximum(ended, least)[:, None])
        counts = tree.subtree_sums(own * tree.is_leaf[:, None])
        # Rows also end in a nominal node that has no branch for their value.
        stops = (ended > 0) & ~tree.is_leaf
        counts[stops] = np.rint(shares * np.maximum(counts.sum(axis=1), least)[:, None])[stops]
        return tree.with_counts(counts)


class Backfit:
    """Some trees, and what their sum still lacks of the lesson."""

    def __init__(
        self, lesson: Lesson, trees: Sequence[Tree], pull: float, focus: float, n_jobs: int | None
    ) -> None:
        self.lesson, self._pull, self._focus, self._n_jobs = lesson, pull, focus, n_jobs
        self.weights, self._winners = lesson.weights, lesson.target.argmax(axis=1)
        self._residual = (len(trees) * lesson.target).astype(np.float32)
        taught = lesson.rows_per_class > 0
        self.members = [
            Member(tree, nodes, tree.shares, tree.shares, tree.counts[0] > 0, taught[tree.labels])
            for tree, nodes in zip(trees, self._apply(trees))
        ]
        for member in self.members:
            _subtract(self._residual, member.nodes, member.shares.astype(np.float32))

    def sweep(self, times: int) -> None:
        """Refit each tree's shares, and then the rows' weights."""
        for _ in range(times):
            for member in self.members:
                self._refit(member, self._pull, self._residual)
            self.refocus()

    def refocus(self) -> None:
        """Take weight from the rows where the pool's class leads safely."""
        at_risk = _risks(self.lesson.target, self._winners, self._residual, len(self.members))
        self.weights = (self.weights + self.lesson.weights * (1 - self._focus * (1 - at_risk))) / 2

    def wanted(self, position: int, rows: Ints) -> Array:
        """What one tree should give these rows, for the sum to be right."""
        member = self.members[position]
        own = member.shares.astype(np.float32).take(member.nodes[rows], axis=0)
        wanted: Array = self._residual.take(rows, axis=0) + own
        return wanted

    def offer(self, position: int, tree: Tree, margin: float) -> bool:
        """Put a tree in a member's place, if that lowers the error by more than this share."""
        member = self.members[position]
        self._refit(member, self._pull, self._residual)
        even = np.tile(member.known / member.known.sum(), (tree.n_nodes, 1))
        free = np.ones(tree.n_nodes, bool)
        new = Member(tree, self._apply([tree])[0], even, even.copy(), member.known, free)
        residual = self._residual.copy()
        _subtract(residual, member.nodes, -member.shares.astype(np.float32))
        _subtract(residual, new.nodes, even.astype(np.float32))
        self._refit(new, 0.0, residual)
        new.old[:] = new.shares
        if _error(residual, self.weights) >= (1 - margin) * _error(self._residual, self.weights):
            return False
        self.members[position], self._residual = new, residual
        return True

    def _apply(self, trees: Sequence[Tree]) -> Ints:
        pool = Pool(trees)
        return np.hstack([pool.apply(table, self._n_jobs) for table in self.lesson.tables])

    def _refit(self, member: Member, pull: float, residual: Array) -> None:
        _, nodes, shares, old, known, free = attrs.astuple(member, recurse=False)
        change = _refit(shares, old, known, free, pull, nodes, residual, self.weights)
        _subtract(residual, nodes, change)


@kernel
def _error(residual: Array, weights: Floats) -> float:
    total = 0.0
    for row in range(len(residual)):
        square = np.float32(0)
        for label in range(residual.shape[1]):
            square += residual[row, label] ** 2
        total += weights[row] * square
    return total


@kernel
def _risks(target: Floats, winners: Array, residual: Array, n_trees: int) -> Floats:
    """Near 1 where the trees' average puts the pool's class behind or barely ahead, else near 0."""
    risks = np.empty(len(target))
    for row in range(len(target)):
        own, rival = 0.0, 0.0
        for label in range(target.shape[1]):
            share = target[row, label] - residual[row, label] / n_trees
            own += share * (label == winners[row])
            rival = max(rival, share * (label != winners[row]))
        risks[row] = 1 / (1 + np.exp(3 * ((own - rival) / _CLOSE_CALL - 1)))
    return risks


@kernel
def _subtract(residual: Array, nodes: Array, vectors: Array) -> None:
    for row in range(len(nodes)):
        node = np.uint32(nodes[row])
        for label in range(residual.shape[1]):
            residual[row, label] -= vectors[node, label]


@kernel
def _refit(
    shares: Floats,
    old: Floats,
    known: Bools,
    free: Bools,
    pull: float,
    nodes: Array,
    residual: Array,
    weights: Floats,
) -> Array:
    """Give each node of one tree its best shares, and return by how much they changed."""
    n_nodes, n_classes = shares.shape
    sums, sizes = np.zeros(shares.shape), np.zeros(n_nodes)
    for row in range(len(nodes)):
        end, weight = np.uint32(nodes[row]), weights[row]
        sizes[end] += weight
        for label in range(n_classes):
            sums[end, label] += weight * residual[row, label]
    change, best = np.zeros(shares.shape, np.float32), np.empty(n_classes)
    for node in range(n_nodes):
        if sizes[node] > 0 and free[node]:
            for label in range(n_classes):
                step = sums[node, label] + pull * (old[node, label] - shares[node, label])
                best[label] = shares[node, label] + step / (sizes[node] + pull)
                best[label] = best[label] if known[label] else -np.inf
            _project_onto_simplex(best)
            for label in range(n_classes):
                change[node, label] = best[label] - shares[node, label]
                shares[node, label] = best[label]
    return change


def _project_onto_simplex(vector: Floats) -> None:
    """The nearest shares of 1: lower all by the same amount, but none below 0 (Michelot, 1986)."""
    level, n_above = -np.inf, len(vector) + 1
    while True:
        total, count = 0.0, 0
        for value in vector:
            total += value if value > level else 0.0
            count += value > level
        if count >= n_above:
            break
        level, n_above = (total - 1) / count, count
    for label in range(len(vector)):
        vector[label] = max(vector[label] - level, 0.0)
