"""The rows that each tree of a forest was grown on."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any, Self

import attrs
import numpy as np

from silvics.arrays import Floats, Ints
from silvics.data.table import Table
from silvics.ensemble.fitting import PoolSettings

_CELLS_IN_CHECKSUM = 1024


def checksums(table: Table) -> tuple[int, ...]:
    """Of some cells, and of the targets if there are any, to notice other rows or another order.

    Features that are ranked by the target are left out, since training rows have other ranks.
    """
    features = [at for at, feature in enumerate(table.schema.features) if not feature.ranked]
    columns = np.resize(np.array(features, np.intp), _CELLS_IN_CHECKSUM if features else 0)
    rows = np.arange(len(columns)) * len(table) // _CELLS_IN_CHECKSUM
    cells = np.nan_to_num(table.cells(rows, columns))
    parts = [cells, table.targets] if table.labelled else [cells]
    return tuple(zlib.crc32(part.astype(float).tobytes()) for part in parts)


@attrs.frozen(eq=False)
class TrainingRows:
    """What a forest remembers of the rows of one call to `fit`."""

    settings: PoolSettings  #: how the trees were grown from them
    n_rows: int
    checksums: tuple[int, ...]
    sample_weight: Floats | None  #: as it was given
    weights: Floats | None  #: the same, times the class weights; None if there are neither

    @property
    def in_table(self) -> Ints | slice:
        """Where the training table's rows are in X. The table lacks those that weigh 0."""
        return slice(None) if self.sample_weight is None else np.flatnonzero(self.sample_weight)

    def check_same(self, table: Table, what: str) -> None:
        """Refuse other rows. The table has all of X, encoded by the fitted model's schema."""
        found = checksums(table.take(self.in_table)) if len(table) == self.n_rows else ()
        if not found or found != self.checksums[: len(found)]:
            raise ValueError(
                f"{what} needs the very rows that the forest was fitted on, in the same order"
            )

    @property
    def is_weighted(self) -> bool:
        return self.weights is not None and bool(np.ptp(self.weights[self.in_table]) > 0)


@attrs.frozen(eq=False)
class Bag:
    """One tree's sample. It is drawn again when asked for, and so takes next to no memory."""

    rows: TrainingRows
    times_drawn: Callable[[int], Ints] | None  #: the pool's; None if each tree saw every row
    position: int  #: of the tree in that pool

    def times(self) -> Ints:
        """How often each row of X was drawn."""
        weights = self.rows.weights
        drawn = 1 if self.times_drawn is None else self.times_drawn(self.position)
        times = np.zeros(self.rows.n_rows, np.intp)
        times[slice(None) if weights is None else weights > 0] = drawn
        return times

    def draws(self) -> Ints:
        """The rows of X that were drawn, ascending and with repeats."""
        return np.repeat(np.arange(self.rows.n_rows, dtype=np.int32), self.times())


def common_rows(bags: Sequence[Bag | None], what: str) -> tuple[TrainingRows, list[Bag]]:
    """The rows that all the trees drew from, and their bags. `what` needs them."""
    known = [bag for bag in bags if bag is not None]
    if len(known) < len(bags):
        raise ValueError(
            f"{what} needs the rows that each tree drew, which save and shrink do not keep. "
            "Fit the forest again, without warm_start"
        )
    if len({(bag.rows.n_rows, bag.rows.checksums) for bag in known}) > 1:
        raise ValueError(
            f"{what} needs trees that were grown on the same rows, and warm_start has added some "
            "that were not. Fit the forest again, without warm_start"
        )
    return known[-1].rows, known


class BagReplay(np.random.RandomState):
    """The `random_state` of a converted tree: asked for a bootstrap sample, it gives the true one.

    forestci and others rebuild each tree's sample by drawing again from its `random_state`, as
    scikit-learn does. A plain seed would give them another sample, and wrong results in silence.
    """

    def __init__(self, bag: Bag | None, tree: int) -> None:
        super().__init__(tree)
        self._bag, self._tree = bag, tree

    def __reduce__(self) -> tuple[type[Self], tuple[Bag | None, int]]:  # type: ignore[override]
        return type(self), (self._bag, self._tree)

    def __repr__(self) -> str:
        return f"<the sample of tree {self._tree}>"

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        if size is None:  # a seed, as when a clone of the tree is fitted
            return super().randint(low, high, dtype=dtype)
        return self._sample(high, size)

    def choice(self, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
        return self._sample(a, size)

    def _sample(self, n_rows: int, n_draws: int) -> Ints:
        rows, [bag] = common_rows([self._bag], "Rebuilding a tree's sample")
        draws = bag.draws()
        if (n_rows, n_draws) != (rows.n_rows, len(draws)):
            raise ValueError(
                f"This tree drew {len(draws)} times from {rows.n_rows} rows, not {n_draws} times "
                f"from {n_rows}. The forest's estimators_samples_ has each tree's rows"
            )
        return draws
