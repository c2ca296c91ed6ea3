"""The splits of a tree that is not grown: given as nested tuples, or left after pruning."""

import numbers
from collections.abc import Collection, Iterable, Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from silvics.arrays import Array, Ints
from silvics.compiler import kernel
from silvics.data.schema import Schema
from silvics.tree.routing import Routing

#: `(feature, threshold, left, right)`, or None for a leaf.
NestedSplits: TypeAlias = (
    "tuple[int | str, float | Collection[int], NestedSplits, NestedSplits] | None"
)
#: Tuples that share their subtrees could stand for any number of nodes.
MAX_NODES = 10_000_000


def routing_of(splits: NestedSplits, schema: Schema) -> Routing:
    """Nodes are numbered breadth first. Missing numbers go left."""
    nodes = [splits]
    features, thresholds, first_children, level_start = [], [], [], [0]
    levels: list[int] = []
    branches: list[bool] = []
    for node in nodes:  # which grows as children are found
        feature, threshold, first_child = -1, np.nan, 0
        if node is not None:
            if not (isinstance(node, tuple | list) and len(node) == 4):
                raise ValueError(
                    f"A split is (feature, threshold, left, right) and a leaf None, not {node!r}"
                )
            feature, first_child = _position(node[0], schema), len(nodes)
            if schema.nominal[feature]:
                goes_right = _goes_right(node[1], feature, schema)
                levels += range(len(goes_right))
                branches += goes_right
            elif isinstance(node[1], numbers.Real) and not np.isnan(float(node[1])):
                threshold = float(node[1])
            else:
                name = schema.names[feature]
                raise ValueError(f"The threshold of {name!r} must be a number, not {node[1]!r}")
            nodes += node[2:]
        if len(nodes) > MAX_NODES:
            raise ValueError(f"A tree that is given by its splits has up to {MAX_NODES:,} nodes")
        features.append(feature)
        thresholds.append(threshold)
        first_children.append(first_child)
        level_start.append(len(levels))
    return Routing(
        feature=np.array(features),
        threshold=np.array(thresholds),
        missing_go_to_left=~np.isnan(thresholds),
        first_child=np.array(first_children),
        n_children=2 * (np.array(features) >= 0),
        level_start=np.array(level_start),
        levels=np.array(levels),
        level_branch=np.array(branches),
    )


def _position(feature: int | str, schema: Schema) -> int:
    if isinstance(feature, str) and feature in schema.names:
        return schema.names.index(feature)
    if isinstance(feature, numbers.Integral) and 0 <= int(feature) < len(schema.features):
        return int(feature)
    last = len(schema.features) - 1
    raise ValueError(f"A feature is a name or a position from 0 to {last}, not {feature!r}")


def _goes_right(test: object, feature: int, schema: Schema) -> list[bool]:
    """For each level. A number is a threshold on their positions, as `table.values` holds them."""
    positions = range(len(schema.features[feature].levels))
    if isinstance(test, numbers.Real):
        return [position > float(test) for position in positions]
    if not (isinstance(test, Collection) and _are_positions(list(test), len(positions))):
        raise ValueError(
            f"{schema.names[feature]!r} is nominal, so its split takes the positions, from 0 to "
            f"{positions[-1]}, of the levels that go left; got {test!r}"
        )
    return [position not in test for position in positions]


def _are_positions(given: ArrayLike, count: int) -> bool:
    """A mask is refused, since it would be read as the positions 0 and 1."""
    given = np.asarray(given)
    is_whole = given.ndim == 1 and given.dtype.kind in "iu"
    return not given.size or bool(is_whole and given.min() >= 0 and given.max() < count)


def pruned_routing(
    old: Routing, leaves: Iterable[int], raised: Mapping[int, int], parents: Ints
) -> tuple[Routing, Ints]:
    """The splits of `Tree.pruned`, and each new node's number in the old tree."""
    n_children = old.n_children.copy()
    nodes = leaves if isinstance(leaves, np.ndarray) else np.array(list(leaves))
    if not _are_positions(nodes, len(n_children)):
        raise ValueError(
            f"leaves must be nodes from 0 to {len(n_children) - 1}, as np.flatnonzero(mask) gives "
            f"them, not {nodes}"
        )
    n_children[nodes.astype(np.intp)] = 0
    stand_in = np.arange(len(n_children))
    for node, descendant in sorted(raised.items(), reverse=True):
        if not (0 <= node < descendant < len(parents) and _is_beneath(parents, descendant, node)):
            raise ValueError(f"node {descendant} cannot be raised into the place of {node}")
        stand_in[node] = stand_in[descendant]
    kept = _breadth_first(old.first_child, n_children, stand_in)
    n_children = n_children[kept]
    inner = n_children > 0
    n_levels = np.diff(old.level_start)[kept] * inner
    level_start = np.concatenate([[0], np.cumsum(n_levels)])
    moved = np.repeat(old.level_start[kept] - level_start[:-1], n_levels)
    moved += np.arange(len(moved))
    routing = Routing(
        feature=np.where(inner, old.feature[kept], -1),
        threshold=np.where(inner, old.threshold[kept], np.nan),
        missing_go_to_left=inner & old.missing_go_to_left[kept],
        first_child=np.where(inner, np.cumsum(n_children) - n_children + 1, 0),
        n_children=n_children,
        level_start=level_start,
        levels=old.levels[moved],
        level_branch=old.level_branch[moved],
    )
    return routing, kept


def _is_beneath(parents: Ints, descendant: int, node: int) -> bool:
    while descendant > node:
        descendant = parents[descendant]
    return descendant == node


@kernel
def _breadth_first(first_child: Array, n_children: Array, stand_in: Array) -> Ints:
    order = np.empty(len(first_child), np.int64)
    order[0] = stand_in[0]
    done, found = 0, 1
    while done < found:
        node = order[done]
        done += 1
        for child in range(first_child[node], first_child[node] + n_children[node]):
            if found == len(order):
                raise ValueError("a node was raised into a place that is not its ancestor's")
            order[found] = stand_in[child]
            found += 1
    return order[:found]
