"""Choose the algorithm for some SHAP values, and run it on blocks of rows."""

import functools
import threading

import numpy as np

from silvics.arrays import Floats
from silvics.data.table import Table
from silvics.explaining import background as interventional, few_rows, tree_shap
from silvics.explaining.edges import NO_OUTPUT, FlatModel
from silvics.threads import map_threads, thread_count

_CELLS_PER_BLOCK = 1 << 21
_FEWEST_ROWS = 16


def shap_values(
    flat: FlatModel, table: Table, background: Table | None, n_jobs: int | None
) -> Floats:
    """The values `[row, feature, output]`: interventional given a background, else by cover."""
    values, stop = np.empty((len(table), table.n_features, len(flat.base))), threading.Event()
    size = max(tree_shap.rows_at_once(flat), _FEWEST_ROWS)
    if background is None:
        add_values = functools.partial(tree_shap.add_values, flat)
    elif flat.edges.spreads.any() and (table.has_missing or background.has_missing):
        add_values = functools.partial(tree_shap.add_values_against, flat, background)
    elif len(table) <= few_rows.MOST_ROWS:
        add_values = functools.partial(few_rows.add_values, flat, background)
    else:
        add_values = functools.partial(interventional.add_values, flat, background)
        size = interventional.rows_at_once(flat, background)
    per_thread = -(-len(table) // thread_count(n_jobs))
    size = min(size, per_thread, max(_CELLS_PER_BLOCK // values[0].size, _FEWEST_ROWS))

    def explain_block(start: int) -> None:
        rows, block = table.block(slice(start, start + size)), values[start : start + size]
        out = np.zeros((*block.shape[1:], len(rows)))
        for _ in add_values(rows, out):
            if stop.is_set():
                return
        if flat.implied != NO_OUTPUT:  # added in order, whatever the number of rows
            out[:, flat.implied] -= functools.reduce(np.add, out.swapaxes(0, 1))
        block[:] = out.transpose(2, 0, 1)

    map_threads(explain_block, range(0, len(table), size), n_jobs, stop)
    return values
