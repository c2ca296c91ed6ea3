"""Rows whose value is missing where a node spreads them go on down all its branches."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from silvics.arrays import Array, Bools, Floats, Ints, as_floats
from silvics.compiler import kernel
from silvics.compiler.intrinsics import signed
from silvics.data.table import Table
from silvics.tree.routing import Routable, Routing, next_node

_CELLS_AT_ONCE = 1 << 21


class Ends(NamedTuple):
    """Row `rows[i]` ends in `nodes[i]` with `shares[i]` of itself."""

    rows: Ints
    nodes: Ints
    shares: Floats

    def matrix(self, n_rows: int, n_nodes: int) -> Any:
        """The shares as a sparse matrix `[row, node]`."""
        return scipy.sparse.csr_array((self.shares, (self.rows, self.nodes)), (n_rows, n_nodes))


def spread(tree: Routable, table: Table, stops: Ints) -> Ends:
    """The ends of rows that went whole as far as the nodes `stops`."""
    rows, stops = np.arange(len(table)), stops.astype(np.int64)
    if tree.missing_spreads is None:
        return Ends(rows, stops, np.ones(len(table)))
    goes_on = tree.missing_spreads[stops]
    parts = [(rows[~goes_on], stops[~goes_on], np.ones(np.count_nonzero(~goes_on)))]
    missing_codes, projections = table.schema.missing_codes, tree.projections
    if projections is not None:
        missing_codes = as_floats(np.append(missing_codes, [np.nan] * projections.n_projections))
    forks = (tree.missing_spreads, missing_codes, tree.cover)
    rows, step = rows[goes_on], max(_CELLS_AT_ONCE // len(missing_codes), 1)
    for start in range(0, len(rows), step):
        some = rows[start : start + step]
        block = table.block(some)
        block = block if projections is None else projections.appended_to(block)
        positions, nodes, shares = _spread(tree.routing, forks, block, stops[some])
        parts.append((some[positions], nodes, shares))
    return Ends(*map(np.concatenate, zip(*parts)))


@kernel
def _spread(
    routing: Routing, forks: tuple[Bools, Floats, Floats], rows: Floats, stops: Ints
) -> tuple[Array, Array, Array]:
    spreads, missing_codes, cover = forks
    positions, nodes, shares = [], [], []
    for position, row in enumerate(rows):
        waiting = [(signed(stops[position]), 1.0)]
        while waiting:
            node, share = waiting.pop()
            feature, taken = routing.feature[node], next_node(routing, node, row)
            if spreads[node] and is_missing(row[feature], missing_codes[feature]):
                first, n_children = routing.first_child[node], routing.n_children[node]
                total = cover[first : first + n_children].sum()
                for child in range(first, first + n_children):
                    waiting.append((signed(child), share * cover[child] / total))
            elif taken >= 0:
                waiting.append((signed(taken), share))
            else:
                positions.append(position)
                nodes.append(node)
                shares.append(share)
    return np.array(positions), np.array(nodes), np.array(shares)


def is_missing(value: float, missing_code: float) -> bool:
    return bool(np.isnan(value) or value == missing_code)
