"""Ask a criterion's `value` what each node of a tree predicts."""

from contextlib import suppress
from typing import Any

import numpy as np

from silvics.arrays import Floats
from silvics.data.table import Table
from silvics.registry import declared, errors_attributed_to, fault
from silvics.tree.criterion.binding import Options
from silvics.tree.criterion.callbacks import c_function, compiled, valuer
from silvics.tree.criterion.statistics import Statistics
from silvics.tree.validity import first_unsound


class NodeValues:
    """Compiled if possible. It is asked once a node, so as Python it is not worth a warning."""

    def __init__(self, criterion: Any, statistics: Statistics | None) -> None:
        #: Whether class values may be negative, as they may in a pool with a link.
        self.signed = False
        self._criterion, self._statistics = criterion, statistics
        self._value, self._compiled = declared(criterion, "value"), None
        with suppress(TypeError, AttributeError):  # it is no plain function
            options = Options()
            bound = options.bind(self._value, ("sums",))
            self._record = options.record()
            address = compiled(valuer(bound, self._record.dtype))
            self._compiled = c_function(6)(address) if isinstance(address, int) else None

    def __call__(self, sums: Floats, table: Table) -> Floats:
        """The checked values `[node, class]`; in regression, `[node, target]`."""
        values = np.full((len(sums), self._width(sums[0], table)), np.nan)
        if self._compiled is not None:
            own = np.array(sums, order="C")  # which the function may write to
            addresses = self._record.ctypes.data, values.ctypes.data
            self._compiled(own.ctypes.data, *own.shape, values.shape[1], *addresses)
        with errors_attributed_to("criterion", self._criterion), np.errstate(all="ignore"):
            for node in np.flatnonzero(np.isnan(values[:, 0])):
                values[node] = self._value(sums[node].copy())
        self._check(values, sums, table)
        if self._statistics is None:
            return values
        return np.asarray(values * self._statistics.scale + self._statistics.offset)

    def _width(self, sums: Floats, table: Table) -> int:
        with errors_attributed_to("criterion", self._criterion), np.errstate(all="ignore"):
            value = np.asarray(self._value(sums.copy()), float)
        if table.labelled and value.size != table.n_outputs:
            wanted = (
                "one number for each target" if table.is_regression else "a number for each class"
            )
            raise fault("criterion", self._criterion, f"gave the value {value}, not {wanted}")
        return value.size

    def _check(self, values: Floats, sums: Floats, table: Table) -> None:
        node, wanted = -1, "finite"
        if table.labelled and not table.is_regression and not self.signed:
            node, wanted = first_unsound(values), "finite, with none negative and not all zero"
        elif not np.isfinite(values).all():
            node = int(np.isfinite(values).all(axis=1).argmin())
        if node >= 0:
            what = f"gave the value {values[node]} for the sums {sums[node]}; it must be {wanted}"
            raise fault("criterion", self._criterion, what)
