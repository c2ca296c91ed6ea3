from collections.abc import Iterable, Iterator, Mapping
from typing import Unpack

import pandas as pd

from silvics.data.files.kinds import ColumnType, Level
from silvics.data.files.options import ReadOptions, Source


def read_like(
    source: Source,
    columns: Mapping[str, ColumnType],
    *,
    classes: Iterable[Level] | None = None,
    chunk_rows: int = 50_000,
    **options: Unpack[ReadOptions],
) -> Iterator[tuple[pd.DataFrame, pd.Series | None]]:
    """Read a file with the fitted `columns`. Labels come only if `classes` is given."""
    for X in pd.read_csv(source, keep_default_na=False, na_values=["", "?"], chunksize=chunk_rows):
        target = options.get("target") or X.columns[-1]
        labelled = classes is not None and target in X and target not in columns
        yield X[list(columns)], X[target] if labelled else None
