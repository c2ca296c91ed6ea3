"""The weighted Jaccard distance between trees.

For a class c, with m the blocks' masses and J their Jaccard similarities, over blocks labelled c:

    d_c = √((m1 − m2)ᵀ J (m1 − m2)),    WJD = Σ_c γ_c d_c,

where γ_c is the mean share of rows that the two trees label c. One tree's blocks are disjoint, so

    N²·d_c² = Σ|A|² + Σ|B|² − 2 Σ|A||B| J(A, B),

and only blocks that share a row add to the last sum: it takes O(N) for a pair of trees.
"""

from collections.abc import Sequence

import attrs
import numpy as np

from silvics import Evidence, Floats, Ints, kernel
from silvics_plugins.wjd.overlaps import BAND, Blocks, blocks_of, cross_sums

CITATION = "Yu Kai and Wang Lihong"
_EPSILON = 1e-16  # the relative rounding error of a float


def class_distances(evidence: Evidence, labels: Sequence[Ints], n_classes: int) -> Floats:
    """The matrix of Σ_c γ_c d_c, given the label of each node of each tree."""
    blocks = blocks_of(evidence, labels, n_classes)
    matrix = np.zeros((evidence.n_trees,) * 2)

    def add_band(first: int) -> None:
        _add_distances(blocks, first, cross_sums(blocks, first), matrix)

    evidence.map(add_band, range(0, evidence.n_trees - 1, BAND))
    distances: Floats = (matrix + matrix.T) / (2 * blocks.weights.sum() ** 2)
    return distances


@kernel(allocates=False)
def _add_distances(blocks: Blocks, first: int, cross: Floats, matrix: Floats) -> None:
    """Add 2N²·γ_c·d_c below the diagonal, in the columns of one band of trees."""
    masses, squares, prints = blocks.masses, blocks.squares, blocks.fingerprints
    for s in range(first + 1, len(matrix)):
        for t in range(first, min(first + BAND, s)):
            for c in range(masses.shape[1]):
                # A true difference may be as small as the rounding, so fingerprints tell what is 0.
                if prints[s, c] != prints[t, c]:
                    own = squares[s, c] + squares[t, c]
                    apart = own - 2 * cross[s, c, t - first]
                    apart = apart if apart > 0 else _EPSILON * own
                    matrix[s, t] += (masses[s, c] + masses[t, c]) * np.sqrt(apart)


@attrs.frozen
class Wjd:
    """The weighted Jaccard distance: how differently two trees cut the rows, class by class."""

    citation = CITATION
    axioms = ("symmetric", "non_negative", "zero_to_itself", "zero_only_if_identical")
    task = "any"

    def matrix(self, evidence: Evidence) -> Floats:
        if evidence.table.is_regression:  # every block has one label
            return Rcjac().matrix(evidence)
        return class_distances(
            evidence, [tree.labels for tree in evidence.trees], evidence.n_classes
        )


@attrs.frozen
class Rcjac:
    """The Jaccard distance between two trees' partitions, whatever their labels."""

    citation = CITATION
    axioms = ("symmetric", "non_negative", "zero_to_itself", "triangle")
    task = "any"

    def matrix(self, evidence: Evidence) -> Floats:
        return class_distances(evidence, [np.zeros(t.n_nodes, np.intp) for t in evidence.trees], 1)
