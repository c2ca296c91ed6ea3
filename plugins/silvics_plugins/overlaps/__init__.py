"""Σ|A||B| J(A, B) over the blocks A and B of every two trees, label by label, in O(N) a pair.

Most rows lie in a few large blocks, which meet each other as bitsets (`bitsets`). Each small block
looks up, for each of its rows, where every other tree puts that row (`lookups`). Both are written
as long, plain loops, which the compiler turns into vector instructions.
"""

from collections.abc import Iterator

import numpy as np

from silvics import Floats
from silvics_plugins.overlaps.bitsets import add_large_blocks
from silvics_plugins.overlaps.blocks import Blocks, Map, blocks_of, totals
from silvics_plugins.overlaps.lookups import add_small_blocks

__all__ = ["blocks_of", "cross_sums", "totals"]

_SUMS_AT_ONCE = 1 << 22


def cross_sums(blocks: Blocks, map: Map) -> Iterator[tuple[slice, Floats]]:
    """Some labels at a time, with their sums `[label, s, t]`, of which `[label, t, s]` has a part."""
    _, n_labels, n_trees = blocks.counts.shape
    step = max(_SUMS_AT_ONCE // n_trees**2, 1)
    for first in range(0, n_labels, step):
        labels = range(first, min(first + step, n_labels))
        sums = np.zeros((len(labels), n_trees, n_trees))
        add_large_blocks(blocks, labels, sums, map)
        add_small_blocks(blocks, labels, sums, map)
        yield slice(labels.start, labels.stop), sums
