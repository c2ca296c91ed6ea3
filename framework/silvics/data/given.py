"""The rows of a table as the user gave them, for members of a pool that encode rows themselves."""

from typing import Any, NamedTuple

import numpy as np

from silvics.arrays import Ints


class GivenRows(NamedTuple):
    """Some rows of the user's X. They are copied only when they are asked for."""

    X: Any
    n_rows: int  #: of the whole X
    positions: Ints | None = None  #: None is all

    def take(self, rows: slice | Ints) -> "GivenRows":
        if self.positions is not None:
            return self._replace(positions=self.positions[rows])
        if isinstance(rows, slice):
            return self._replace(positions=np.arange(*rows.indices(self.n_rows)))
        return self._replace(positions=np.arange(self.n_rows)[rows])
