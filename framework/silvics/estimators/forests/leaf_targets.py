"""The training targets in a forest's leaves, and their quantiles (Meinshausen 2006)."""

from collections.abc import Sequence

import attrs
import numpy as np

from silvics.arrays import Array, Floats, Ints
from silvics.compiler import kernel
from silvics.compiler.intrinsics import address_of, prefetch, signed, trailing_zeros, unsigned
from silvics.tree.tree import Tree

INTERPOLATIONS = ("linear", "lower", "higher", "midpoint", "nearest")
_LOWER, _HIGHER, _MIDPOINT, _NEAREST = range(1, 5)
#: In place of a row's node in a tree that is to be left out.
NO_NODE = np.iinfo(np.uint32).max
_MOST_TARGETS = np.iinfo(np.int32).max
_WORD_BITS = 64


@attrs.frozen(eq=False)
class LeafTargets:
    """Node `k`, numbered through all trees, holds `values[ranks[spans[k, 0]:spans[k, 1]]]`.

    A new row can end in a node where no training row did, as an unseen category ends in an inner
    node. Such a node shares the span of a node beneath it, drawn in proportion to its rows.
    """

    values: Floats  #: the distinct training targets, ascending
    ranks: Ints
    spans: Ints

    @classmethod
    def joined(cls, values: Floats, trees: Sequence[tuple[Ints, Ints]]) -> "LeafTargets":
        """From each tree's ranks and spans; the spans are renumbered in place."""
        starts = np.cumsum([0, *(len(ranks) for ranks, _ in trees)]).tolist()
        if starts[-1] > _MOST_TARGETS:
            raise ValueError(
                f"The leaves would hold {starts[-1]:,} targets, and the limit is "
                f"{_MOST_TARGETS:,}. Lower max_samples_leaf, max_samples or n_estimators"
            )
        for (_, spans), start in zip(trees, starts):
            spans += start
        return cls(values, *map(np.concatenate, zip(*trees)))

    @classmethod
    def checked(cls, values: Array, ranks: Array, spans: Array, n_nodes: int) -> "LeafTargets":
        """From arrays that were read from a file. The kernel does not check its indices."""
        values, ranks = np.array(values, float).ravel(), np.array(ranks, np.int32).ravel()
        spans = np.array(spans, np.int32).reshape(n_nodes, 2)
        starts, stops = spans.T
        if not ((starts >= 0) & (starts < stops) & (stops <= len(ranks))).all():
            raise ValueError("a leaf's span of training targets is empty or out of range")
        if not 0 <= ranks.min() <= ranks.max() < len(values):
            raise ValueError("a leaf holds a training target that is not listed")
        if not (np.isfinite(values).all() and (np.diff(values) > 0).all()):
            raise ValueError("its training targets are not finite and ascending")
        return cls(values, ranks, spans)

    def quantiles(
        self, nodes: Array, quantiles: Floats, interpolation: str, weighted_leaves: bool
    ) -> Floats:
        """The quantiles `[row, quantile]` of the targets in `nodes[tree, row]`; NaN of none."""
        method, weights = INTERPOLATIONS.index(interpolation), np.zeros(len(self.values))
        held = (self.values, self.ranks, self.spans)
        return _quantiles(held, nodes, quantiles, method, weighted_leaves, weights)


def sample_leaves(
    tree: Tree, ends: Ints, ranks: Ints, most: int, random: np.random.Generator
) -> tuple[Ints, Ints]:
    """One tree's ranks and spans, with a uniform sample of at most `most` targets in each leaf.

    `ends` and `ranks` give the node and the target of each draw in the tree's sample.
    """
    kept, spans, sizes = _reservoirs(ends, ranks, tree.n_nodes, most, random.random(len(ends)))
    _fill_empty_nodes(spans, sizes, tree.parents, random.random(tree.n_nodes))
    return kept, spans


@kernel
def _reservoirs(
    ends: Ints, ranks: Ints, n_nodes: int, most: int, uniform: Floats
) -> tuple[Ints, Ints, Ints]:
    """Reservoir sampling in each node. Returns the ranks, the spans and each node's draws."""
    sizes, spans, total = np.zeros(n_nodes, np.int64), np.empty((n_nodes, 2), np.int32), 0
    for node in ends:
        sizes[node] += 1
    for node in range(n_nodes):
        spans[node, 0] = total
        total += min(sizes[node], most)
        spans[node, 1], sizes[node] = total, 0
    kept = np.empty(total, np.int32)
    for draw, node in enumerate(ends):
        place = sizes[node] if sizes[node] < most else int(uniform[draw] * (sizes[node] + 1))
        sizes[node] += 1
        if place < most:
            kept[spans[node, 0] + place] = ranks[draw]
    return kept, spans, sizes


@kernel
def _fill_empty_nodes(spans: Ints, sizes: Ints, parents: Ints, uniform: Floats) -> None:
    """An empty node takes a child's span, or its parent's if its whole subtree is empty."""
    in_subtree = sizes.copy()
    for node in range(len(sizes) - 1, 0, -1):
        parent = parents[node]
        in_subtree[parent] += in_subtree[node]
        if sizes[parent] == 0 and uniform[node] * in_subtree[parent] < in_subtree[node]:
            spans[parent, 0], spans[parent, 1] = spans[node, 0], spans[node, 1]
    for node in range(1, len(sizes)):
        if in_subtree[node] == 0:
            spans[node, 0], spans[node, 1] = spans[parents[node], 0], spans[parents[node], 1]


@kernel
def _quantiles(
    held: tuple[Floats, Ints, Ints],
    nodes: Array,
    quantiles: Floats,
    method: int,
    weighted_leaves: bool,
    weights: Floats,
) -> Floats:
    """A row's targets are marked by rank in a bitset, which gives them in order with no sort.

    `weights` has a zero for each value, and is left so.
    """
    values, ranks, spans = held
    result = np.full((nodes.shape[1], len(quantiles)), np.nan)
    marked = np.zeros(len(values) // _WORD_BITS + 1, np.int64)
    found, cumulative = np.empty(len(values)), np.empty(len(values))
    for row in range(nodes.shape[1]):
        n_targets, lowest, highest = 0, len(values), 0
        following, after_next = min(row + 1, len(result) - 1), min(row + 2, len(result) - 1)
        for tree in range(len(nodes)):
            # These loads miss the cache, so they are started some rows before they are needed.
            prefetch(address_of(spans) + spans.strides[0] * signed(nodes[tree, after_next]))
            if nodes[tree, following] != NO_NODE:
                prefetch(address_of(ranks) + ranks.strides[0] * spans[nodes[tree, following], 0])
            if nodes[tree, row] == NO_NODE:
                continue
            start, stop = spans[nodes[tree, row], 0], spans[nodes[tree, row], 1]
            weight = 1 / (stop - start) if weighted_leaves else 1.0
            n_targets += stop - start
            for at in range(start, stop):
                rank = unsigned(ranks[unsigned(at)])
                weights[rank] += weight
                marked[rank // unsigned(_WORD_BITS)] |= 1 << signed(rank % unsigned(_WORD_BITS))
                lowest, highest = min(lowest, signed(rank)), max(highest, signed(rank))
        n_found, total = 0, 0.0
        for word in range(lowest // _WORD_BITS, highest // _WORD_BITS + 1):
            while marked[word]:
                rank = unsigned(word * _WORD_BITS + signed(trailing_zeros(marked[word])))
                marked[word] &= marked[word] - 1
                total += weights[rank]
                found[n_found], cumulative[n_found], weights[rank] = values[rank], total, 0.0
                n_found += 1
        if n_found == 0:
            continue
        for column, quantile in enumerate(quantiles):
            # As if there were `n_targets` sorted values, each of the mean weight.
            position, unit = _rounded(quantile * (n_targets - 1), method), total / n_targets
            below = np.floor(position)
            low = found[_first_above(cumulative, n_found, (below + 0.5) * unit)]
            high = found[_first_above(cumulative, n_found, (below + 1.5) * unit)]
            result[row, column] = low + (position - below) * (high - low)
    return result


def _rounded(position: float, method: int) -> float:
    """A position among sorted values, moved so that linear interpolation gives the method's."""
    if method == _LOWER:
        return float(np.floor(position))
    if method == _HIGHER:
        return float(np.ceil(position))
    if method == _MIDPOINT:
        return float(np.floor(position) + np.ceil(position)) / 2
    return float(np.rint(position)) if method == _NEAREST else position


def _first_above(rising: Floats, size: int, level: float) -> int:
    """The first of `size` entries that exceeds `level`, or else the last."""
    low, high = 0, size - 1
    while low < high:
        middle = (low + high) // 2
        if rising[middle] > level:
            high = middle
        else:
            low = middle + 1
    return low
