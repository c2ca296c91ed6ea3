"""Every kind of split as binary tests of one form, `number <= threshold`.

The number is an input itself, or what a map gives for it. A map turns a nominal value into its
rank or its branch, or an interval into its branch.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from silvics.arrays import Array, Ints
from silvics.compiler import kernel
from silvics.data.schema import Bins, Feature, Ranks, Schema
from silvics.tree.tree import Tree

#: float32 holds every whole number up to this one.
_EXACT_UP_TO = 1 << 24


class Map(NamedTuple):
    """Rising float64 keys, and a whole number for each, as bytes so that equal maps are equal."""

    keys: bytes
    numbers: bytes
    #: Whether a key is the upper end of an interval, and not a value that must match.
    of_intervals: bool


class Tests(NamedTuple):
    """The tests of a tree, depth first. A test's left subtree follows it at once."""

    feature: Array
    threshold: Array
    #: The number of tests in the left subtree.
    n_left: Array
    missing_left: Array
    #: Whether a value that the map lacks goes left.
    unseen_left: Array
    #: A position among the maps, counted from 1; 0 for none.
    map: Array


def takes_own_values(feature: Feature) -> bool:
    """Whether C takes a nominal value as the number it is, and not as its position."""
    levels = [level for level in feature.levels if level is not None]
    if any(isinstance(level, str) or abs(level) > _EXACT_UP_TO for level in levels):
        return False
    return len(np.unique(np.array(levels, np.float32))) == len(levels)


class _Nominal(NamedTuple):
    """A nominal node. Rows that stop at it take one more branch, after those of its children."""

    map: int
    n_branches: int
    missing_branch: int


class Splits:
    """Turns the trees of one model into tests, and gathers the maps that they share."""

    def __init__(self, schema: Schema) -> None:
        self._features = schema.features
        self._keys: dict[int, Array] = {}
        self._rank_maps: dict[int, int] = {}
        self._nominal: dict[tuple[int, int, bytes, bytes], _Nominal] = {}
        self._has_ranks = np.array([isinstance(f.encoding, Ranks) for f in schema.features])
        self.maps: dict[Map, int] = {}

    def of_tree(self, tree: Tree) -> tuple[Tests, Ints]:
        """The tests, and the node that each of their leaves stands for, from left to right."""
        maps, missing = np.zeros((2, tree.n_nodes), np.int64)
        n_branches = tree.n_children.astype(np.int64)
        is_nominal = np.diff(tree.level_start) > 0
        for node in np.flatnonzero(is_nominal).tolist():
            maps[node], n_branches[node], missing[node] = self._nominal_node(tree, node)
        n_beneath = tree.subtree_sums((n_branches - 1).clip(0)).astype(np.int64)
        nodes, last_left, n_left, leaves = _halve(
            tree.first_child, tree.n_children, n_branches, n_beneath
        )
        is_nominal = is_nominal[nodes]
        tests = Tests(
            feature=tree.feature[nodes],
            threshold=np.where(is_nominal, last_left, tree.threshold[nodes]),
            n_left=n_left,
            missing_left=np.where(
                is_nominal, missing[nodes] <= last_left, tree.missing_go_to_left[nodes]
            ),
            unseen_left=np.zeros(len(nodes), bool),
            map=maps[nodes],
        )
        for position in np.unique(tests.feature[self._has_ranks[tests.feature]]).tolist():
            self._map_to_ranks(tests, position)
        return tests, leaves

    def _map_to_ranks(self, tests: Tests, position: int) -> None:
        ranks, own = self._features[position].encoding, tests.feature == position
        assert isinstance(ranks, Ranks)
        if position not in self._rank_maps:
            codes = np.arange(len(ranks.levels))
            self._rank_maps[position] = self._map_of_values(position, codes, np.array(ranks.ranks))
        tests.map[own] = self._rank_maps[position]
        missing = ranks.ranks[-1] if ranks.levels[-1:] == (None,) else ranks.unseen
        as_if_nan = tests.missing_left[own]
        for left, rank in (tests.missing_left, missing), (tests.unseen_left, ranks.unseen):
            left[own] = as_if_nan if rank is None else rank <= tests.threshold[own]

    def _nominal_node(self, tree: Tree, node: int) -> _Nominal:
        position, (codes, branches) = int(tree.feature[node]), tree.known_levels(node)
        stop = int(tree.n_children[node])
        key = position, stop, codes.tobytes(), branches.tobytes()
        if key not in self._nominal:
            self._nominal[key] = self._new_nominal(position, codes, branches, stop)
        return self._nominal[key]

    def _new_nominal(self, position: int, codes: Ints, branches: Ints, stop: int) -> _Nominal:
        feature = self._features[position]
        knows_missing = codes[-1] == len(feature.levels) - 1 and feature.levels[-1] is None
        missing = int(branches[-1]) if knows_missing else stop
        if not isinstance(feature.encoding, Bins):
            return _Nominal(self._map_of_values(position, codes, branches), stop + 1, missing)
        of_code = np.full(len(feature.levels), stop)
        of_code[codes] = branches
        ends, of_interval = np.array([*feature.encoding.cuts, np.inf]), of_code[:-1]
        ends_run = np.append(np.diff(of_interval) != 0, True)
        number = self._number(ends[ends_run], of_interval[ends_run], of_intervals=True)
        return _Nominal(number, stop + (len(codes) < len(of_code)), missing)

    def _map_of_values(self, position: int, codes: Ints, numbers: Ints) -> int:
        if position not in self._keys:
            self._keys[position] = _inputs(self._features[position].source)
        keys = self._keys[position][codes]
        rising = np.argsort(keys)[: np.count_nonzero(~np.isnan(keys))]
        return self._number(keys[rising], numbers[rising], of_intervals=False)

    def _number(self, keys: Array, numbers: Ints, of_intervals: bool) -> int:
        new = Map(keys.tobytes(), numbers.astype(np.uint32).tobytes(), of_intervals)
        return self.maps.setdefault(new, len(self.maps) + 1)


def _inputs(feature: Feature) -> Array:
    """What C is given for each level."""
    given: Sequence[object] = range(len(feature.levels))
    return np.array(feature.levels if takes_own_values(feature) else given, float)


@kernel
def _halve(
    first_child: Ints, n_children: Ints, n_branches: Ints, n_beneath: Ints
) -> tuple[Ints, Ints, Ints, Ints]:
    """Halve each node's branches until one is left.

    Gives each test's node, the last branch on its left and the number of tests there; then the
    leaves. `n_beneath` counts the tests in each node's subtree.
    """
    nodes, last_left, n_left = np.zeros((3, n_beneath[0]), np.int64)
    leaves = np.empty(n_beneath[0] + 1, np.int64)
    n_tests = n_leaves = 0
    stack = [(0, 0, n_branches[0] - 1)]
    while stack:
        node, first, last = stack.pop()
        if first < last:
            middle = (first + last) // 2
            nodes[n_tests], last_left[n_tests], n_left[n_tests] = node, middle, middle - first
            for branch in range(first, middle + 1):
                n_left[n_tests] += n_beneath[first_child[node] + branch]
            n_tests += 1
            stack.append((node, middle + 1, last))
            stack.append((node, first, middle))
        elif first < n_children[node]:
            child = first_child[node] + first
            stack.append((child, 0, n_branches[child] - 1))
        else:
            leaves[n_leaves] = node
            n_leaves += 1
    return nodes, last_left, n_left, leaves
