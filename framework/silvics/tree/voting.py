"""Add up the class vectors of the nodes that rows end in."""

from collections.abc import Sequence

import numpy as np

from silvics.arrays import Array, Floats
from silvics.compiler import kernel
from silvics.compiler.intrinsics import as_matrix, unsigned
from silvics.data.table import Table
from silvics.tree.router import Map, Router, batch_shape, can_end_in, ground_of, new_scratch, walk


class Voter:
    """Trees with a class vector for each node and a weight for each tree, ready to predict.

    Most leaves hold one class alone. Such a node's `ballot` is that class, and any other node's
    is -1 less its row in `shares`, so that a vote seldom has to read a whole vector.
    """

    def __init__(self, router: Router, values: Sequence[Array], weights: Floats) -> None:
        self._router, self._n_classes = router, values[0].shape[1]
        roots = router.map.roots
        ballots, shares, n_shares = np.empty(len(router.map.steps), np.int32), [], 0
        for root, vectors in zip(roots, values):
            shares.append(_write_ballots(router.map.steps, root, vectors, ballots, n_shares))
            n_shares += len(shares[-1])
        self._arrays = (router.map, ballots, np.concatenate(shares), np.array(weights, float))

    def vote_block(self, rows: Floats) -> Floats:
        """The probabilities of a few rows, given as a writable C-ordered float64 matrix."""
        out = np.zeros((len(rows), self._n_classes))
        _vote(*self._arrays, rows, out, new_scratch())
        return out

    def vote(self, table: Table, n_jobs: int | None) -> Floats:
        """The probabilities of any number of rows."""
        out = np.zeros((len(table), self._n_classes))
        self._router.for_blocks(
            lambda rows: _vote(*self._arrays, table.block(rows), out[rows], new_scratch()),
            table,
            n_jobs,
        )
        return out


@kernel
def _write_ballots(
    steps: Array, root: int, vectors: Floats, ballots: Array, n_before: int
) -> Floats:
    """Write the ballots of one tree, and return the shares of its mixed nodes."""
    n_nodes, n_classes = vectors.shape
    n_mixed = 0
    for node in range(n_nodes):
        n_present = last = 0
        if can_end_in(steps, root + node):
            for label in range(n_classes):
                n_present += vectors[node, label] > 0
                last += label * (vectors[node, label] > 0)
        ballots[root + node] = -1 - (n_before + n_mixed) if n_present > 1 else last
        n_mixed += n_present > 1
    shares = np.empty((n_mixed, n_classes))
    for node in range(n_nodes):
        if ballots[root + node] < 0:
            total = 0.0
            for label in range(n_classes):
                total += vectors[node, label]
            for label in range(n_classes):
                shares[-1 - ballots[root + node] - n_before, label] = vectors[node, label] / total
    return shares


@kernel(allocates=False)
def _vote(
    trees: Map,
    ballots: Array,
    shares: Floats,
    weights: Floats,
    rows: Floats,
    out: Floats,
    scratch: Array,
) -> None:
    """Trees are added in order, so that a row's result does not depend on the rows beside it."""
    roots = trees.roots
    n_rows, n_trees = batch_shape(rows)
    for start in range(0, len(rows), n_rows):
        part, sums = rows[start : start + n_rows], out[start : start + n_rows]
        ground = ground_of(trees, part)
        for first in range(0, len(roots), n_trees):
            some = roots[first : first + n_trees]
            walk(trees, some, part, ground, scratch)
            ends = as_matrix(scratch[0], len(some), len(part))
            for tree in range(len(ends)):
                weight = weights[first + tree]
                for row in range(len(part)):
                    ballot = ballots[ends[tree, row]]
                    if ballot >= 0:
                        sums[row, ballot] += weight
                    else:
                        for label in range(out.shape[1]):
                            sums[row, label] += weight * shares[unsigned(-1 - ballot), label]
    total = 0.0
    for weight in weights:
        total += weight
    for row in range(len(out)):
        for label in range(out.shape[1]):
            out[row, label] /= total
