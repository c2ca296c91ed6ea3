"""Where a row goes at one node, in a form that any kernel can use."""

from typing import NamedTuple, Protocol

import numpy as np

from silvics.arrays import Array, Bools, Floats
from silvics.compiler import kernel
from silvics.tree.projections import Projections


class Routing(NamedTuple):
    """The arrays of a `Tree` that decide where a row goes, in a form that kernels can take.

    Get it as `tree.routing`, and pass it to `next_node`.

    Attributes
    ----------
    feature, threshold, missing_go_to_left : array `[node]`
        Each node's split.
    first_child, n_children : array `[node]`
        Each node's children.
    level_start, levels, level_branch : array
        The known values of the nominal nodes, and the child that each value takes.

    Examples
    --------
    >>> import silvics
    >>> silvics.TreeClassifier().fit([[0], [1]], ["no", "yes"]).tree_.routing.feature.tolist()
    [0, -1, -1]
    """

    feature: Array
    threshold: Array
    missing_go_to_left: Array
    first_child: Array
    n_children: Array
    level_start: Array
    levels: Array
    level_branch: Array


class Routable(Protocol):
    """What the predictor needs of a tree."""

    @property
    def routing(self) -> Routing: ...
    @property
    def cover(self) -> Floats: ...
    @property
    def missing_spreads(self) -> Bools | None: ...
    @property
    def projections(self) -> Projections | None: ...


def next_node(routing: Routing, node: int, row: Floats) -> int:
    """Take one step down a tree. This also compiles inside a kernel.

    Parameters
    ----------
    routing : Routing
        `tree.routing`.
    node : int
    row : array `[feature]`
        A row of `table.values`, followed by the tree's projections if it has any.

    Returns
    -------
    int
        The child of `node` that the row goes to, or -1 if it ends at `node`.

    Examples
    --------
    >>> import silvics
    >>> tree = silvics.TreeClassifier().fit([[0], [1]], ["no", "yes"]).tree_
    >>> silvics.next_node(tree.routing, 0, [1.0])
    2
    """
    if not 0 <= node < len(routing.feature) or routing.feature[node] >= len(row):
        raise IndexError("the tree has no such node, or the row lacks that node's feature")
    if routing.n_children[node] == 0:
        return -1
    value = row[routing.feature[node]]
    start, stop = routing.level_start[node], routing.level_start[node + 1]
    if start == stop:
        left = (
            routing.missing_go_to_left[node] if value != value else value <= routing.threshold[node]
        )
        return int(routing.first_child[node] + (0 if left else 1))
    at = find_level(routing.levels, start, stop, value)
    return int(routing.first_child[node] + routing.level_branch[at]) if at >= 0 else -1


def find_level(levels: Array, start: int, stop: int, value: float) -> int:
    """Where `value` is in the ascending `levels[start:stop]`, or -1."""
    low, high = int(start), int(stop)
    while low < high:
        middle = (low + high) // 2
        if levels[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low if low < stop and levels[low] == value else -1


@kernel
def check_routing(tree: Routing) -> None:
    """Raise a ValueError if these arrays, whose sizes agree, could lead a kernel out of range."""
    n_nodes = len(tree.feature)
    has_parent = np.zeros(n_nodes, np.uint8)
    for node in range(n_nodes):
        first, count = tree.first_child[node], tree.n_children[node]
        start, stop = tree.level_start[node], tree.level_start[node + 1]
        if not 0 <= start <= stop <= len(tree.levels):
            raise ValueError("its level lists are out of range")
        if node > 0 and not has_parent[node]:
            raise ValueError("a node has two parents, or none")
        if count == 0:
            if tree.feature[node] != -1 or start < stop:
                raise ValueError("a leaf has a feature")
            continue
        if count < 2:
            raise ValueError("a node has one child, or a negative number")
        if first < 0 or first + count > n_nodes:
            raise ValueError("a child index is out of range")
        if first <= node:
            raise ValueError("a child comes before its parent, which allows a cycle")
        for child in range(first, first + count):
            if has_parent[child]:
                raise ValueError("a node has two parents, or none")
            has_parent[child] = 1
        if tree.feature[node] < 0:
            raise ValueError("a feature is out of range")
        if start == stop and (count != 2 or tree.threshold[node] != tree.threshold[node]):
            raise ValueError("a numeric node has no threshold, or does not have two children")
        for at in range(start, stop):
            if tree.levels[at] <= (tree.levels[at - 1] if at > start else -1):
                raise ValueError("a node's values are out of order, or negative")
            if not 0 <= tree.level_branch[at] < count:
                raise ValueError("a branch is out of range")
