"""Where a row goes at one node, in a form that any kernel can use."""

from typing import NamedTuple, Protocol

from silvics.arrays import Array, Bools, Floats
from silvics.tree.projections import Projections


class Routing(NamedTuple):
    """The arrays of a `Tree` that decide where a row goes, in a form that kernels can take."""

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
    """The child of `node` that a row of values goes to, or -1 if it ends there. Compilable."""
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
