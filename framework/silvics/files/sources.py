"""Finding data files, and opening each by its format."""

import contextlib
import functools
import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from silvics.files import libsvm, limits, text, typed
from silvics.files.arff import read_arff
from silvics.files.cells import Cells, cell_text
from silvics.files.delimited import open_delimited
from silvics.files.dialect import find_dialect
from silvics.files.head import Expected
from silvics.files.options import ReadOptions, Source, check, option
from silvics.files.raw import RawTable
from silvics.files.workbook import open_workbook

_OPENML = "openml:"
_WORKBOOKS = (".xlsx", ".xlsm", ".xls")
_PARQUET = (".parquet", ".pq")
_LIBSVM = (".libsvm", ".svmlight")
_SUFFIXES = (".csv", ".tsv", ".tab", ".data", ".dat", ".arff", *_LIBSVM, *_WORKBOOKS, *_PARQUET)
_OTHER_FORMATS = (".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".zip", ".bz2", ".xz")
_C45 = (".data", ".test")
_C45_COMMENT = re.compile(r"\|.*")
_ARFF_START = re.compile(r"(?:\s|%.*\n)*+@(?:relation|attribute)\s", re.IGNORECASE)


def find_sources(paths: Source | Iterable[Source]) -> list[str]:
    """The `paths`, with each folder replaced by the data files in it."""
    sources = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        source = os.fspath(given)
        path = Path(source).expanduser()
        if source.startswith(_OPENML):
            sources.append(source)
        elif path.is_dir():
            sources += _files_in(path)
        else:
            sources.append(str(_existing_file(source)))
    return list(dict.fromkeys(sources))


def is_data_file(path: Path) -> bool:
    """Whether the name ends as a data file's does."""
    return _suffix(path) in _SUFFIXES


def _files_in(folder: Path) -> list[str]:
    files = [
        str(path)
        for path in sorted(folder.iterdir())
        # Excel keeps a lock file, ~$NAME, beside an open workbook.
        if path.is_file() and is_data_file(path) and not path.name.startswith((".", "~$"))
    ]
    if not files:
        raise ValueError(f"{folder} has no data files. Their names end in {', '.join(_SUFFIXES)}")
    return files


def _existing_file(source: Source) -> Path:
    path = Path(source).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"{source}: there is no such file")
    if not path.is_file():
        raise OSError(f"{source} is a folder or a pipe. Name a file")
    return path


def _unzipped(path: Path) -> Path:
    return path.with_suffix("") if text.is_gzipped(path) else path


def _suffix(path: Path) -> str:
    return _unzipped(path).suffix.lower()


def source_name(source: Source) -> str:
    """The short name of a data set."""
    name = os.fspath(source)
    return name.removeprefix(_OPENML) if name.startswith(_OPENML) else _unzipped(Path(name)).stem


@contextlib.contextmanager
def naming_file(source: Source) -> Iterator[None]:
    """Put the name of the file before the message of each error about its content."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from error


def open_table(
    source: Source, options: ReadOptions, expected: Expected, *, whole: bool
) -> RawTable:
    """Open a source, to be read `whole` or in chunks."""
    check(options)
    table = _open(source, options, expected, whole)
    given = options.get("missing")
    markers = [] if given is None else np.array(given, object).ravel().tolist()
    table.missing = sorted(
        {*map(cell_text, markers), *expected.notation.missing, *table.declared.missing}
    )
    if table.matrix is not None and table.missing:
        stored = Cells(pd.Series(table.matrix.data)).without(table.missing)
        table.matrix.data = stored.raw.to_numpy(copy=True)
    return table


def _open(source: Source, options: ReadOptions, expected: Expected, whole: bool) -> RawTable:
    if os.fspath(source).startswith(_OPENML):
        return typed.fetch_openml(source_name(source))
    path = _existing_file(source)
    suffix = _suffix(path)
    if suffix in _OTHER_FORMATS:
        raise ValueError(f"{suffix} files are not read. Save the table as CSV or .xlsx")
    if suffix in _PARQUET:
        return typed.read_parquet(path)
    if suffix in _WORKBOOKS:
        return open_workbook(path, options.get("sheet"), expected)
    size = text.measure(path)
    encoding = options.get("encoding") or text.find_encoding(path, expected.notation.encoding)
    pieces = functools.partial(text.read_pieces, path, encoding or "utf-8")
    start = next(pieces(), "")
    is_arff = suffix == ".arff" or _ARFF_START.match(start)
    is_libsvm = suffix in _LIBSVM or libsvm.is_libsvm(start)
    if whole or is_arff or is_libsvm:
        limits.check_size(size)
    if is_arff:
        table = read_arff(text.lines_of(pieces()), options.get("first_year"), suffix != ".arff")
    elif is_libsvm:
        table = libsvm.read_libsvm("".join(pieces()), expected)
    elif suffix in _C45 and _has_c45_comments(start):
        uncommented = functools.partial(_C45_COMMENT.sub, "")
        table = open_delimited(lambda: map(uncommented, pieces()), expected, options.get("decimal"))
        table.notes.append("skipped the comments after '|'")
    else:
        table = open_delimited(pieces, expected, options.get("decimal"))
    if encoding and not encoding.lower().startswith("utf"):
        table.encoding = encoding
        if not options.get("encoding"):
            words = (word for word in re.split(r'[\t\n,;|"]', start) if not word.isascii())
            shown = "".join(f", as in {word[:30]!r}" for word in islice(words, 1))
            table.notes.append(f"read as {encoding}{shown} ({option('encoding')} names another)")
    return table


def _has_c45_comments(start: str) -> bool:
    if "|" not in start or "," not in _C45_COMMENT.sub("", start):
        return False
    dialect = find_dialect(text.lines_of(iter([start])))
    return dialect.separator != "|" or dialect.width == 2
