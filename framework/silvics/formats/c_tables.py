"""The tables of a model's C header, and their size."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array, vstack

from silvics.arrays import Array, Floats
from silvics.ensemble.model import Model
from silvics.formats.c_packing import Column, Columns, n_bits, n_bytes
from silvics.formats.c_splits import Map, Splits, Tests
from silvics.formats.float32 import for_float32, round_down
from silvics.formats.vectors import distinct_rows, for_each_cell, row_sums, values_at, with_cells
from silvics.render.forms import check_form

#: Shares are held as multiples of one part in this many, which is float32's own precision.
_PARTS = 1 << 24


def table_bytes(model: Model) -> int:
    """The `sizeof` of the tables in the model's C header; with doubles, if it needs them.

    Nothing is rounded beyond float32, so a model is smaller if its thresholds and leaves repeat,
    and if its values are small whole numbers or multiples of a power of two such as 1/64.
    """
    check_form(model, "C", link=True)
    try:
        rounded = for_float32(model, way_out="")
    except ValueError:
        return n_bytes(columns_of(model, np.dtype(np.float64)))
    return n_bytes(columns_of(rounded, np.dtype(np.float32)))


def columns_of(model: Model, dtype: np.dtype) -> Columns:
    """The columns by the names that the header gives their readers. `dtype` is that of inputs."""
    pool, splits = model.pool, Splits(model.schema)
    each, leaves = zip(*map(splits.of_tree, model.trees))
    tests = Tests(*map(np.concatenate, zip(*each)))
    values = vstack(list(map(values_at, model.trees, leaves)), format="csr")
    weights = pool.weights if pool.link else pool.weights / pool.weights.max()
    columns = {
        "first_test": _starts([len(own.feature) for own in each]),
        "weight": Column.of_floats(weights),
        "feature": Column.of(tests.feature),
        **_inputs("threshold", tests.threshold, dtype),
        "n_left": Column.of(tests.n_left),
        "missing_left": Column.of(tests.missing_left),
        **(_maps(tests, list(splits.maps), dtype) if splits.maps else {}),
    }
    if pool.link is None and not model.is_regression:
        return columns | min(_layouts(_whole_counts(values), first_label=0), key=n_bits)
    bias = np.zeros(1) if pool.bias is None else pool.bias
    _check_range(np.abs(values.data).max(initial=0) * weights.sum() + np.abs(bias).max())
    if pool.link is not None:
        columns["bias"] = Column.of_floats(bias)
    if model.is_regression:
        return columns | {"value": Column.of_numbers(values.toarray().ravel())}
    return columns | min(_softmax_layouts(values), key=n_bits)


def _check_range(largest: float) -> None:
    if 2 * largest > float(np.finfo(np.float32).max):
        raise ValueError(
            f"This model adds up numbers as large as {largest:g}, too large for floats. "
            "Divide the target by a constant, and fit again"
        )


def _starts(lengths: Sequence[int] | Array) -> Column:
    return Column.of(np.append(0, np.cumsum(lengths)))


def _inputs(name: str, numbers: Floats, dtype: np.dtype) -> Columns:
    """Numbers that inputs are compared with. A double takes two words."""
    if dtype == np.float32:
        return {name: Column.of(round_down(numbers).view(np.uint32))}
    low, high = numbers.astype("<f8").view("<u4").reshape(-1, 2).T
    return {name: Column.of(high), f"{name}_low": Column.of(low)}


def _maps(tests: Tests, maps: list[Map], dtype: np.dtype) -> Columns:
    keys = [np.frombuffer(each.keys) for each in maps]
    if dtype == np.float32:  # a value is matched by its nearest float
        keys = [k if m.of_intervals else k.astype(np.float32) for k, m in zip(keys, maps)]
    return {
        "map": Column.of(tests.map),
        "unseen_left": Column.of(tests.unseen_left),
        "first_key": _starts(list(map(len, keys))),
        "of_intervals": Column.of([each.of_intervals for each in maps]),
        **_inputs("key", np.concatenate(keys), dtype),
        "mapped": Column.of(np.frombuffer(b"".join(each.numbers for each in maps), np.uint32)),
    }


def _whole_counts(values: csr_array) -> csr_array:
    """The smallest whole numbers in the proportions of each row."""
    sums, starts = row_sums(values), values.indptr[:-1]
    are_whole = np.logical_and.reduceat(values.data == np.rint(values.data), starts)
    shares = values.data / for_each_cell(values, sums)
    is_exact = for_each_cell(values, are_whole & (sums <= _PARTS))
    counts = np.where(is_exact, values.data, np.rint(shares * _PARTS)).astype(np.uint32)
    return with_cells(values, counts // for_each_cell(values, np.gcd.reduceat(counts, starts)))


def _softmax_layouts(values: csr_array) -> Iterator[Columns]:
    """Softmax ignores what all classes share, so the first class's value can be made 0."""
    yield from _layouts(values, first_label=0)
    if values.shape[1] > 1 and _is_filled(values):
        dense = values.toarray()
        yield from _layouts(csr_array(dense[:, 1:] - dense[:, :1]), first_label=1)


def _is_filled(vectors: csr_array) -> bool:
    """Whether a dense layout can be the smaller. A sparse cell takes at most 64 bits or so."""
    return bool(vectors.shape[0] * vectors.shape[1] <= 64 * (vectors.nnz + vectors.shape[0]))


def _layouts(vectors: csr_array, first_label: int) -> Iterator[Columns]:
    """Dense or sparse vectors, one for each leaf or each distinct one once."""
    distinct, positions = distinct_rows(vectors)
    choices = [(Column.of(positions), distinct)]
    if 2 * distinct.shape[0] > vectors.shape[0]:
        choices.append((Column(), vectors))
    are_counts = vectors.dtype == np.uint32
    name, column_of = ("count", Column.of) if are_counts else ("value", Column.of_numbers)
    width = vectors.shape[1]
    for index, listed in choices:
        if _is_filled(listed):
            yield {
                "vector": index,
                "first_cell": Column(index=f"i * {width}u"),
                "label": Column(index=f"i % {width}u + {first_label}u"),
                name: column_of(listed.toarray().ravel()),
            }
        yield {
            "vector": index,
            "first_cell": Column.of(listed.indptr),
            "label": Column.of(listed.indices + first_label),
            name: column_of(listed.data),
        }
