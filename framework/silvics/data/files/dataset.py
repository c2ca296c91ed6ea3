from pathlib import Path
from typing import Unpack

import attrs
import pandas as pd

from silvics.data.files.options import Column, ReadOptions, Source


@attrs.frozen(eq=False)
class Dataset:
    """A labelled table, and what was done to its file to get it."""

    name: str
    X: pd.DataFrame
    y: pd.Series
    weights: pd.Series | None = None
    groups: pd.Series | None = None
    notes: tuple[str, ...] = ()

    def describe(self) -> str:
        """One line that says what was read."""
        return f"{self.name}: {len(self.X)} rows, {self.X.shape[1]} features"


def read_dataset(
    source: Source, *, group: Column | None = None, **options: Unpack[ReadOptions]
) -> Dataset:
    """Read a data file."""
    X = pd.read_csv(source, keep_default_na=False, na_values=["", "?"])
    y = X.pop(options.get("target") or X.columns[-1])
    groups = X.pop(group) if group else None
    return Dataset(Path(source).stem, X, y, groups=groups)


def read_table(source: Source, **options: Unpack[ReadOptions]) -> tuple[pd.DataFrame, pd.Series]:
    """The features and labels of a data file."""
    dataset = read_dataset(source, **options)
    return dataset.X, dataset.y
