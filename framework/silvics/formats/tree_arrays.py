"""The trees of a model file: each of their arrays is stored once, for all of them end to end."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from silvics.arrays import Array, Floats, read_only
from silvics.data.schema import Schema
from silvics.formats.container import MAX_NUMBERS, Arrays, require
from silvics.tree.packing import Packed, as_sparse, packed, unpacked
from silvics.tree.projections import Projections
from silvics.tree.tree import Tree

MAX_TREES = 100_000

# These names are the format. A new field of `Tree` does not join it by itself.
_REQUIRED = (
    "feature", "threshold", "missing_go_to_left", "first_child", "n_children",
    "level_start", "levels", "level_branch",
)  # fmt: skip
#: A tree may lack these. `has/NAME` gives each tree's number of columns, or 0 if it does.
_VECTORS = ("n_rows", "variance", "missing_spreads", "gains")
_MATRICES = ("counts", "sums", "values")
_OF_TERMS = ("features", "coefficients", "scales")
#: Matrices are stored sparse if at most this share of their cells is not 0.
_MOST_FILLED = 1 / 4

Held = Array | Packed


def join_trees(trees: Sequence[Tree], has_link: bool) -> Arrays:
    _check_number(len(trees))
    arrays = {name: np.concatenate([getattr(tree, name) for tree in trees]) for name in _REQUIRED}
    arrays["sizes"] = np.array([(tree.n_nodes, len(tree.levels)) for tree in trees], np.int64)
    for name in (*_VECTORS, *_MATRICES):
        own = [_own(tree, name, has_link) for tree in trees]
        if present := [each for each in own if each is not None]:
            arrays |= _join(name, present)
            widths = [0 if each is None else np.prod(each.shape[1:]) for each in own]
            arrays[f"has/{name}"] = np.array(widths, np.int64)
    return arrays | _join_projections([tree.projections for tree in trees])


def _own(tree: Tree, name: str, has_link: bool) -> Held | None:
    """Sums and values that are the counts are not stored again."""
    if name in _VECTORS:
        vector: Array | None = getattr(tree, name)
        return vector
    if name != "counts" and tree.held(name) is tree.held("counts"):
        return None
    if name != "values" or has_link or tree.is_regression:
        return tree.held(name)
    # A combiner leaves most nodes with the shares of their counts, for which zeros stand.
    with np.errstate(invalid="ignore"):
        differs = (tree.normalised(tree.values) != tree.normalised(tree.counts)).any(axis=1)
    return packed(tree.values * differs[:, None]) if differs.any() else None


def _with_counts_for_zeros(tree: Tree) -> Tree:
    if tree.is_regression or tree.held("values") is tree.held("counts"):
        return tree
    values = tree.values
    return tree.with_values(np.where(values.any(axis=1, keepdims=True), values, tree.counts))


def _join(name: str, parts: list[Held]) -> Arrays:
    n_filled = sum(
        each.n_filled if isinstance(each, Packed) else np.count_nonzero(each) for each in parts
    )
    if name in _VECTORS or n_filled > _MOST_FILLED * sum(np.prod(each.shape) for each in parts):
        return {name: np.concatenate([unpacked(each).ravel() for each in parts])}
    sparse = list(map(as_sparse, parts))
    return {
        name: np.concatenate([each.data for each in sparse]),
        f"{name}/columns": np.concatenate([each.indices for each in sparse], dtype=np.int32),
        f"{name}/lengths": np.concatenate(
            [np.diff(each.indptr) for each in sparse], dtype=np.int32
        ),
    }


def _join_projections(each_tree: list[Projections | None]) -> Arrays:
    if not (parts := [each for each in each_tree if each is not None]):
        return {}
    joined = Projections.joined(parts)
    numbers = [0 if each is None else each.n_projections for each in each_tree]
    return {
        "has/projections": np.array(numbers, np.int64),
        "projections/lengths": np.diff(joined.start),
        **{f"projections/{name}": getattr(joined, name) for name in _OF_TERMS},
    }


def split_trees(arrays: Arrays, schema: Schema, has_link: bool) -> list[Tree]:
    """The trees, which are yet to be checked."""
    _check_number(len(arrays["sizes"]))
    nodes, levels = arrays["sizes"].astype(np.int64).T
    lengths = {"level_start": nodes + 1, "levels": levels, "level_branch": levels}
    fields: dict[str, Sequence[Any]] = {}
    for name in _REQUIRED:
        fields[name] = pieces(arrays[name], lengths.get(name, nodes))
    for name in arrays.keys() & {*_VECTORS, *_MATRICES}:
        fields[name] = list(_split(arrays, name, nodes))
    if "has/projections" in arrays:
        numbers = arrays["has/projections"].astype(np.int64).reshape(nodes.shape)
        fields["projections"] = list(_split_projections(arrays, numbers, len(schema.features)))
    given = ({name: own[at] for name, own in fields.items()} for at in range(len(nodes)))
    trees = (
        Tree(**{k: v for k, v in own.items() if v is not None}, n_targets=schema.n_targets)
        for own in given
    )
    return list(trees if has_link else map(_with_counts_for_zeros, trees))


def _split(arrays: Arrays, name: str, nodes: Array) -> Iterator[Held | None]:
    widths = arrays[f"has/{name}"].astype(np.int64).reshape(nodes.shape)
    require((nodes * widths.astype(float)).max() <= MAX_NUMBERS, "a tree is too large")
    if f"{name}/lengths" not in arrays:
        for width, piece in zip(widths, pieces(arrays[name], nodes * widths)):
            yield None if not width else piece.reshape(-1, width) if name in _MATRICES else piece
        return
    ragged = _ragged(
        arrays[f"{name}/lengths"], nodes * (widths > 0), arrays[name], arrays[f"{name}/columns"]
    )
    for width, (start, cells, columns) in zip(widths, ragged):
        yield _matrix(start, cells, columns, width) if width else None


def _matrix(start: Array, cells: Array, columns: Array, width: int) -> Floats | Packed:
    require(((columns >= 0) & (columns < width)).all(), "a sparse array's column is out of range")
    return packed(csr_array((cells, columns, start), (len(start) - 1, width), float, copy=True))


def _split_projections(
    arrays: Arrays, numbers: Array, n_features: int
) -> Iterator[Projections | None]:
    terms = (arrays[f"projections/{name}"] for name in _OF_TERMS)
    for start, features, coefficients, scales in _ragged(
        arrays["projections/lengths"], numbers, *terms
    ):
        own = Projections.of(start, features, coefficients, scales, n_features)
        yield own if own.n_projections else None


def _ragged(lengths: Array, n_rows: Array, *cells: Array) -> Iterator[tuple[Array, ...]]:
    """For each tree, where each of its rows starts, and its part of the cells of all the rows."""
    require(lengths.min(initial=0) >= 0, "its sizes disagree")
    starts = [np.append(0, each.cumsum(dtype=np.int64)) for each in pieces(lengths, n_rows)]
    n_cells = np.array([each[-1] for each in starts])
    return zip(starts, *(pieces(each, n_cells) for each in cells))


def pieces(array: Array, lengths: Array) -> list[Array]:
    """The array cut into consecutive pieces of these lengths."""
    require(lengths.min() >= 0 and sum(lengths.tolist()) == len(array), "its sizes disagree")
    return np.split(read_only(array), lengths.cumsum()[:-1])


def _check_number(n_trees: int) -> None:
    require(0 < n_trees <= MAX_TREES, f"it has {n_trees:,} trees, not 1 to {MAX_TREES:,}")
