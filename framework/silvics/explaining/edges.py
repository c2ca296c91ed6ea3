"""A model's edges in depth-first order, with all that is known of them before any row is seen."""

import functools
import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.special import roots_sh_legendre

from silvics.arrays import Array, Bools, Floats, Ints
from silvics.compiler import kernel
from silvics.compiler.intrinsics import signed
from silvics.ensemble.model import Model
from silvics.tree.routing import Routing
from silvics.tree.tree import Tree

#: In place of a child: the edge to a nominal node's own value, for the rows that stop there.
STOPS = -1
NO_OUTPUT = -1
#: Children that lack less than this share of their parent's cover lack it by rounding.
_ROUNDING = 1e-9

#: A tree's first edge leads to its root, at depth 0.
EDGE = np.dtype(
    [
        ("node", np.int32),  # where it leads, by the tree's own numbers; or STOPS
        ("depth", np.int32),
        ("feature", np.int32),  # that its parent tests
        ("previous", np.int32),  # the depth of the last edge above with that feature, or 0
        ("after", np.int32),  # the tree's first edge that is not beneath it
        ("first_output", np.int64),  # among the tree's
        ("n_outputs", np.int32),  # that are not 0 everywhere beneath it
        ("is_end", np.bool_),
        ("share", np.float64),  # of its parent's cover
        ("spread", np.float64),  # of a missing value, if its parent spreads those
    ],
    align=True,
)
#: One record of that type.
Edge: TypeAlias = Any


class Edges(NamedTuple):
    """All the trees, end to end. An output is a class, or the number that a regressor predicts."""

    edges: Array
    #: The outputs of each edge in turn, ascending, and at an end what it adds to each.
    outputs: Ints
    amounts: Floats
    #: `[2, point]`: the points and weights of each tree's quadrature in turn.
    quadrature: Floats
    routing: Routing
    spreads: Bools
    #: `[tree + 1, 4]`: where each tree starts among the nodes, edges, outputs and points.
    starts: Ints
    missing_codes: Floats


class FlatModel(NamedTuple):
    edges: Edges
    base: Floats  #: the expected prediction, before any link
    #: A class that is left out, as shares add up to 1; or NO_OUTPUT.
    implied: int
    n_trees: int
    depth: int
    most_open: int  #: the most outputs that the edges of one path have together
    most_features: int  #: that one path tests
    most_points: int
    most_steps: int  #: that one tree takes for one row


def flatten(model: Model) -> FlatModel:
    pool, trees = model.pool, model.trees
    are_shares = pool.link is None and not model.is_regression and model.schema.n_targets == 1
    implied = int(trees[0].counts[0].argmax()) if are_shares else NO_OUTPUT
    base = np.zeros(pool.n_outputs) if pool.bias is None else pool.bias.copy()
    weights = pool.weights if pool.link else pool.weights / pool.weights.sum()
    parts, extents = [], []
    for position, (tree, weight) in enumerate(zip(trees, weights)):
        values = pool.node_values(position)
        shares, ending = _shares_of_cover(tree.routing, tree.cover)
        mean = ending @ values
        base += weight * mean
        # A regressor's are centred, so that a large offset costs no digits.
        amounts = weight * (values - mean if model.is_regression else values)
        if are_shares:
            amounts[:, implied] = 0
        *part, extent = _list_edges(tree.routing, shares, amounts)
        parts.append((*part, quadrature(extent[2])))
        extents.append(extent)
    edges, outputs, added, points = zip(*parts)
    sizes = [
        (tree.n_nodes, len(edges[at]), len(outputs[at]), points[at].shape[1])
        for at, tree in enumerate(trees)
    ]
    whole = Edges(
        np.concatenate(edges, dtype=EDGE),
        np.concatenate(outputs),
        np.concatenate(added),
        np.concatenate(points, axis=1),
        _joined_routing(trees),
        np.concatenate([_spreads(tree) for tree in trees]),
        np.cumsum([(0, 0, 0, 0), *sizes], axis=0),
        model.schema.missing_codes,
    )
    _, _, n_outputs, n_points = np.transpose(sizes)
    most_points, most_steps = int(n_points.max()), int((n_outputs * n_points).max(initial=1))
    depth, most_open, most_features = np.max(extents, axis=0).tolist()
    limits = depth, most_open, most_features, most_points, most_steps
    return FlatModel(whole, base, implied, len(trees), *limits)


@functools.cache
def quadrature(n_features: int) -> Floats:
    """Gauss-Legendre points and weights on [0, 1], for paths that test so many features.

    The integrand has the degree n − 1, so n / 2 points are exact. Being a product of factors
    z(1 − t) + ot with z and o in [0, 1], it is at most cosh(a)ⁿ on the Bernstein ellipse of radius
    eᵃ. The error of q points thus falls as exp(−2q² / n), and is far below rounding from 5√n on.
    """
    n_points = math.ceil(min(n_features / 2, 5 * math.sqrt(n_features)))
    return np.array(roots_sh_legendre(max(n_points, 1)))


def _spreads(tree: Tree) -> Bools:
    return np.zeros(tree.n_nodes, bool) if tree.missing_spreads is None else tree.missing_spreads


def _joined_routing(trees: tuple[Tree, ...]) -> Routing:
    """One routing for the nodes of all the trees. Children keep their own tree's numbers."""
    joined = Routing(*map(np.concatenate, zip(*(tree.routing for tree in trees))))
    n_levels = np.concatenate([[0], *(np.diff(tree.level_start) for tree in trees)])
    return joined._replace(level_start=n_levels.cumsum())


_OF_PARENT, _OF_SIBLINGS, _STOPPING = range(3)


@kernel
def _shares_of_cover(tree: Routing, cover: Floats) -> tuple[Floats, Floats]:
    """Three shares of cover for each node; and the share of the whole that ends in it.

    The three are its share of its parent's, of its own and its siblings', and what stops in it.
    """
    shares, reach = np.ones((3, len(cover))), np.ones(len(cover))
    for node in range(len(cover)):
        first, n_children = tree.first_child[node], tree.n_children[node]
        if n_children == 0:
            continue
        passing, stopping = 0.0, 0.0
        for child in range(first, first + n_children):
            passing += cover[child]
        if is_nominal(tree, node) and passing < cover[node] * (1 - _ROUNDING):
            stopping = 1 - passing / cover[node]
        for child in range(first, first + n_children):
            share = cover[child] / passing if passing > 0 else 1 / n_children
            shares[_OF_SIBLINGS, child], shares[_OF_PARENT, child] = share, share * (1 - stopping)
            reach[child] = reach[node] * shares[_OF_PARENT, child]
        shares[_STOPPING, node] = stopping
        reach[node] *= stopping
    return shares, reach


def is_nominal(tree: Routing, node: int) -> bool:
    return bool(tree.level_start[node] < tree.level_start[node + 1])


def _outputs_beneath(tree: Routing, amounts: Floats) -> Bools:
    """Whether a row can end at or beneath each node with some of each output."""
    beneath = np.zeros(amounts.shape, np.bool_)
    for node in range(len(amounts) - 1, -1, -1):
        first, n_children = tree.first_child[node], tree.n_children[node]
        if n_children == 0 or is_nominal(tree, node):
            for output in range(amounts.shape[1]):
                beneath[node, output] = amounts[node, output] != 0
        for child in range(first, first + n_children):
            for output in range(amounts.shape[1]):
                beneath[node, output] |= beneath[child, output]
    return beneath


@kernel
def _list_edges(
    tree: Routing, shares: Floats, amounts: Floats
) -> tuple[Array, Ints, Floats, tuple[int, int, int]]:
    """One tree's edges, outputs and amounts; and the most edges, outputs and features on a path.

    Subtrees that add nothing are left out.
    """
    n_nodes, beneath = len(amounts), _outputs_beneath(tree, amounts)
    edges, most_outputs = np.zeros(2 * n_nodes, EDGE), 2 * beneath.sum()
    outputs, added = np.empty(most_outputs, np.int32), np.empty(most_outputs)
    # By depth, for the path that leads to the edge in hand.
    features, n_open, n_features = np.zeros((3, n_nodes + 1), np.int64)
    n_edges = n_outputs = deepest = 0
    most_open = most_features = 0
    waiting = [(signed(0), signed(0), signed(0))]
    while waiting:
        parent, node, depth = waiting.pop()
        edge, source = edges[n_edges], parent if node == STOPS else node
        edge.node, edge.depth, edge.feature = node, depth, tree.feature[parent]
        edge.first_output = n_outputs
        edge.is_end = node == STOPS or tree.n_children[node] == 0
        edge.share = shares[_STOPPING if node == STOPS else _OF_PARENT, source]
        edge.spread = 0.0 if node == STOPS else shares[_OF_SIBLINGS, node]
        for output in range(amounts.shape[1]):
            if amounts[source, output] != 0 if edge.is_end else beneath[source, output]:
                outputs[n_outputs], added[n_outputs] = output, amounts[source, output]
                n_outputs += 1
                edge.n_outputs += 1
        if edge.n_outputs == 0:
            continue
        n_edges += 1
        features[depth], n_open[depth] = edge.feature, edge.n_outputs
        if depth > 0:
            edge.previous = depth - 1
            while edge.previous > 0 and features[edge.previous] != edge.feature:
                edge.previous -= 1
            n_open[depth] += n_open[depth - 1]
            n_features[depth] = n_features[depth - 1] + (edge.previous == 0)
        deepest, most_open = max(deepest, depth), max(most_open, n_open[depth])
        most_features = max(most_features, n_features[depth])
        if not edge.is_end:
            first = tree.first_child[node]
            for child in range(first, first + tree.n_children[node]):
                waiting.append((node, signed(child), depth + 1))
            if is_nominal(tree, node):
                waiting.append((node, signed(STOPS), depth + 1))
    for at in range(n_edges - 1, -1, -1):
        after = at + 1
        while after < n_edges and edges[after].depth > edges[at].depth:
            after = edges[after].after
        edges[at].after = after
    extent = deepest, most_open, most_features
    return edges[:n_edges].copy(), outputs[:n_outputs].copy(), added[:n_outputs].copy(), extent
