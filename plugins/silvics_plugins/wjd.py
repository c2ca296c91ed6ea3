"""The weighted Jaccard distance between trees, and ensemble selection by clustering on it.

For a class c, with m the blocks' masses and J their Jaccard similarities, over blocks labelled c:

    d_c = √((m1 − m2)ᵀ J (m1 − m2)),    WJD = Σ_c γ_c d_c,

where γ_c is the mean share of rows that the two trees label c. One tree's blocks are disjoint, so

    N²·d_c² = Σ|A|² + Σ|B|² − 2 Σ|A||B| J(A, B),

and only blocks that share a row add to the last sum: it takes O(N) for a pair of trees.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import attrs
import numpy as np

from silvics import TIE, Array, Evidence, Floats, Ints, hookimpl, kernel, resolve

CITATION = "Yu Kai and Wang Lihong"

#: One tree is compared with this many at once, whose blocks for a row fill one cache line.
_BAND = 16
#: The top six bits of this de Bruijn sequence times a power of two tell which power it is.
_DE_BRUIJN = 0x03F79D71B4CB0A89
_POWER = np.argsort([(_DE_BRUIJN << power) % 2**64 >> 58 for power in range(64)]).astype(np.uint8)


class _Blocks(NamedTuple):
    """One tree's blocks. Its rows of positive weight are listed block by block."""

    rows: Array
    ends: Array
    sizes: Floats
    labels: Array
    of_node: Array


class _Band(NamedTuple):
    """The blocks of some trees, numbered through, with room to count their overlaps."""

    sizes: Floats
    labels: Array
    overlaps: Array


def class_distances(evidence: Evidence, labels: Sequence[Ints], n_classes: int) -> Floats:
    """The matrix of Σ_c γ_c d_c, given the label of each node of each tree."""
    n_trees, nodes, total = evidence.n_trees, evidence.nodes, evidence.weights.sum()
    # Whole weights add up faster, and exactly. With others, what should cancel leaves a trace.
    whole = total < 2**26 and (evidence.weights % 1 == 0).all()
    weights, rounding = (
        evidence.weights.astype(np.uint32 if whole else float),
        0 if whole else 1e-14,
    )
    trees = evidence.map(lambda t: _blocks_of(nodes[t], weights, labels[t]), range(n_trees))
    shares = np.array([np.bincount(tree.labels, tree.sizes, n_classes) for tree in trees])
    squares = np.array([np.bincount(tree.labels, tree.sizes**2, n_classes) for tree in trees])
    matrix = np.zeros((n_trees, n_trees))

    def compare_with_band(first: int) -> None:
        """The distances from the trees of one band to every later tree."""
        band, later = slice(first, first + _BAND), slice(first + 1, None)
        cross = _cross_sums(nodes[band], trees[band], trees[later], weights, n_classes)
        own = squares[later, None] + squares[None, band]
        apart = np.where(own - 2 * cross > rounding * own, own - 2 * cross, 0)
        gammas = (shares[later, None] + shares[None, band]) / (2 * total)
        matrix[later, band] = (gammas * np.sqrt(apart)).sum(axis=2) / total

    evidence.map(compare_with_band, range(0, n_trees - 1, _BAND))
    return np.tril(matrix, -1) + np.tril(matrix, -1).T


def _blocks_of(nodes: Ints, weights: Array, labels: Ints) -> _Blocks:
    rows, ends, sizes = _group(nodes, weights, len(labels))
    used = np.flatnonzero(sizes)
    of_node = np.zeros(len(labels), np.uint32)
    of_node[used] = np.arange(len(used))
    return _Blocks(rows, ends[used], sizes[used], labels[used].astype(np.uint32), of_node)


def _cross_sums(
    nodes: Ints, members: list[_Blocks], others: list[_Blocks], weights: Array, n_classes: int
) -> Floats:
    """Σ|A||B| J(A, B), as `[other tree, member of the band, class]`."""
    lanes = [*range(len(members)), *[0] * (_BAND - len(members))]  # a short band repeats a tree
    sizes = np.concatenate([members[tree].sizes for tree in lanes])
    labels = np.concatenate([members[tree].labels for tree in lanes])
    band = _Band(sizes, labels, np.zeros(len(sizes), weights.dtype))
    starts = np.cumsum([0] + [len(members[tree].sizes) for tree in lanes], dtype=np.uint32)
    by_row = np.empty((nodes.shape[1], _BAND), np.uint32)
    for lane, tree in enumerate(lanes):
        by_row[:, lane] = (starts[lane] + members[tree].of_node).take(nodes[tree])
    cross = np.zeros((len(others), n_classes, _BAND))
    in_order, firsts = np.empty_like(by_row), np.empty(len(by_row) // 4 + 1, np.uint64)
    for other, sums in zip(others, cross):
        by_row.take(other.rows, axis=0, out=in_order[: len(other.rows)], mode="clip")
        _add_cross_sums(other, band, in_order.ravel(), weights, firsts, sums)
    return cross.swapaxes(1, 2)[:, : len(members)]


@kernel
def _group(nodes: Array, weights: Array, n_nodes: int) -> tuple[Array, Array, Floats]:
    ends, sizes = np.zeros(n_nodes + 1, np.uint32), np.zeros(n_nodes)
    for row in range(len(nodes)):
        ends[nodes[row] + 1] += weights[row] > 0
        sizes[nodes[row]] += weights[row]
    for node in range(n_nodes):
        ends[node + 1] += ends[node]
    rows = np.empty(ends[n_nodes], np.uint32)
    for row in range(len(nodes)):
        if weights[row] > 0:
            rows[ends[nodes[row]]] = row
            ends[nodes[row]] += 1
    return rows, ends, sizes


@kernel(allocates=False)
def _add_cross_sums(
    tree: _Blocks, band: _Band, in_order: Array, weights: Array, firsts: Array, sums: Floats
) -> None:
    """For each block of the tree, add up its overlaps with the band's blocks, then collect them.

    `in_order` holds the band's blocks for each of the tree's rows in turn.
    """
    start = np.uint32(0)
    for block in range(len(tree.sizes)):
        rows, cells = tree.rows[start : tree.ends[block]], in_order[start * _BAND :]
        start, a, label = tree.ends[block], tree.sizes[block], tree.labels[block]
        _add_overlaps(rows, cells, weights, band.overlaps, firsts)
        for at in range((len(rows) + 3) // 4):
            word = firsts[at]
            while word:
                lowest = word & ~(word - np.uint64(1))
                word &= word - np.uint64(1)
                bit = _POWER[lowest * np.uint64(_DE_BRUIJN) >> np.uint64(58)]
                met = cells[np.uint64(64 * at + bit)]
                b, both, band.overlaps[met] = band.sizes[met], band.overlaps[met], 0
                jaccard = both / (a + (b - both))
                sums[label, bit & _BAND - 1] += a * b * jaccard * (band.labels[met] == label)


def _add_overlaps(
    rows: Array, cells: Array, weights: Array, overlaps: Array, firsts: Array
) -> None:
    """Sets a bit in `firsts` for each cell at which a block is first met, which needs no branch."""
    word = np.uint64(0)
    for i in range(len(rows)):
        weight, first = weights[rows[i]], np.uint64(0)
        for lane in range(_BAND):
            block = cells[np.uint64(i * _BAND + lane)]
            first |= np.uint64(overlaps[block] == 0) << np.uint64(lane)
            overlaps[block] += weight
        word = (word if i & 3 else np.uint64(0)) | first << np.uint64((i & 3) * _BAND)
        firsts[i >> 2] = word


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
