"""Least squares for a sum of trees: each in turn takes the best values, given the others."""

import math
from collections.abc import Sequence

import attrs
import numpy as np

from silvics import Array, Bools, Floats, Ints, Pool, Tree, kernel
from silvics_plugins._shared.brier import standardisation
from silvics_plugins.distil.transfer import TransferSet

#: A row is at risk where the pool's class leads by less than this, or than this share of its usual
#: lead. A shallow pool's is far below 1.
_CLOSE_CALL, _SHARE_OF_USUAL_LEAD = 0.13, 0.2
#: Shares are whole parts of a power of two, which keeps a saved model small. It is the least in
#: this range that has so many parts to a close call, and to the share of the rarest class.
_FEWEST_PARTS, _MOST_PARTS, _PARTS_TO_TELL = 64, 4096, 4
_PARTS_OF_A_DEVIATION = 1024  # of the target, in regression


@attrs.frozen(eq=False)
class Member:
    """A tree, the node that each row ends in, and what its nodes predict."""

    tree: Tree
    nodes: Ints
    values: Floats
    old: Floats  #: what the values are drawn toward
    #: The classes that it may give a share. A tree that never saw one may have no column for it.
    known: Bools


class Backfit:
    """Some trees, and what their sum still lacks of the target."""

    def __init__(
        self,
        transfer: TransferSet,
        trees: Sequence[Tree],
        pull: float,
        focus: float,
        n_jobs: int | None,
    ) -> None:
        self.transfer, self._pull, self._focus = transfer, pull, focus
        target, self._is_regression = transfer.target, transfer.real.is_regression
        self._offset, self._scale = standardisation(target, self._is_regression)
        self._residual = ((target - self._offset) * (len(trees) / self._scale)).astype(np.float32)
        self._winners, self._close_call = target.argmax(axis=1), _close_call(transfer)
        self._n_parts = _n_parts(transfer, self._close_call)
        self._weigh(transfer.weights)
        pool, self.members = Pool(trees), []
        for tree, nodes in zip(trees, np.hstack([pool.apply(t, n_jobs) for t in transfer.tables])):
            values = (tree.normalised(tree.values) - self._offset) / self._scale
            known = (tree.counts[0] > 0) | tree.values.any(axis=0)
            self.members.append(Member(tree, nodes, values.copy(), values, known))
            _subtract(self._residual, nodes, values.astype(np.float32))
        # So that in regression the trees predict nothing that the pool could not.
        seen = [member.old for member in self.members] + [(target - self._offset) / self._scale]
        self._range = float(min(map(np.min, seen))), float(max(map(np.max, seen)))

    def with_values(self, tree: Tree, nodes: Ints, values: Floats) -> Tree:
        """The tree with these standardised values, rounded. An inner node has its leaves' mean."""
        leaves, values = tree.cover * tree.is_leaf, values * self._scale + self._offset
        beneath, sums = (tree.subtree_sums(leaves[:, None] * each) for each in (1, values))
        # Rows also end in a nominal node that has no branch for their value.
        own = tree.is_leaf | (np.bincount(nodes, minlength=tree.n_nodes) > 0)
        np.divide(sums, beneath, out=values, where=~own[:, None] & (beneath > 0))
        if self._is_regression:  # on a grid, they take few bits in a file or in C
            step = 2.0 ** math.floor(math.log2(self._scale / _PARTS_OF_A_DEVIATION))
            low, high = (bound * self._scale + self._offset for bound in self._range)
            values = (np.rint(values / step) * step).clip(low, high)
        else:
            values = _in_parts(values, self._n_parts)
        return attrs.evolve(tree, values=values)

    def _weigh(self, weights: Floats) -> None:
        self._focused = weights
        self.weights = weights.copy()  #: of the rows to fit to
        self.weights[self.transfer.held_out] = 0

    def sweep(self, times: int) -> None:
        """Refit each tree's values, and then the rows' weights."""
        for _ in range(times):
            for member in self.members:
                self._refit(member, self._pull, self._residual)
            self.refocus()

    def refocus(self) -> None:
        """Take weight from the rows where the pool's class leads safely."""
        if self._is_regression:
            return
        target, n_trees = self.transfer.target, len(self.members)
        at_risk = _risks(target, self._winners, self._residual, n_trees, self._close_call)
        self._weigh((self._focused + self.transfer.weights * (1 - self._focus * (1 - at_risk))) / 2)

    def wanted(self, position: int, rows: Ints) -> Array:
        """What one tree should give these rows, for the sum to be right."""
        member = self.members[position]
        own = member.values.astype(np.float32).take(member.nodes[rows], axis=0)
        wanted: Array = self._residual.take(rows, axis=0) + own
        return wanted

    def offer(self, position: int, tree: Tree, nodes: Ints) -> bool:
        """Put a tree in a member's place, if that lowers the error on the held-out rows."""
        member = self.members[position]
        self._refit(member, self._pull, self._residual)
        even = np.tile(member.known / member.known.sum(), (tree.n_nodes, 1))
        new, residual = Member(tree, nodes, even, even.copy(), member.known), self._residual.copy()
        _subtract(residual, member.nodes, -member.values.astype(np.float32))
        _subtract(residual, nodes, even.astype(np.float32))
        self._refit(new, 0.0, residual)
        new.old[:] = new.values
        if self._held_out_error(residual) >= self._held_out_error(self._residual):
            return False
        self.members[position], self._residual = new, residual
        return True

    def _held_out_error(self, residual: Array) -> float:
        rows = self.transfer.held_out
        return float(self._focused[rows] @ np.square(residual[rows]).sum(axis=1))

    def _refit(self, member: Member, pull: float, residual: Array) -> None:
        _, nodes, values, old, known = attrs.astuple(member, recurse=False)
        change = _refit(values, old, known, self._range, pull, nodes, residual, self.weights)
        _subtract(residual, nodes, change)


def _close_call(transfer: TransferSet) -> float:
    best_two = np.sort(transfer.target[transfer.held_out], axis=1)[:, -2:]
    usual_lead = float(np.ptp(best_two, axis=1).mean())
    return min(_CLOSE_CALL, _SHARE_OF_USUAL_LEAD * usual_lead) or _CLOSE_CALL


def _n_parts(transfer: TransferSet, close_call: float) -> int:
    finest = min(close_call, transfer.target[transfer.held_out].mean(axis=0).min())
    wanted = np.clip(_PARTS_TO_TELL / max(finest, 1 / _MOST_PARTS), _FEWEST_PARTS, _MOST_PARTS)
    return 1 << math.ceil(math.log2(wanted))


def _in_parts(shares: Floats, n_parts: int) -> Floats:
    """Whole numbers with this sum, each less than 1 from its share of it."""
    parts: Floats = np.diff(np.rint(shares.cumsum(axis=1) * n_parts), axis=1, prepend=0)
    return parts


@kernel
def _risks(
    target: Floats, winners: Array, residual: Array, n_trees: int, close_call: float
) -> Floats:
    """Near 1 where the trees' average puts the pool's class behind or barely ahead, else near 0."""
    risks = np.empty(len(target))
    for row in range(len(target)):
        own, rival = 0.0, 0.0
        for label in range(target.shape[1]):
            share = target[row, label] - residual[row, label] / n_trees
            own += share * (label == winners[row])
            rival = max(rival, share * (label != winners[row]))
        risks[row] = 1 / (1 + np.exp(3 * ((own - rival) / close_call - 1)))
    return risks


@kernel
def _subtract(residual: Array, nodes: Array, vectors: Array) -> None:
    for row in range(len(nodes)):
        node = np.uint32(nodes[row])
        for label in range(residual.shape[1]):
            residual[row, label] -= vectors[node, label]


@kernel
def _refit(
    values: Floats,
    old: Floats,
    known: Bools,
    bounds: tuple[float, float],
    pull: float,
    nodes: Array,
    residual: Array,
    weights: Floats,
) -> Array:
    """Give each node of one tree its best values, and return by how much they changed."""
    n_nodes, n_classes = values.shape
    sums, sizes = np.zeros(values.shape), np.zeros(n_nodes)
    for row in range(len(nodes)):
        end, weight = np.uint32(nodes[row]), weights[row]
        sizes[end] += weight
        for label in range(n_classes):
            sums[end, label] += weight * residual[row, label]
    change, best = np.zeros(values.shape, np.float32), np.empty(n_classes)
    for node in range(n_nodes):
        if sizes[node] > 0:
            for label in range(n_classes):
                step = sums[node, label] + pull * (old[node, label] - values[node, label])
                best[label] = values[node, label] + step / (sizes[node] + pull)
                best[label] = best[label] if known[label] else -np.inf
            if n_classes == 1:
                best[0] = min(max(best[0], bounds[0]), bounds[1])
            else:
                _project_onto_simplex(best)
            for label in range(n_classes):
                change[node, label] = best[label] - values[node, label]
                values[node, label] = best[label]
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
