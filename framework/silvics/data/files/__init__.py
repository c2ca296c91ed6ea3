"""Data files as people have them, read into data frames."""

from silvics.data.files.dataset import Dataset, read_dataset, read_table
from silvics.data.files.fitted import column_types, read_like
from silvics.data.files.options import ReadOptions
from silvics.data.files.sources import find_sources

__all__ = [
    "Dataset",
    "ReadOptions",
    "column_types",
    "find_sources",
    "read_dataset",
    "read_like",
    "read_table",
]
