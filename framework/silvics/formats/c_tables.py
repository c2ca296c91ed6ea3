"""The tables of a model's C header, and their size."""

from collections.abc import Sequence

import numpy as np

from silvics.arrays import Array, Floats, as_shares
from silvics.ensemble.model import Model
from silvics.formats.c_packing import Column, Columns, n_bits, n_bytes
from silvics.formats.c_splits import Map, Splits, Tests
from silvics.render.outline import fixed_rule, refuse_spreading

#: Shares are held as multiples of one part in this many, which is float32's own precision.
_PARTS = 1 << 24


def table_bytes(model: Model) -> int:
    """The `sizeof` of the tables in the model's C header.

    Nothing is rounded beyond float32, so a model is smaller if its thresholds and leaves repeat,
    and if its class vectors are small whole numbers or multiples of a power of two such as 1/64.
    """
    return n_bytes(columns_of(model))


def columns_of(model: Model) -> Columns:
    """The columns by the names that the header gives their readers."""
    rule, splits = fixed_rule(model, "C"), Splits(model.schema)
    refuse_spreading(model, "C")
    each, leaves = zip(*map(splits.of_tree, model.trees))
    tests = Tests(*map(np.concatenate, zip(*each)))
    values = [tree.values[nodes] for tree, nodes in zip(model.trees, leaves)]
    return {
        "first_test": _starts([len(own.feature) for own in each]),
        "weight": Column.of_floats(rule.weights / rule.weights.max()),
        "feature": Column.of(tests.feature),
        "threshold": Column.of_floats(tests.threshold),
        "n_left": Column.of(tests.n_left),
        "missing_left": Column.of(tests.missing_left),
        **(_maps(tests, list(splits.maps)) if splits.maps else {}),
        **(_predictions(values) if model.is_regression else _class_vectors(values)),
    }


def _starts(lengths: Sequence[int] | Array) -> Column:
    return Column.of(np.append(0, np.cumsum(lengths)))


def _maps(tests: Tests, maps: list[Map]) -> Columns:
    keys = [np.frombuffer(each.keys, np.float32) for each in maps]
    return {
        "map": Column.of(tests.map),
        "unseen_left": Column.of(tests.unseen_left),
        "first_key": _starts(list(map(len, keys))),
        "of_intervals": Column.of([each.of_intervals for each in maps]),
        "key": Column.of_floats(np.concatenate(keys)),
        "mapped": Column.of(np.frombuffer(b"".join(each.numbers for each in maps), np.uint32)),
    }


def _predictions(values: list[Floats]) -> Columns:
    numbers = np.concatenate(values).ravel()
    largest = float(np.abs(numbers).max())
    if 2 * len(values) * largest > float(np.finfo(np.float32).max):
        raise ValueError(
            f"This model predicts numbers as large as {largest:g}, too large to add up as floats. "
            "Divide the target by a constant, and fit again"
        )
    return {"value": Column.of_floats(numbers)}


def _class_vectors(values: list[Floats]) -> Columns:
    """The smallest layout: dense or sparse vectors, one for each leaf or each distinct one once."""
    vectors = np.concatenate(list(map(_whole_counts, values)))
    as_bytes = vectors.view(np.dtype((np.void, vectors.strides[0]))).ravel()
    _, firsts, positions = np.unique(as_bytes, return_index=True, return_inverse=True)
    choices = [(Column.of(positions), vectors[firsts])]
    if 2 * len(firsts) > len(vectors):
        choices.append((Column(), vectors))
    layouts = (
        {"vector": index, **layout(listed)}
        for index, listed in choices
        for layout in (_dense, _sparse)
    )
    return min(layouts, key=n_bits)


def _whole_counts(values: Floats) -> Array:
    """The smallest whole numbers in the proportions of each row."""
    are_whole = (values == np.rint(values)).all(axis=1) & (values.sum(axis=1) <= _PARTS)
    counts = np.where(are_whole[:, None], values, np.rint(as_shares(values) * _PARTS))
    whole = counts.astype(np.uint32, order="C")
    reduced: Array = whole // np.gcd.reduce(whole, axis=1, keepdims=True)
    return reduced


def _dense(vectors: Array) -> Columns:
    n_classes = vectors.shape[1]
    return {
        "first_count": Column(index=f"i * {n_classes}u"),
        "label": Column(index=f"i % {n_classes}u"),
        "count": Column.of(vectors.ravel()),
    }


def _sparse(vectors: Array) -> Columns:
    rows, labels = np.nonzero(vectors)
    return {
        "first_count": _starts(np.bincount(rows)),
        "label": Column.of(labels),
        "count": Column.of(vectors[rows, labels]),
    }
