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
    for start in range(0, len(rows), step):
        waiting = rows[start : start + step]
        block = table.block(waiting)
        block = block if projections is None else projections.appended_to(block)
        while len(waiting):
            n_done, ends = _spread(routing, forks, block, stops, waiting)
            yield Ends(*ends)
            waiting, block = waiting[n_done:], block[n_done:]


@kernel
def _spread(
    routing: Routing, forks: tuple[Bools, Floats, Floats], block: Floats, stops: Ints, rows: Ints
) -> tuple[int, tuple[Ints, Ints, Floats]]:
    """The number of rows that there was room for, and their ends. `block` holds their values."""
    spreads, missing_codes, cover = forks
    room = _ENDS_AT_ONCE + len(cover)
    of_row, nodes, shares = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
    stack, stacked_shares = np.empty(len(cover), np.int64), np.empty(len(cover))
    n_done = n_ends = 0
    while n_done < len(rows) and n_ends < _ENDS_AT_ONCE:
        row, height = block[n_done], 1
        stack[0], stacked_shares[0] = stops[rows[n_done]], 1.0
        while height:
            height -= 1
            node, share = stack[height], stacked_shares[height]
            feature, first = routing.feature[node], signed(routing.first_child[node])
            taken = next_node(routing, node, row)
            if feature >= 0 and spreads[node] and is_missing(row[feature], missing_codes[feature]):
                stop, total = first + routing.n_children[node], 0.0
                for child in range(first, stop):
                    total += cover[child]
                for child in range(first, stop):
                    stack[height], stacked_shares[height] = child, share * cover[child] / total
                    height += 1
            elif taken >= 0:
                stack[height] = taken
                height += 1
            else:
                of_row[n_ends], nodes[n_ends], shares[n_ends] = rows[n_done], node, share
                n_ends += 1
        n_done += 1
    return n_done, (of_row[:n_ends], nodes[:n_ends], shares[:n_ends])


def is_missing(value: float, missing_code: float) -> bool:
    return bool(np.isnan(value) or value == missing_code)
