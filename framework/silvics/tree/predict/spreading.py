"""Rows whose value is missing where a node spreads them go on down all its branches."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse

from silvics.arrays import Bools, Floats, Ints, Matrix, as_floats
from silvics.compiler import kernel
from silvics.compiler.intrinsics import signed
from silvics.data.table import Table
from silvics.tree.routing import Routable, Routing, next_node

_CELLS_AT_ONCE, _ENDS_AT_ONCE = 1 << 21, 1 << 17


class Ends(NamedTuple):
    """Row `rows[i]` ends in `nodes[i]` with `shares[i]` of itself."""

    rows: Ints
    nodes: Ints
    shares: Floats

    def matrix(self, n_rows: int, n_nodes: int) -> Matrix:
        """The shares as a sparse matrix `[row, node]`."""
        return scipy.sparse.csr_array((self.shares, (self.rows, self.nodes)), (n_rows, n_nodes))


def spread(tree: Routable, table: Table, stops: Ints) -> Ends:
    """The ends of rows that went whole as far as the nodes `stops`."""
    return Ends(*map(np.concatenate, zip(*_in_parts(tree, table, stops))))


def expected_values(tree: Routable, table: Table, stops: Ints, values: Floats) -> Floats:
    """For each of those rows, the mean of `values[node, column]` over the nodes that it ends in."""
    expected = values.take(stops, axis=0)
    if tree.missing_spreads is not None:
        for rows, nodes, shares in _in_parts(tree, table, stops):
            first = np.flatnonzero(np.diff(rows, prepend=-1))
            cells = shares, nodes, np.append(first, len(rows))
            expected[rows[first]] = (
                scipy.sparse.csr_array(cells, (len(first), len(values))) @ values
            )
    return expected


def _in_parts(tree: Routable, table: Table, stops: Ints) -> Iterator[Ends]:
    """The ends of a few rows at a time, as a row with many gaps ends in nearly every leaf."""
    stops, spreads = stops.astype(np.int64), tree.missing_spreads
    whole = np.arange(len(table)) if spreads is None else np.flatnonzero(~spreads[stops])
    yield Ends(whole, stops[whole], np.ones(len(whole)))
    if spreads is None:
        return
    missing_codes, projections = table.schema.missing_codes, tree.projections
    if projections is not None:
        missing_codes = as_floats(np.append(missing_codes, [np.nan] * projections.n_projections))
    routing, forks = tree.routing, (spreads, missing_codes, tree.cover)
    rows, step = np.flatnonzero(spreads[stops]), max(_CELLS_AT_ONCE // len(missing_codes), 1)
    # Beyond the ends that are handed out at once: those of the last row, and a stack.
    size = _ENDS_AT_ONCE + 2 * len(routing.feature)
    for start in range(0, len(rows), step):
        waiting = rows[start : start + step]
        block = table.block(waiting)
        block = block if projections is None else projections.appended_to(block)
        while len(waiting):
            room = Ends(np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size))
            n_done, n_ends = _spread(routing, forks, block, stops, waiting, room)
            yield Ends._make(each[:n_ends] for each in room)
            waiting, block = waiting[n_done:], block[n_done:]


@kernel(allocates=False)
def _spread(
    routing: Routing,
    forks: tuple[Bools, Floats, Floats],
    block: Floats,
    stops: Ints,
    rows: Ints,
    ends: Ends,
) -> tuple[int, int]:
    """Write the ends of the first rows, and count those rows and ends. `block` holds their values.

    The nodes that a row has yet to visit are stacked from the back of `ends`.
    """
    spreads, missing_codes, cover = forks
    n_done = n_ends = 0
    while n_done < len(rows) and n_ends < _ENDS_AT_ONCE:
        row, top = block[n_done], len(ends.nodes) - 1
        ends.nodes[top], ends.shares[top] = stops[rows[n_done]], 1.0
        while top < len(ends.nodes):
            node, share = ends.nodes[top], ends.shares[top]
            feature, first = routing.feature[node], signed(routing.first_child[node])
            top += 1
            if feature >= 0 and spreads[node] and is_missing(row[feature], missing_codes[feature]):
                stop, total = first + routing.n_children[node], 0.0
                for child in range(first, stop):
                    total += cover[child]
                for child in range(first, stop):
                    top -= 1
                    ends.nodes[top], ends.shares[top] = child, share * cover[child] / total
                continue
            taken = next_node(routing, node, row)
            if taken >= 0:
                top -= 1
                ends.nodes[top] = taken
            else:
                ends.rows[n_ends], ends.nodes[n_ends] = rows[n_done], node
                ends.shares[n_ends] = share
                n_ends += 1
        n_done += 1
    return n_done, n_ends


def is_missing(value: float, missing_code: float) -> bool:
    return bool(np.isnan(value) or value == missing_code)
