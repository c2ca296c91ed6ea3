"""Σ|A||B| J(A, B) over the blocks A and B of two trees that have one label, in O(N) a pair.

The rows of each block A tally their weights in the blocks B that they lie in, for a band of 16
trees at once. Rows that no tree of the band tells apart form a group, and tally as one. So trees
with few, large leaves cost little more than one pass over the rows for each band.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from silvics import Array, Evidence, Floats, Ints, kernel, popcount

#: The trees in a band. Their blocks for one group fill a cache line.
BAND = 16
_TREES_TO_ORDER_BY = 3


class Blocks(NamedTuple):
    """The nodes of all trees, numbered through. A node in which rows end is a block.

    Rows that weigh nothing are left out, and the rest are numbered so that similar ones are near.
    """

    roots: Ints  #: each tree's first node, and the end of the last tree's
    labels: Ints  #: of each node
    sizes: Floats  #: the weight of each node's rows
    starts: Ints  #: where each node's rows start in `rows`, and where the last one's end
    rows: Array
    nodes: Array  #: `[tree, row]`, by their numbers in their own tree
    weights: Floats
    masses: Floats  #: Σ|A| for each `[tree, label]`
    squares: Floats  #: Σ|A|², likewise
    #: 64 bits for each `[tree, label]`, which two trees share if they have the same blocks.
    fingerprints: Array


def blocks_of(evidence: Evidence, labels: Sequence[Ints], n_labels: int) -> Blocks:
    """The blocks of the evidence's trees, given the label of each node of each tree."""
    present = np.flatnonzero(evidence.weights)
    order = present[np.lexsort(evidence.nodes[:_TREES_TO_ORDER_BY, present])]
    roots, shape = np.cumsum([0, *map(len, labels)]), (evidence.n_trees, n_labels)
    blocks = Blocks(
        roots,
        np.concatenate(labels).astype(np.int64),
        sizes=np.zeros(roots[-1]),
        starts=np.zeros(roots[-1] + 1, np.int64),
        rows=np.empty(evidence.n_trees * len(order), np.uint32),
        nodes=evidence.nodes.take(order, axis=1).astype(np.int32, copy=False).view(np.uint32),
        weights=evidence.weights[order],
        masses=np.zeros(shape),
        squares=np.zeros(shape),
        fingerprints=np.zeros(shape, np.uint64),
    )
    keys = _random_keys(len(order))
    bands = range(0, evidence.n_trees, BAND)
    evidence.map(lambda first: _list_rows(blocks, first, keys), bands)
    return blocks


def cross_sums(blocks: Blocks, first: int) -> Floats:
    """The sums `[tree, label, lane]` of each tree after `first` with the tree `first + lane`."""
    n_trees, n_labels = blocks.masses.shape
    trees = np.arange(first, first + BAND).clip(max=n_trees - 1)  # spare lanes repeat the last
    n_nodes = np.diff(blocks.roots)[trees]
    offsets = np.cumsum(n_nodes) - n_nodes
    in_band = blocks.nodes[trees] + offsets.astype(np.uint32)[:, None]
    group_of, distinct = pd.factorize(_random_keys(n_nodes.sum()).take(in_band).sum(axis=0))
    examples = np.empty(len(distinct), np.intp)
    examples[group_of] = np.arange(len(group_of))
    nodes = np.arange(n_nodes.sum()) + np.repeat(blocks.roots[trees] - offsets, n_nodes)
    by_group = np.ascontiguousarray(in_band.T[examples])
    band = _Band(group_of.astype(np.uint32), by_group, blocks.labels[nodes], blocks.sizes[nodes])
    lists = np.empty(len(distinct), np.uint32), np.empty(len(distinct), np.uint64)
    scratch = _Scratch(np.zeros(len(distinct)), np.zeros(len(nodes)), *lists)
    sums = np.zeros((n_trees, n_labels, BAND))
    _add_cross_sums(blocks, first, band, scratch, sums)
    return sums


class _Band(NamedTuple):
    """The nodes of a band's trees, numbered through."""

    group_of: Array  #: each row's
    nodes: Array  #: `[group, lane]`
    labels: Ints
    sizes: Floats


class _Scratch(NamedTuple):
    """Working arrays for one block."""

    by_group: Floats  #: the weight of its rows in each group
    by_node: Floats  #: and in each node of the band
    groups: Array  #: those that it meets
    firsts: Array  #: a bit for each of those and each lane, set where a node is first met


def _random_keys(n_keys: int) -> Array:
    """Two different sets of these have the same sum with a chance of 2⁻⁶⁴."""
    return np.random.default_rng(0).integers(2**64, size=n_keys, dtype=np.uint64)


@kernel
def _list_rows(blocks: Blocks, first: int, keys: Array) -> None:
    """Fill in the rest of `blocks` for the trees of one band, by a counting sort."""
    n_trees, n_rows = blocks.nodes.shape
    for tree in range(first, min(first + BAND, n_trees)):
        root, n_nodes = blocks.roots[tree], blocks.roots[tree + 1] - blocks.roots[tree]
        nodes, cursors = blocks.nodes[tree], np.zeros(n_nodes, np.uint64)
        for row in range(n_rows):
            cursors[nodes[row]] += np.uint64(1)
        stop = tree * n_rows
        for node in range(n_nodes):
            cursors[node], stop = stop, stop + np.int64(cursors[node])
            blocks.starts[root + node + 1] = stop
        sizes, hashes = blocks.sizes[root:], np.zeros(n_nodes, np.uint64)
        for row in range(n_rows):
            at = nodes[row]
            blocks.rows[cursors[at]] = row
            cursors[at] += np.uint64(1)
            sizes[at] += blocks.weights[row]
            hashes[at] += keys[row]
        for node in range(n_nodes):
            label, key = blocks.labels[root + node], hashes[node]
            blocks.masses[tree, label] += sizes[node]
            blocks.squares[tree, label] += sizes[node] * sizes[node]
            # Anything but linear, or it would not tell how the rows are divided.
            blocks.fingerprints[tree, label] += key * (key >> np.uint64(32) | np.uint64(1))


@kernel(allocates=False)
def _add_cross_sums(
    blocks: Blocks, first: int, band: _Band, scratch: _Scratch, sums: Floats
) -> None:
    for tree in range(first + 1, len(sums)):
        for block in range(blocks.roots[tree], blocks.roots[tree + 1]):
            rows = blocks.rows[blocks.starts[block] : blocks.starts[block + 1]]
            if len(rows):
                groups = scratch.groups[: _tally_groups(rows, blocks.weights, band, scratch)]
                _tally_nodes(groups, band, scratch)
                label = blocks.labels[block]
                _collect(blocks.sizes[block], label, groups, band, scratch, sums[tree, label])


def _tally_groups(rows: Array, weights: Floats, band: _Band, scratch: _Scratch) -> int:
    """List the groups of a block's rows with their weights, and give their number."""
    n_groups = 0
    for start in range(0, len(rows), 64):
        some, firsts = rows[start : start + 64], np.uint64(0)
        for at in range(len(some)):
            firsts |= _add(scratch.by_group, band.group_of[some[at]], weights[some[at]], at)
        while firsts:
            scratch.groups[np.uint64(n_groups)] = band.group_of[some[_lowest_bit(firsts)]]
            firsts &= firsts - np.uint64(1)
            n_groups += 1
    return n_groups


def _tally_nodes(groups: Array, band: _Band, scratch: _Scratch) -> None:
    """Move the groups' weights to their nodes. Four groups fill a word of `scratch.firsts`."""
    word = np.uint64(0)
    for at in range(len(groups)):
        group, firsts = groups[at], np.uint64(0)
        weight, scratch.by_group[group] = scratch.by_group[group], 0.0
        for lane in range(BAND):
            firsts |= _add(scratch.by_node, band.nodes[group, lane], weight, lane)
        word = (word if at & 3 else np.uint64(0)) | firsts << np.uint64((at & 3) * BAND)
        scratch.firsts[at >> 2] = word


def _collect(
    a: float, label: int, groups: Array, band: _Band, scratch: _Scratch, sums: Floats
) -> None:
    """Add |A||B| J(A, B) for each block B of A's label that was met, and clear the tallies."""
    for start in range(0, len(groups), 4):
        firsts, some = scratch.firsts[start >> 2], groups[start:]
        while firsts:
            bit = _lowest_bit(firsts)
            firsts &= firsts - np.uint64(1)
            lane = bit % np.uint64(BAND)
            met = band.nodes[some[bit // np.uint64(BAND)], lane]
            b, both, scratch.by_node[met] = band.sizes[met], scratch.by_node[met], 0.0
            sums[lane] += a * b * (both / (a + (b - both))) * (band.labels[met] == label)


def _add(tallies: Floats, item: int, weight: float, bit: int) -> np.uint64:
    """Add to a tally, and give a `bit` that is set if it was 0. A branch would be mispredicted."""
    is_first = tallies[item] == 0
    tallies[item] += weight
    return np.uint64(is_first) << np.uint64(bit)


def _lowest_bit(word: np.uint64) -> np.uint64:
    return np.uint64(popcount(~word & (word - np.uint64(1))))
