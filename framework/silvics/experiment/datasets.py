"""The data of an experiment, from whatever form it was given in."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import attrs
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn import datasets as bundled
from sklearn.utils.multiclass import type_of_target

from silvics.arrays import Floats, Ints
from silvics.experiment.in_memory import from_arrays, with_roles
from silvics.experiment.store import is_scores_file
from silvics.files import Dataset, find_sources, read_dataset
from silvics.files.options import option

Rows: TypeAlias = pd.DataFrame | sparse.csr_matrix
Data: TypeAlias = str | os.PathLike[str] | Dataset | tuple[Any, Any]
"""A file, a folder of files, a `Dataset`, or a pair (X, y)."""
Datasets: TypeAlias = Data | Iterable[Data] | Mapping[str, Data]


def bundled_datasets(regression: bool = False) -> list[Dataset]:
    """Three small sets that come with scikit-learn; or for regression, one."""
    if regression:
        X, y = bundled.load_diabetes(return_X_y=True, as_frame=True)
        return [Dataset("diabetes", X, y, regression=True)]
    loaders = {
        "iris": bundled.load_iris,
        "wine": bundled.load_wine,
        "breast-cancer": bundled.load_breast_cancer,
    }
    return [Dataset(name, *load(return_X_y=True, as_frame=True)) for name, load in loaders.items()]


def gather(given: Datasets, **reading: Any) -> list[Dataset]:
    """The data sets, each checked and under a name of its own."""
    named: list[tuple[str | None, Any]]
    if isinstance(given, Mapping):
        named = [(str(name), data) for name, data in given.items()]
    else:
        many = given if isinstance(given, Iterable) and not _is_data(given) else [given]
        named = [(None, data) for data in many]
    # `DIR/*.csv --out DIR` lists the first run's scores among the second run's data.
    named = [each for each in named if len(named) == 1 or not _is_earlier_scores(each[1])]
    found = [pair for name, data in named for pair in _read(name, data, reading)]
    if not found:
        raise ValueError("There is no data set to compare the models on.")
    uses = Counter(dataset.name for _, dataset in found)
    datasets = [
        attrs.evolve(dataset, name=source or f"{dataset.name} {number}")
        if uses[dataset.name] > 1
        else dataset
        for number, (source, dataset) in enumerate(found, start=1)
    ]
    for name, count in Counter(dataset.name for dataset in datasets).items():
        if count > 1:
            raise ValueError(f"{name} is given {count} times, and would count as often.")
    if len({dataset.regression for dataset in datasets}) > 1:
        raise ValueError("Some data sets are for regression and some are not. Compare them apart.")
    return [_checked(dataset) for dataset in datasets]


def read_test(training: Dataset, test: Data, **reading: Any) -> Dataset:
    """The labelled rows of a test set. A file's columns are read as the training set's were."""
    if isinstance(test, Dataset):
        return test
    if not isinstance(test, str | os.PathLike):
        dataset, weight = from_arrays("The test set", *test), reading.get("weight")
        if isinstance(dataset.X, pd.DataFrame) and weight not in dataset.X:
            weight = None
        names = None if training.extra is None else list(training.extra)
        return with_roles(dataset, weight=weight, extra=names)
    dataset = attrs.evolve(read_dataset(test, like=training, **reading), name=str(test))
    if training.extra is None:
        return dataset
    extra = training.extra.copy()
    extra.attrs = training.X.attrs  # how the file was written
    like = attrs.evolve(training, X=extra)
    return attrs.evolve(dataset, extra=read_dataset(test, like=like, **reading).X)


def with_test_rows(dataset: Dataset, test: Dataset) -> Dataset:
    """The data set with the test rows after its own."""
    if not dataset.regression and not test.y.isin(dataset.y.unique()).any():
        raise ValueError(f"{test.name} has no row with any of the classes of {dataset.name}.")
    X = _stacked(dataset, test)
    y = _joined(dataset.y.to_frame("y"), test.y.to_frame("y"))["y"].rename(dataset.y.name)
    extra = None
    if dataset.extra is not None:
        if test.extra is None or not set(dataset.extra) <= set(test.extra):
            raise ValueError(f"The test rows lack the extra columns {list(dataset.extra)}.")
        extra = _joined(dataset.extra, test.extra)
    weights = None
    if dataset.weights is not None or test.weights is not None:
        weights = pd.Series(np.concatenate([row_weights(dataset), row_weights(test)]))
    notes = (*dataset.notes, f"the last {len(test.y)} are the test rows")
    notes += tuple(f"of the test rows, {note}" for note in test.notes)
    return _checked(attrs.evolve(dataset, X=X, y=y, weights=weights, notes=notes, extra=extra))


def _stacked(dataset: Dataset, test: Dataset) -> Rows:
    if sparse.issparse(dataset.X) or sparse.issparse(test.X):
        if test.X.shape[1] != dataset.X.shape[1]:
            counts = f"{test.X.shape[1]} columns, and {dataset.name} has {dataset.X.shape[1]}"
            raise ValueError(f"The test rows have {counts}.")
        if sparse.issparse(dataset.X):
            return sparse.vstack([dataset.X, sparse.csr_matrix(test.X)], format="csr")
        test = attrs.evolve(test, X=pd.DataFrame(test.X.toarray(), columns=dataset.X.columns))
    if lacking := [column for column in dataset.X if column not in test.X]:
        raise ValueError(f"The test rows lack the columns {lacking} of {dataset.name}.")
    return _joined(dataset.X, test.X)


def _joined(training: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    """Categories stay categories. Ordered ones keep their order, with any new values last."""
    both = pd.concat([training, test[training.columns]], ignore_index=True)
    for name, column in training.select_dtypes("category").items():
        known = column.cat.categories
        order = [*dict.fromkeys([*known, *both[name].dropna()])] if column.cat.ordered else None
        both[name] = pd.Categorical(both[name], order, ordered=column.cat.ordered)
    return both


def take(dataset: Dataset, rows: Ints) -> Dataset:
    """Some rows of a data set."""
    fields = attrs.asdict(dataset, recurse=False)
    parts = {name: part for name, part in fields.items() if hasattr(part, "shape")}
    return attrs.evolve(
        dataset, **{name: getattr(part, "iloc", part)[rows] for name, part in parts.items()}
    )


def row_weights(dataset: Dataset) -> Floats:
    """The weight of each row, 1 unless the data set says otherwise."""
    return np.ones(len(dataset.y)) if dataset.weights is None else np.array(dataset.weights, float)


def duplicate_codes(dataset: Dataset) -> Ints:
    """A number for each row, which rows with the same features have in common."""
    if sparse.issparse(dataset.X):
        X = sparse.csr_matrix(dataset.X, dtype=float, copy=True).sorted_indices()
        X.data = pd.util.hash_array(X.data).astype(float) * (X.data != 0)
        keys = X @ np.random.default_rng(0).random(X.shape[1])
    else:
        keys = pd.util.hash_pandas_object(dataset.X, index=False)
    codes: Ints = pd.factorize(keys)[0]
    return codes


def with_duplicates_grouped(dataset: Dataset) -> Dataset:
    """The data set with each row in one group with its duplicates, and with any group of theirs."""
    codes = duplicate_codes(dataset)
    if dataset.groups is not None:
        groups = pd.factorize(dataset.groups, use_na_sentinel=False)[0] + len(codes)
        links = sparse.coo_matrix((np.ones(len(codes)), (codes, groups)), (2 * len(codes),) * 2)
        codes = connected_components(links, directed=False)[1][codes]
    name = "duplicates" if dataset.groups is None else f"{dataset.groups.name} and duplicates"
    return _checked(attrs.evolve(dataset, groups=pd.Series(codes, dataset.y.index, name=name)))


def digest(dataset: Dataset) -> str:
    """A hash of all that the models can see: names, types and values."""
    X, result = dataset.X, hashlib.sha256()
    if sparse.issparse(X):
        columns = [pd.Series(part) for part in (X.shape, X.indptr, X.indices, X.data)]
    else:
        columns = [column for _, column in X.items()]
    if dataset.extra is not None:
        columns += [column.rename(("extra", name)) for name, column in dataset.extra.items()]
    if dataset.regression:
        result.update(b"regression")
    for column in (*columns, dataset.y, dataset.weights, dataset.groups):
        if column is not None:
            levels = list(column.cat.categories) if column.dtype == "category" else None
            if levels is not None and column.cat.ordered:
                result.update(b"ordered")
            result.update(repr((column.name, str(column.dtype), levels)).encode())
            result.update(pd.util.hash_pandas_object(column, index=False).to_numpy().tobytes())
    return result.hexdigest()


def _is_data(given: object) -> bool:
    """Whether `given` is one data set or path, and not a collection of them."""
    if hasattr(given, "shape"):
        raise TypeError("A table needs its labels. Give a data set as the pair (X, y).")
    if isinstance(given, tuple):
        return len(given) == 2 and not isinstance(given[0], str | os.PathLike | Dataset | tuple)
    return isinstance(given, str | os.PathLike | Dataset)


def _is_earlier_scores(data: Data) -> bool:
    return isinstance(data, str | os.PathLike) and is_scores_file(Path(data).expanduser())


def _read(
    name: str | None, data: Data, reading: dict[str, Any]
) -> list[tuple[str | None, Dataset]]:
    """Each data set in `data`, with the file that it came from."""
    found: list[tuple[str | None, Dataset]]
    if not _is_data(data):
        raise TypeError(f"A data set is a path or a pair (X, y), not a {type(data).__name__}.")
    if isinstance(data, str | os.PathLike):
        sources = find_sources([data])
        if Path(data).expanduser().is_dir():
            sources = [source for source in sources if not _is_earlier_scores(source)]
        found = [(source, read_dataset(source, **reading)) for source in sources]
    else:
        dataset = data if isinstance(data, Dataset) else from_arrays("data", *data)
        found = [(None, with_roles(dataset, **reading))]
    if name is not None and len(found) == 1:
        return [(None, attrs.evolve(found[0][1], name=name))]
    return found


def _checked(dataset: Dataset) -> Dataset:
    name, X, y = dataset.name, dataset.X, dataset.y
    if X.shape[0] != len(y):
        raise ValueError(f"{name} has {X.shape[0]} rows but {len(y)} labels.")
    if y.isna().any():
        raise ValueError(f"{name} has {y.isna().sum()} rows with no label. Leave them out.")
    if dataset.regression:
        if y.dtype.kind not in "iuf" or not np.isfinite(y).all():
            raise ValueError(f"For regression, the target of {name} must be finite numbers.")
    elif y.dtype.kind == "f" and type_of_target(y) == "continuous":
        raise ValueError(
            f"The labels of {name} are continuous numbers, not classes. "
            f"To predict them, give {option('regression', True)}."
        )
    if y.nunique() < 2:
        what = "target value" if dataset.regression else "class"
        raise ValueError(f"{name} has only one {what}, so there is nothing to tell apart.")
    if dataset.groups is not None and dataset.groups.nunique(dropna=False) < 2:
        raise ValueError(f"{name} has only one group, so no group is left to test on.")
    return dataset
