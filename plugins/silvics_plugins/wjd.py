"""The weighted Jaccard distance between trees, and ensemble selection by clustering on it.

For a class c, with m the blocks' masses and J their Jaccard similarities, over blocks labelled c:

    d_c = √((m1 − m2)ᵀ J (m1 − m2)),    WJD = Σ_c γ_c d_c,

where γ_c is the mean share of rows that the two trees label c. One tree's blocks are disjoint, so
N²·d_c² = Σ|A|² + Σ|B|² − 2 Σ|A||B| J(A, B). Spread over the pairs of blocks that meet, a pair adds
|A∩B|·(|A| − x) to A's class and |A∩B|·(|B| − x) to B's, where x = |A||B| / |A∪B| if their labels
agree and 0 if not. No term is negative, and a shared block adds exactly 0.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import attrs
import numpy as np

from silvics import TIE, Array, Evidence, Floats, Ints, hookimpl, kernel, resolve

CITATION = "Yu Kai and Wang Lihong"

#: One tree is compared with this many at once, whose blocks for a row fill one cache line.
_BAND = 16
_BLOCK = np.dtype([("overlap", "f8"), ("size", "f8"), ("label", "u4"), ("cell", "u4")])


class _Grouping(NamedTuple):
    """One tree's blocks. Its rows of positive weight are listed node by node, ascending in each."""

    rows: Array
    ends: Array
    sizes: Floats
    labels: Array


def class_distances(evidence: Evidence, labels: Sequence[Ints], n_classes: int) -> Floats:
    """The matrix of Σ_c γ_c d_c, given the label of each node of each tree."""
    n_trees, nodes, weights = evidence.n_trees, evidence.nodes, evidence.weights
    trees = evidence.map(
        lambda t: _Grouping(*_group(nodes[t], weights, len(labels[t])), labels[t]), range(n_trees)
    )
    shares = np.array([np.bincount(tree.labels, tree.sizes, n_classes) for tree in trees])
    matrix = np.zeros((n_trees, n_trees))

    def compare_with_band(first: int) -> None:
        """The distances from the trees of one band to every later tree."""
        band = trees[first : first + _BAND]
        starts = np.cumsum([0] + [len(tree.sizes) for tree in band])
        blocks = np.zeros(starts[-1], _BLOCK)
        blocks["size"] = np.concatenate([tree.sizes for tree in band])
        blocks["label"] = np.concatenate([tree.labels for tree in band])
        blocks["cell"] = np.repeat(np.arange(len(band)) * n_classes, np.diff(starts))
        by_row = _blocks_by_row(nodes[first : first + _BAND], starts)
        squares = np.zeros((n_trees - first, len(band) * n_classes))
        for later in range(1, n_trees - first):
            n_others = min(later, len(band))
            _add_squares(*trees[first + later], by_row, n_others, weights, blocks, squares[later])
        gammas = (shares[first:, None] + shares[None, first : first + _BAND]) / 2
        distances = (gammas * np.sqrt(squares).reshape(gammas.shape)).sum(axis=2)
        matrix[first:, first : first + _BAND] = distances / weights.sum() ** 2

    evidence.map(compare_with_band, range(0, n_trees - 1, _BAND))
    return matrix + matrix.T


@kernel
def _group(nodes: Array, weights: Floats, n_nodes: int) -> tuple[Array, Array, Floats]:
    ends, sizes = np.zeros(n_nodes + 1, np.uint32), np.zeros(n_nodes)
    for row in range(len(nodes)):
        ends[nodes[row] + 1] += weights[row] > 0
        sizes[nodes[row]] += weights[row]
    for node in range(n_nodes):
        ends[node + 1] += ends[node]
    rows = np.empty(len(nodes), np.uint32)
    for row in range(len(nodes)):
        if weights[row] > 0:
            rows[ends[nodes[row]]] = row
            ends[nodes[row]] += 1
    return rows, ends, sizes


@kernel
def _blocks_by_row(nodes: Array, starts: Array) -> Array:
    by_row = np.empty((nodes.shape[1], _BAND), np.uint32)
    for row in range(nodes.shape[1]):
        for tree in range(len(nodes)):
            by_row[row, tree] = starts[tree] + nodes[tree, row]
    return by_row


@kernel
def _add_squares(
    rows: Array,
    ends: Array,
    sizes: Floats,
    labels: Array,
    by_row: Array,
    n_others: int,
    weights: Floats,
    blocks: Array,
    squares: Floats,
) -> None:
    """N²·d_c² between one tree and each other: for each of its blocks, count those that it meets."""
    met = np.empty(len(blocks) + 1, np.uint32)
    start = np.uint32(0)
    for node in range(len(sizes)):
        n_met = np.uint32(0)
        for at in range(start, ends[node]):
            row = rows[at]
            weight = weights[row]
            for other in range(n_others):
                block = by_row[row, other]
                overlap = blocks[block].overlap
                met[n_met] = block
                n_met = np.uint32(n_met + (overlap == 0))
                blocks[block].overlap = overlap + weight
        start, size, label = ends[node], sizes[node], np.uint32(labels[node])
        for at in range(n_met):
            b = blocks[met[at]]
            union = max(size + (b.size - b.overlap), b.size)
            shared = min(size * (b.size / union), b.size) * (b.label == label)
            squares[b.cell + label] += b.overlap * (size - shared)
            squares[b.cell + b.label] += b.overlap * (b.size - shared)
            b.overlap = 0.0


@attrs.frozen
class Wjd:
    """The weighted Jaccard distance: how differently two trees cut the rows, class by class."""

    citation = CITATION
    axioms = ("symmetric", "non_negative", "zero_to_itself", "zero_only_if_identical")

    def matrix(self, evidence: Evidence) -> Floats:
        return class_distances(
            evidence, [tree.labels for tree in evidence.trees], evidence.n_classes
        )


@attrs.frozen
class Rcjac:
    """The Jaccard distance between two trees' partitions, whatever their labels."""

    citation = CITATION
    axioms = ("symmetric", "non_negative", "zero_to_itself", "triangle")

    def matrix(self, evidence: Evidence) -> Floats:
        return class_distances(evidence, [np.zeros(t.n_nodes, np.intp) for t in evidence.trees], 1)


def _as_measure(given: Any) -> Any:
    return resolve("measure", given)


@attrs.frozen
class Cluster:
    """Cluster the trees by a measure, and keep the most central tree of each cluster."""

    citation = CITATION

    measure: Any = attrs.field(default="wjd", converter=_as_measure)
    linkage: Literal["single", "complete", "average", "weighted", "ward"] = "single"

    def select(self, evidence: Evidence, sizes: Sequence[int]) -> list[Ints]:
        from scipy.cluster.hierarchy import linkage

        n_trees, distances = evidence.n_trees, evidence.distances(self.measure)
        distances = (distances + distances.T) / 2
        np.fill_diagonal(distances, 0)
        pairs = distances[np.triu_indices(n_trees, 1)]
        merges = (
            linkage(pairs - pairs.min(initial=0), self.linkage) if len(pairs) else np.empty((0, 4))
        )
        members = {tree: [tree] for tree in range(n_trees)}
        centres = {tree: tree for tree in range(n_trees)}
        chosen = {n_trees: np.arange(n_trees)}
        # Taking the merges one by one gives exactly K clusters, even where their heights tie.
        for cluster, (a, b) in enumerate(merges[: n_trees - min(sizes), :2].astype(int), n_trees):
            trees = members[cluster] = sorted(members.pop(a) + members.pop(b))
            spread = distances[np.ix_(trees, trees)].sum(axis=1) / (len(trees) - 1)
            del centres[a], centres[b]
            centres[cluster] = trees[np.argmax(spread <= spread.min() + TIE)]
            chosen[len(centres)] = np.array(sorted(centres.values()))
        return [chosen[size] for size in sizes]


@hookimpl
def silvics_measures() -> dict[str, Any]:
    return {"rcjac": Rcjac, "wjd": Wjd}


@hookimpl
def silvics_selectors() -> dict[str, Any]:
    return {"cluster": Cluster}
