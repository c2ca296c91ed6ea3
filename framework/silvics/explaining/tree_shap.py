"""Path-dependent TreeSHAP in time linear in the depth, for a batch of rows at once.

For an end of a tree and a feature j, let z_j be the product of the shares of cover along the edges
that test j, and o_j that of the row's own shares, which are 0 or 1 unless the row spreads. With
F_j(t) = z_j(1 − t) + o_j t, the end gives feature i its value times

    ∫₀¹ (o_i − z_i) / F_i(t) · ∏_j F_j(t) dt,

which is Owen's (1972) form of the Shapley value. As in Linear TreeSHAP (Yu, Bifet, Read and Xu
2022), products are passed down the tree and sums over the ends are passed up, and an edge is
credited with its change to the first factor. The polynomials are held by their values at the
points of a Gauss quadrature, where every F is in [0, 1], so that depth costs no precision.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from silvics.arrays import Floats, Ints
from silvics.compiler import kernel
from silvics.compiler.intrinsics import unsigned
from silvics.data.table import Table
from silvics.explaining.edges import Edge, Edges, FlatModel, is_nominal
from silvics.tree.predict.spreading import is_missing
from silvics.tree.routing import next_node

_ROWS_PER_BATCH, _ROWS_PER_BLOCK = 64, 1024
_CELLS_OF_PATH = 1 << 23
_STEPS_PER_CALL = 1 << 26  # some tens of milliseconds, after which Ctrl-C is heard
#: In place of a child: the row's value is missing, and goes down all branches.
_SPREADS = -2
#: Keeps 1 / F finite where neither cover nor row arrives. All beneath is then 0 anyway.
_TINY = 1e-300


class Path(NamedTuple):
    """The state of each edge from the root down, by depth. A last axis is the batch's rows."""

    edge: Ints
    first_output: Ints
    first_sum: Ints
    taken: Ints  #: the child that each row takes next
    zero: Floats  #: z
    one: Floats  #: o
    inverse: Floats  #: 1 / F, `[depth, point, row]`
    product: Floats  #: ∏ F, times the point's weight
    change: Floats  #: in (o − z) / F
    sums: Floats  #: of value × product over the ends beneath, for each output of each edge


def rows_at_once(flat: FlatModel) -> int:
    return min(_ROWS_PER_BLOCK, _STEPS_PER_CALL // flat.most_steps)


def add_values(flat: FlatModel, rows: Floats, out: Floats) -> Iterator[None]:
    """Add the values of the rows to `out[feature, output, row]`, pausing now and then."""
    path = _new_path(flat, len(rows))
    per_call = max(_STEPS_PER_CALL // (len(rows) * flat.most_steps), 1)
    for first in range(0, flat.n_trees, per_call):
        yield _explain(flat.edges, first, min(first + per_call, flat.n_trees), rows, path, out)


def add_values_against(
    flat: FlatModel, background: Table, rows: Floats, out: Floats
) -> Iterator[None]:
    """Interventional values, with each background row in turn in the place of the cover.

    This is far slower than `background.add_values`, but lets a row take several branches.
    """
    edges = flat.edges._replace(edges=flat.edges.edges.copy())
    for at in range(len(background)):
        _take_shares_of(edges, background.block(slice(at, at + 1)), flat.depth)
        yield from add_values(flat._replace(edges=edges), rows, out)
    out /= len(background)


@kernel
def _take_shares_of(trees: Edges, one_row: Floats, depth: int) -> None:
    taken = np.empty((depth + 1, 1), np.int64)
    for tree in range(len(trees.starts) - 1):
        for edge in trees.edges[trees.starts[tree, 1] : trees.starts[tree + 1, 1]]:
            if edge.depth > 0:
                edge.share = _share(taken[edge.depth - 1, 0], edge.node, edge.spread)
            if not edge.is_end:
                _route(trees, trees.starts[tree, 0] + edge.node, one_row, taken[edge.depth])


def _share(taken: int, node: int, spread: float) -> float:
    """How much of a row goes to `node`."""
    return spread if taken == _SPREADS else 1.0 * (taken == node)


def _new_path(flat: FlatModel, n_rows: int) -> Path:
    n, n_points = flat.depth + 1, flat.most_points
    cells_per_row = (3 * n + flat.most_open) * n_points
    width = max(min(n_rows, _ROWS_PER_BATCH, _CELLS_OF_PATH // cells_per_row), 1)
    path = Path(
        edge=np.empty(n, np.int64),
        first_output=np.empty(n, np.int64),
        first_sum=np.zeros(n, np.int64),
        taken=np.empty((n, width), np.int64),
        zero=np.empty(n),
        one=np.empty((n, width)),
        inverse=np.empty((n, n_points, width)),
        product=np.empty((n, n_points, width)),
        change=np.empty((n, n_points, width)),
        sums=np.empty((flat.most_open, n_points, width)),
    )
    path.zero[0] = path.one[0] = path.inverse[0] = 1  # as for a feature that is not yet tested
    return path


@kernel(allocates=False)
def _explain(trees: Edges, first: int, last: int, rows: Floats, path: Path, out: Floats) -> None:
    """Add the values of some trees to `out[feature, output, row]`."""
    width = path.one.shape[1]
    for tree in range(first, last):
        for start in range(0, len(rows), width):
            _explain_batch(trees, tree, rows[start : start + width], path, out, start)


def _explain_batch(
    trees: Edges, tree: int, rows: Floats, path: Path, out: Floats, start: int
) -> None:
    first_node, first_edge, first_output, first_point = trees.starts[tree]
    last_edge, last_point = trees.starts[tree + 1, 1], trees.starts[tree + 1, 3]
    points, n_rows, depth = trees.quadrature[0, first_point:last_point], len(rows), 0
    for point in range(len(points)):
        _fill(path.product[0, point], trees.quadrature[1, first_point + point])
    for at in range(first_edge, last_edge + 1):
        while depth > 0 and (at == last_edge or depth >= trees.edges[at].depth):
            _pass_up(trees, path, depth, len(points), n_rows, out, start)
            depth -= 1
        if at == last_edge:
            break
        edge = trees.edges[at]
        path.edge[edge.depth], path.first_output[edge.depth] = at, first_output + edge.first_output
        if edge.depth > 0:
            if not _follow(edge, path, n_rows) and edge.is_end:
                continue
            _pass_down(edge, path, points, n_rows)
        depth = edge.depth
        if not edge.is_end:
            path.first_sum[depth + 1] = path.first_sum[depth] + edge.n_outputs
            for place in range(path.first_sum[depth], path.first_sum[depth + 1]):
                for point in range(len(points)):
                    _fill(path.sums[place, point], 0.0)
            _route(trees, first_node + edge.node, rows, path.taken[depth])


def _fill(cells: Floats, value: float) -> None:
    for cell in range(len(cells)):
        cells[cell] = value


def _route(trees: Edges, node: int, rows: Floats, taken: Ints) -> None:
    routing = trees.routing
    feature, threshold = unsigned(routing.feature[node]), routing.threshold[node]
    first_child, is_plain = routing.first_child[node], not is_nominal(routing, node)
    for row in range(len(rows)):
        taken[row] = first_child + (rows[row, feature] > threshold)
        is_plain &= not np.isnan(rows[row, feature])
    if not is_plain:
        for row in range(len(rows)):
            missing = is_missing(rows[row, feature], trees.missing_codes[feature])
            spreads = missing and trees.spreads[node]
            taken[row] = _SPREADS if spreads else next_node(routing, node, rows[row])


def _follow(edge: Edge, path: Path, n_rows: int) -> bool:
    """Work out z and o, and tell whether any cover or any row comes this way."""
    node, spread = edge["node"], edge["spread"]
    taken, above, one = (
        path.taken[edge["depth"] - 1],
        path.one[edge["previous"]],
        path.one[edge["depth"]],
    )
    path.zero[edge["depth"]] = path.zero[edge["previous"]] * edge["share"]
    n_coming = 0
    for row in range(n_rows):
        one[row] = above[row] * _share(taken[row], node, spread)
        n_coming += one[row] > 0
    return bool(n_coming > 0 or path.zero[edge["depth"]] > 0)


def _pass_down(edge: Edge, path: Path, points: Floats, n_rows: int) -> None:
    depth, previous = edge["depth"], edge["previous"]
    zero, one = path.zero[depth], path.one[depth]
    old_zero, old_one = path.zero[previous], path.one[previous]
    for point in range(len(points)):
        t, inverse, old_inverse = (
            points[point],
            path.inverse[depth, point],
            path.inverse[previous, point],
        )
        product, above = path.product[depth, point], path.product[depth - 1, point]
        change, absent = path.change[depth, point], zero * (1 - t) + _TINY
        for row in range(n_rows):
            factor = absent + one[row] * t
            inverse[row] = 1 / factor
            product[row] = above[row] * old_inverse[row] * factor
        for row in range(n_rows):
            change[row] = (one[row] - zero) * inverse[row] - (
                old_one[row] - old_zero
            ) * old_inverse[row]


def _pass_up(
    trees: Edges, path: Path, depth: int, n_points: int, n_rows: int, out: Floats, start: int
) -> None:
    """Credit an edge's feature, and add its sums to its parent's."""
    edge, place = trees.edges[path.edge[depth]], 0
    for own in range(edge.n_outputs):
        output = trees.outputs[path.first_output[depth] + own]
        while trees.outputs[path.first_output[depth - 1] + place] != output:
            place += 1
        amount = trees.amounts[path.first_output[depth] + own] if edge.is_end else 1.0
        sums = path.product[depth] if edge.is_end else path.sums[path.first_sum[depth] + own]
        above, credit = (
            path.sums[path.first_sum[depth - 1] + place],
            out[edge.feature, output, start:],
        )
        for point in range(n_points):
            for row in range(n_rows):
                part = amount * sums[point, row]
                credit[row] += part * path.change[depth, point, row]
                above[point, row] += part
