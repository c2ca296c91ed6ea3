"""Add up the class vectors of the nodes that rows end in."""

from collections.abc import Sequence

import numpy as np

from silvics.arrays import Array, Floats, Ints
from silvics.compiler import kernel
from silvics.compiler.intrinsics import unsigned
from silvics.data.table import Table
from silvics.tree.predict.links import LINKS
from silvics.tree.predict.router import Router
from silvics.tree.predict.spreading import expected_values
from silvics.tree.predict.steps import can_end_in
from silvics.tree.tree import Tree

_SUMS_IN_CACHE = 1 << 11


class Voter:
    """Trees with a weight each, and perhaps a bias and a link, ready to predict.

    Most leaves hold one class alone. Such a node's code is that class, and any other node's is -1
    less its row in `vectors`, so that a vote seldom has to read a whole vector.
    """

    def __init__(
        self,
        router: Router,
        trees: Sequence[Tree],
        n_outputs: int,
        weights: Floats,
        bias: Floats | None = None,
        link: str | None = None,
    ) -> None:
        self._router, self._trees, self._n_outputs = router, trees, n_outputs
        self._weights, self._link = weights, link
        self._bias = np.zeros(self._n_outputs) if bias is None else bias
        #: Whether some tree spreads a missing value, which `vote_block` cannot do.
        self.spreads = any(tree.missing_spreads is not None for tree in trees)
        steps = router.layout.steps
        codes, vectors, n_vectors = np.empty(len(steps), np.int32), [], 0
        for root, tree in zip(router.layout.roots, trees):
            own, are_numbers = tree.values, tree.is_regression or link is not None
            mixed = np.empty(len(own), np.int64)
            n_mixed = _code_nodes(steps, root, own, are_numbers, n_vectors, codes, mixed)
            vectors.append(self._added(tree, own.take(mixed[:n_mixed], axis=0)))
            n_vectors += n_mixed
        self._divisor = float(weights.cumsum()[-1]) if link is None else 1.0
        self._arrays = codes, np.concatenate(vectors), np.array(weights, float), self._divisor

    def vote_block(self, rows: Floats) -> Floats:
        """The probabilities of a few rows, given as a read-only, C-ordered float64 matrix."""
        out = np.zeros((len(rows), self._n_outputs))
        _vote(*self._arrays, self._router.route(rows), out)
        return out if self._link is None else LINKS[self._link](self._bias + out)

    def vote(self, table: Table, n_jobs: int | None, *, apply_link: bool = True) -> Floats:
        """The probabilities of any number of rows; or the sums that a link would be applied to."""
        out = np.zeros((len(table), self._n_outputs))

        def vote_on(rows: slice, nodes: Array) -> None:
            _vote(*self._arrays, nodes, out[rows])
            if self.spreads:
                self._vote_again_if_missing(table.take(rows), out[rows])
            if self._link is not None:
                sums = self._bias + out[rows]
                out[rows] = LINKS[self._link](sums) if apply_link else sums

        self._router.route_blocks(vote_on, table, n_jobs)
        return out

    def _added(self, tree: Tree, values: Floats) -> Floats:
        return tree.normalised(values) if self._link is None else values

    def _vote_again_if_missing(self, table: Table, out: Floats) -> None:
        """A missing value takes the mean of the children's answers, weighted by their cover."""
        if not len(rows := table.incomplete_rows()):
            return
        table, out[rows] = table.take(rows), 0
        for tree, weight, stops in zip(self._trees, self._weights, self._router.apply(table)):
            values = expected_values(tree, table, stops, self._added(tree, tree.values))
            out[rows] += weight / self._divisor * values


@kernel(allocates=False)
def _code_nodes(
    steps: Array,
    root: int,
    values: Floats,
    are_numbers: bool,
    n_before: int,
    codes: Array,
    mixed: Ints,
) -> int:
    """Write the codes of one tree, list the nodes that need a vector, and return their number."""
    n_mixed = 0
    for node in range(len(values)):
        if not can_end_in(steps, root + node):
            continue
        n_present = last = 0
        for label in range(values.shape[1]):
            n_present += values[node, label] > 0
            last += label * (values[node, label] > 0)
        codes[root + node] = last
        if n_present > 1 or are_numbers:
            codes[root + node], mixed[n_mixed] = -1 - (n_before + n_mixed), node
            n_mixed += 1
    return n_mixed


@kernel(allocates=False)
def _vote(
    codes: Array, vectors: Floats, weights: Floats, divisor: float, nodes: Array, out: Floats
) -> None:
    """Trees are added in order, so that a row's result does not depend on the rows beside it."""
    n_rows, n_classes = out.shape
    step = max(_SUMS_IN_CACHE // n_classes, 64)
    for start in range(0, n_rows, step):
        sums = out[start : start + step]
        for tree in range(len(nodes)):
            _add_votes(codes, vectors, weights[tree], nodes[tree, start:], sums)
    for row in range(n_rows):
        for label in range(n_classes):
            out[row, label] /= divisor


def _add_votes(codes: Array, vectors: Floats, weight: float, ends: Array, sums: Floats) -> None:
    for row in range(len(sums)):
        code = codes[ends[row]]
        if code >= 0:
            sums[row, unsigned(code)] += weight
        else:
            for label in range(sums.shape[1]):
                sums[row, label] += weight * vectors[unsigned(-1 - code), label]
