"""The validation rows as a rule's state, and the index that is built on them when first needed.

Kernels trust their indices, so what a saved model holds is checked before they see it.
"""

import weakref
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from silvics import Array, Evidence, Ints
from silvics_plugins._shared.neighbours import Index
from silvics_plugins._shared.neighbours.axes import Axes
from silvics_plugins._shared.neighbours.search import Points, Search

State = Mapping[str, Array]

_T = TypeVar("_T")
_built: dict[Hashable, Any] = {}


def damaged(name: str) -> ValueError:
    return ValueError(f"the model's array {name!r} is missing or damaged; fit the model again")


def stored(
    state: State, name: str, shape: tuple[int, ...], dtype: DTypeLike, below: int = 0
) -> Array:
    """An array of a rule's state, of this shape and type. Positions must be `below` their bound."""
    array = state.get(name)
    if (
        array is None
        or array.shape != shape
        or not np.can_cast(array.dtype, dtype, "same_kind")
        or (below and array.size and not 0 <= array.min() <= array.max() < below)
    ):
        raise damaged(name)
    return np.require(array, dtype, ["C", "A", "W"])


def n_rows_in(state: State) -> int:
    return max(np.size(state.get("y", ())), 1)


def cached(array: Array, shape: tuple[int, ...], build: Callable[[], _T]) -> _T:
    """`build()`, kept as long as this array of a state lives. It must not refer to the array."""
    key = id(array), shape
    if key not in _built:
        _built[key] = build()
        weakref.finalize(array, _built.pop, key, None)
    built: _T = _built[key]
    return built


def rows_as_state(evidence: Evidence, scale: bool) -> State:
    """The rows' coordinates, with the axes that they lie on."""

    def arrays() -> State:
        index = _index_of(evidence, scale)
        points = index.axes.coordinates(evidence.table)
        rows = (
            {"coordinates": points}
            if isinstance(points, np.ndarray)
            else {"coordinates": points.data, "indices": points.indices, "indptr": points.indptr}
        )
        cached(rows["coordinates"], points.shape, lambda: index.search)
        return index.axes._asdict() | rows

    return evidence.shared((rows_as_state, scale), arrays)


def nearest_others(evidence: Evidence, k: int, scale: bool) -> Ints:
    """Each validation row's `k` nearest others."""
    return evidence.shared(
        (nearest_others, k, scale),
        lambda: _index_of(evidence, scale).nearest_others(evidence.table, k, evidence.map),
    )


def nearest(state: State, query: Evidence, k: int) -> Ints:
    """Each query's region of competence: the `k` nearest of the rows in the state."""
    n_axes = np.size(state.get("feature", ()))
    axes = Axes(
        stored(state, "feature", (n_axes,), np.int64, below=query.table.n_features),
        stored(state, "marks_missing", (n_axes,), bool),
        *(stored(state, name, (n_axes,), float) for name in Axes._fields[2:]),
    )
    name, read = ("points", _ungrouped) if "points" in state else ("coordinates", _coordinates)
    if name not in state:
        raise damaged(name)
    shape = n_rows_in(state), n_axes
    search = cached(state[name], shape, lambda: Search(read(state, *shape), axes.metric))
    return Index(axes, search).nearest(query.table, k, query.map)


def _index_of(evidence: Evidence, scale: bool) -> Index:
    return evidence.shared((Index, scale), lambda: Index.of(evidence.table, scale))


def _coordinates(state: State, n_rows: int, n_axes: int) -> Points:
    if state["coordinates"].ndim != 1:
        return stored(state, "coordinates", (n_rows, n_axes), float)
    from scipy.sparse import csr_array

    n_cells = len(state["coordinates"])
    cells = stored(state, "coordinates", (n_cells,), float)
    indices = stored(state, "indices", (n_cells,), np.int64, below=max(n_axes, 1))
    indptr = stored(state, "indptr", (n_rows + 1,), np.int64, below=n_cells + 1)
    if indptr[0] != 0 or indptr[-1] != n_cells or (np.diff(indptr) < 0).any():
        raise damaged("indptr")
    points = csr_array((cells, indices, indptr), (n_rows, n_axes))
    points.check_format()
    return points


def _ungrouped(state: State, n_rows: int, n_axes: int) -> Array:
    """A file of format 1 holds a k-d tree's `points[group, axis, place]`, and each one's row."""
    size = 64
    n_groups = -(-n_rows // size)
    grouped = stored(state, "points", (n_groups, n_axes, size), float)
    rows = stored(state, "rows", (n_groups, size), np.int64, below=n_rows)
    points = np.zeros((n_rows, n_axes))
    points[rows] = grouped.transpose(0, 2, 1)
    return points
