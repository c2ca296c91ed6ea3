"""The formats that a library reads, with their types: Parquet and OpenML's."""

from pathlib import Path

import attrs
import pandas as pd

from silvics.extras import require
from silvics.files import limits
from silvics.files.raw import Declared, RawTable, complete_names


def read_parquet(path: Path) -> RawTable:
    parquet = require("pyarrow.parquet", extra="parquet", purpose="Reading Parquet")
    # In nanoseconds, the old INT96 type wraps round after the year 2262.
    with parquet.ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
        limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas(date_as_object=False)
        written = file.schema_arrow.pandas_metadata or {}
    named = [name for name in frame.index.names if name is not None]
    frame = frame.reset_index(named) if named else frame
    for column in written.get("columns", ()):  # pyarrow restores only categories of text
        name, is_category = column.get("name"), column.get("pandas_type") == "categorical"
        if is_category and name in frame and frame[name].dtype.kind in "iufb":
            dtype = pd.CategoricalDtype(ordered=bool((column["metadata"] or {}).get("ordered")))
            frame[name] = frame[name].convert_dtypes().astype(object).astype(dtype)
    return _declared(frame, Declared())


def fetch_openml(name: str) -> RawTable:
    from sklearn import datasets

    which = {"data_id": int(name)} if name.isdecimal() else {"name": name}
    try:
        # The other parser fails on nominal columns of numbers.
        fetched = datasets.fetch_openml(**which, as_frame=True, parser="liac-arff")
    except OSError as error:
        raise OSError(f"openml:{name} is not cached and could not be fetched: {error}") from error
    numeric = fetched.frame.select_dtypes("number").columns.tolist()
    return _declared(fetched.frame, Declared(fetched.target_names, numeric=numeric))


def _declared(frame: pd.DataFrame, declared: Declared) -> RawTable:
    """The table of a frame whose types are to be believed."""
    frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))
    columns = dict(zip(complete_names(frame.columns), (_plain(each) for _, each in frame.items())))
    nominal = {name for name, column in columns.items() if column.dtype == "category"}
    return RawTable.of(pd.DataFrame(columns), declared=attrs.evolve(declared, nominal=nominal))


def _plain(column: pd.Series) -> pd.Series:
    """The column as NumPy's numbers or dates, or as a category."""
    if column.dtype.kind in "iuf":
        return column.astype(float if column.hasnans else column.dtype.type)
    if column.dtype.kind == "M":
        return pd.to_datetime(column, utc=True).dt.tz_localize(None)
    if column.dtype.kind == "m":
        return column.dt.total_seconds()
    content = pd.api.types.infer_dtype(column)
    if content in ("decimal", "empty"):
        return column.astype(float)
    if content == "time":
        return pd.to_timedelta(column.map(str, na_action="ignore")).dt.total_seconds()
    if content == "mixed":
        raise ValueError(f"column {column.name!r} holds lists or records, not single values")
    return column.astype("category")
