"""The weighted Jaccard distance between trees, and ensemble selection by clustering on it.

For a class c, with m the blocks' masses and J their Jaccard similarities, over blocks labelled c:

    d_c = √((m1 − m2)ᵀ J (m1 − m2)),    WJD = Σ_c γ_c d_c,

where γ_c is the mean share of rows that the two trees label c. One tree's blocks are disjoint, so

    N²·d_c² = Σ|A|² + Σ|B|² − 2 Σ|A||B| J(A, B),

and only blocks that share a row add to the last sum: it takes O(N) for a pair of trees.
"""

from collections.abc import Sequence
from typing import Any, Literal

import attrs
import numpy as np

from silvics import TIE, Array, Evidence, Floats, Ints, hookimpl, kernel, resolve
from silvics_plugins.overlaps import blocks_of, cross_sums, fingerprints, totals

CITATION = "Yu Kai and Wang Lihong"


def class_distances(evidence: Evidence, labels: Sequence[Ints], n_classes: int) -> Floats:
    """The matrix of Σ_c γ_c d_c, given the label of each node of each tree."""
    blocks = blocks_of(evidence, labels, n_classes)
    (masses, squares), total = totals(blocks), blocks.weights.sum()
    prints = np.empty((n_classes, 0), np.uint64) if blocks.unweighted else fingerprints(blocks)
    matrix = np.zeros((evidence.n_trees,) * 2)
    for classes, cross in cross_sums(blocks, evidence.map):
        _add_distances(masses[classes], squares[classes], cross, prints[classes], matrix)
    distances: Floats = (matrix + matrix.T) / (2 * total**2)
    return distances


@kernel(allocates=False)
def _add_distances(
    masses: Floats, squares: Floats, cross: Floats, prints: Array, matrix: Floats
) -> None:
    """Add 2N²·γ_c·d_c for some classes, below the diagonal."""
    for c in range(len(cross)):
        for s in range(len(matrix)):
            for t in range(s):
                own = squares[c, s] + squares[c, t]
                apart = own - 2 * (cross[c, s, t] + cross[c, t, s])
                # Rounding must not decide what is 0. Without weights, a true difference is 1 or
                # more. With them it may be as small as the rounding, so fingerprints tell.
                if prints[c, s] != prints[c, t] if prints.size else apart > 0.5:
                    apart = apart if apart > 0 else 1e-16 * own
                    matrix[s, t] += (masses[c, s] + masses[c, t]) * np.sqrt(apart)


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
