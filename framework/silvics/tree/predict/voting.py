"""Add up the class vectors of the nodes that rows end in."""

from collections.abc import Sequence

import numpy as np

from silvics.arrays import Array, Floats, Ints
from silvics.compiler import kernel
from silvics.compiler.intrinsics import unsigned
from silvics.data.table import Table
from silvics.tree.predict.router import Router
from silvics.tree.predict.spreading import spread
from silvics.tree.predict.steps import can_end_in
from silvics.tree.tree import Tree

_SUMS_IN_CACHE = 1 << 11


class Voter:
    """Trees with values for each node and a weight for each tree, ready to predict.

    Most leaves hold one class alone. Such a node's code is that class, and any other node's is -1
    less its row in `vectors`, so that a vote seldom has to read a whole vector.
    """

    def __init__(
        self, router: Router, trees: Sequence[Tree], values: Sequence[Floats], weights: Floats
    ) -> None:
        self._router, self._n_classes = router, values[0].shape[1]
        self._members = trees, values, weights
        #: Whether some tree spreads a missing value, which `vote_block` cannot do.
        self.spreads = any(tree.missing_spreads is not None for tree in trees)
        codes, vectors, n_vectors = np.empty(len(router.layout.steps), np.int32), [], 0
        for root, tree, own in zip(router.layout.roots, trees, values):
            mixed = _code_nodes(
                router.layout.steps, root, own, tree.is_regression, codes, n_vectors
            )
            vectors.append(tree.normalised(own.take(mixed, axis=0)))
            n_vectors += len(mixed)
        self._arrays = codes, np.concatenate(vectors), np.array(weights, float)

    def vote_block(self, rows: Floats) -> Floats:
        """The probabilities of a few rows, given as a read-only, C-ordered float64 matrix."""
        out = np.zeros((len(rows), self._n_classes))
        _vote(*self._arrays, self._router.route(rows), out)
        return out

    def vote(self, table: Table, n_jobs: int | None) -> Floats:
        """The probabilities of any number of rows."""
        out = np.zeros((len(table), self._n_classes))

        def vote_on(rows: slice, nodes: Array) -> None:
            _vote(*self._arrays, nodes, out[rows])
            if self.spreads:
                self._vote_again_if_missing(table.take(rows), out[rows])

        self._router.route_blocks(vote_on, table, n_jobs)
        return out

    def _vote_again_if_missing(self, table: Table, out: Floats) -> None:
        """A missing value takes the mean of the children's answers, weighted by their cover."""
        block = table.values
        rows = np.flatnonzero((np.isnan(block) | (block == table.schema.missing_codes)).any(axis=1))
        if not len(rows):
            return
        table, (trees, values, weights) = table.take(rows), self._members
        out[rows] = 0
        for tree, own, weight, stops in zip(trees, values, weights, self._router.apply(table)):
            ends = spread(tree, table, stops)
            out[rows] += (
                weight
                / weights.sum()
                * (ends.matrix(len(rows), tree.n_nodes) @ tree.normalised(own))
            )


@kernel
def _code_nodes(
    steps: Array, root: int, values: Floats, is_regression: bool, codes: Array, n_before: int
) -> Ints:
    """Write the codes of one tree, and return the nodes that need a vector."""
    mixed, n_mixed = np.empty(len(values), np.int64), 0
    for node in range(len(values)):
        if not can_end_in(steps, root + node):
            continue
        n_present = last = 0
        for label in range(values.shape[1]):
            n_present += values[node, label] > 0
            last += label * (values[node, label] > 0)
        codes[root + node] = last
        if n_present > 1 or is_regression:
            codes[root + node], mixed[n_mixed] = -1 - (n_before + n_mixed), node
            n_mixed += 1
    return mixed[:n_mixed]


@kernel(allocates=False)
def _vote(codes: Array, vectors: Floats, weights: Floats, nodes: Array, out: Floats) -> None:
    """Trees are added in order, so that a row's result does not depend on the rows beside it."""
    n_rows, n_classes = out.shape
    step, total = max(_SUMS_IN_CACHE // n_classes, 64), 0.0
    for start in range(0, n_rows, step):
        sums = out[start : start + step]
        for tree in range(len(nodes)):
            _add_votes(codes, vectors, weights[tree], nodes[tree, start:], sums)
    for weight in weights:
        total += weight
    for row in range(n_rows):
        for label in range(n_classes):
            out[row, label] /= total


def _add_votes(codes: Array, vectors: Floats, weight: float, ends: Array, sums: Floats) -> None:
    for row in range(len(sums)):
        code = codes[ends[row]]
        if code >= 0:
            sums[row, unsigned(code)] += weight
        else:
            for label in range(sums.shape[1]):
                sums[row, label] += weight * vectors[unsigned(-1 - code), label]
