"""The functions that read a whole file."""

import warnings
from typing import Unpack

import pandas as pd

from silvics.files.dataset import Dataset
from silvics.files.fitted import Batch, read_batches
from silvics.files.head import Expected
from silvics.files.options import Column, Columns, ReadOptions, Source, option
from silvics.files.sources import naming_file, open_table, source_name
from silvics.files.training import TrainingReader


def read_table(
    source: Source, *, like: object = None, regression: bool = False, **options: Unpack[ReadOptions]
) -> tuple[pd.DataFrame, pd.Series | None]:
    r"""Read the features and the labels of a data file.

    If anything was left out or changed, a warning says what. A training file with row weights is
    refused, since the result has no place for them: use `read_dataset`.

    Parameters
    ----------
    source : str or path
        A file, or ``"openml:NAME"``.
    like : fitted Silvics model or Dataset, optional
        Read the file as that model's training file was read, and keep every row.
    regression : bool, default=False
        Whether the target is a number to predict, and not a class.
    **options
        The reading options of `read_dataset`, such as ``target=`` and ``missing=``.

    Returns
    -------
    X : DataFrame or sparse matrix
        The features.
    y : Series or None
        The labels. None if `like` is given and the file has none.

    Examples
    --------
    >>> import pathlib, silvics
    >>> _ = pathlib.Path("fruit.csv").write_text("size;class\n1,5;plum\n7,2;apple\n")
    >>> X, y = silvics.read_table("fruit.csv")
    >>> X["size"].tolist(), y.tolist()
    ([1.5, 7.2], ['plum', 'apple'])
    """
    if like is not None:
        notes: list[str] = []
        X, y, _ = read_rows(source, like, notes, every_row=True, **options)
        if notes:
            warnings.warn("; ".join([str(source), *notes]), stacklevel=2)
        return X, y
    dataset = read_dataset(source, regression=regression, **options)
    if dataset.weights is not None:
        raise ValueError(
            f"{source} gives its rows weights, which read_table would lose. Use "
            "data = silvics.read_dataset(...), then fit(data.X, data.y, sample_weight=data.weights)"
        )
    if dataset.notes:
        warnings.warn(dataset.describe(), stacklevel=2)
    return dataset.X, dataset.y


def read_dataset(
    source: Source,
    *,
    like: object = None,
    group: Column | None = None,
    extra: Columns = None,
    regression: bool = False,
    **options: Unpack[ReadOptions],
) -> Dataset:
    r"""Read the labelled rows of a data file, with their weights and notes on what was changed.

    A column is given by its name, or by its position counted from 1.

    Parameters
    ----------
    source : str or path
        CSV or similar text, ARFF, LIBSVM, a workbook, Parquet, or ``"openml:NAME"``.
    like : fitted Silvics model or Dataset, optional
        Read the file as that model's training file was read. `group`, `extra` and `regression`
        then have no effect.
    group : column, optional
        The column that goes to ``groups``, and is no feature.
    extra : column or list of columns, optional
        The columns that go to ``extra``, and are no features.
    regression : bool, default=False
        Whether the target is a number to predict, and not a class.
    **options
        - ``target``: the labels. By default the column named class, target or label, else the last.
        - ``weight``: the column of row weights.
        - ``drop``: columns to leave out.
        - ``nominal``, ``numeric``: columns to keep, with that type, whatever they look like.
        - ``missing``: a value, or a list of values, that marks a missing cell.
        - ``header``, ``decimal``, ``day_first``, ``first_year``, ``encoding``, ``sheet``: how the
          file is written, for when it does not show.

    Returns
    -------
    Dataset
        The rows that have a label.

    Examples
    --------
    >>> import pathlib, silvics
    >>> _ = pathlib.Path("air.csv").write_text("ozone,class\n41,good\n-200,bad\n")
    >>> silvics.read_dataset("air.csv", missing=-200).X["ozone"].tolist()
    [41.0, nan]
    """
    if like is not None:
        notes: list[str] = []
        X, y, weights = read_rows(source, like, notes, every_row=False, **options)
        if y is None:
            raise ValueError(
                f"{source} has no labels to score with; name their column with {option('target')}"
            )
        return Dataset(source_name(source), X, y, weights, notes=tuple(notes))
    with naming_file(source):
        table = open_table(source, options, Expected(options.get("header")), whole=True)
        roles = {"group": group, "extra": extra}
        return TrainingReader(table, options, roles, regression).read(source_name(source))


def read_rows(
    source: Source,
    like: object,
    notes: list[str],
    *,
    every_row: bool,
    **options: Unpack[ReadOptions],
) -> Batch:
    """A whole file, read as by `read_batches`."""
    (batch,) = read_batches(source, like, notes, every_row=every_row, whole=True, **options)
    return batch
