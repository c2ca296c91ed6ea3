"""Check the parts of a table, which a plugin may have built, before any kernel trusts them."""

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from silvics.arrays import Array, Floats, Matrix, as_floats, read_only
from silvics.data.schema import Schema

#: The advice for a table of other columns than those that its schema describes.
USE_PROJECTIONS = (
    "To split on combinations of features, keep the rows as they are, and pass projections= to "
    "grower.grow or grower.grow_many"
)


def as_matrix(given: ArrayLike | Matrix) -> Matrix:
    """A read-only view of an array, or a CSR matrix."""
    if type(given) is not np.ndarray and scipy.sparse.issparse(given):
        sparse: Matrix = given
        matrix = sparse.tocsr()
    else:
        matrix = read_only(np.asarray(given))
    if matrix.dtype.kind not in "fiub":
        raise ValueError(f"A table holds real numbers, and not values of the type {matrix.dtype}")
    return matrix


def check_matrix(matrix: Matrix, schema: Schema, allow_unseen: bool = True) -> None:
    """Raise a ValueError unless each column suits its feature."""
    if matrix.shape[1:] != (len(schema.features),):
        raise ValueError(
            f"The schema has {len(schema.features)} features, but the rows have the shape "
            f"{matrix.shape}. {USE_PROJECTIONS}"
        )
    is_dense = isinstance(matrix, np.ndarray)
    if not is_dense:
        matrix.check_format()
    if schema.all_numbers or not matrix.shape[0]:
        return
    for at in np.flatnonzero(schema.nominal).tolist():
        codes = matrix[:, at] if is_dense else matrix[:, [at]].toarray().ravel()
        highest = schema.n_levels[at] - (not allow_unseen)
        is_sound = np.floor(codes, dtype=float).clip(0, highest) == codes
        if not is_sound.all():
            raise ValueError(
                f"The nominal feature {schema.features[at].name!r} is {codes[is_sound.argmin()]} "
                f"in row {is_sound.argmin()}, but must be a level's position: a whole number from "
                f"0 to {highest}. {USE_PROJECTIONS}"
            )


def checked_targets(given: Array, schema: Schema, n_classes: int, n_rows: int) -> Array:
    """Class codes as int32, or numbers as floats."""
    widths = schema.target_widths
    shape = (n_rows, len(widths)) if widths else (n_rows,)
    if given.shape != shape or given.dtype.kind not in "fiub":
        raise ValueError(
            f"A table's y must be numbers of the shape {shape}, not {given.dtype} of {given.shape}"
        )
    if not n_classes:
        if not np.isfinite(given).all():
            raise ValueError("A table's y must be finite, but holds NaN or infinity")
        return as_floats(given)
    if widths and sum(widths) != n_classes:
        raise ValueError(f"The targets have {widths} classes, but the table lists {n_classes}")
    first = schema.target_starts
    is_sound = (given >= first) & (given < first + (widths or n_classes))
    if given.dtype.kind == "f":
        is_sound &= given == np.floor(given)
    if not is_sound.all():
        raise ValueError(
            f"A table's y holds {given[~is_sound][0]}, which is no position among its classes"
        )
    return read_only(given.astype(np.int32, copy=False))


def checked_weights(given: ArrayLike, n_rows: int) -> Floats:
    weights = as_floats(given)
    if weights.shape != (n_rows,) or not ((weights >= 0) & (weights < np.inf)).all():
        raise ValueError(f"A table needs {n_rows} finite weights, none negative, but got {weights}")
    return weights


def check_growable(matrix: Matrix, schema: Schema) -> None:
    """The grower's own check: it takes no unseen level, and a matrix may have been written to."""
    if 0 in matrix.shape:
        raise ValueError(f"A tree needs at least one row and one feature, not {matrix.shape}")
    check_matrix(matrix, schema, allow_unseen=False)
