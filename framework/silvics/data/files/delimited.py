"""CSV and its relatives. Rows are checked here, and their cells parsed by pandas."""

import csv
import functools
import io
import re
import warnings
from array import array
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, islice

import attrs
import numpy as np
import pandas as pd

from silvics.data.files import cells, limits
from silvics.data.files.layout import Expected, Layout, Row, find_layout, head_size
from silvics.data.files.notation import Notation, decimal_mark
from silvics.data.files.table import Table

_SEPARATORS = "\t;|,"  # in a tie the comma loses, since it may be a decimal mark
_COMMENT = ("#", "%", "```")
_SAMPLE_CHARACTERS = 1 << 20

Record = tuple[int, str]
"""A row's line number and its text, which may run over several lines."""


@attrs.frozen
class _Dialect:
    separator: str
    padded: bool

    def split(self, text: str) -> list[str]:
        if '"' not in text and self.separator != " ":
            return text.rstrip("\n").split(self.separator)
        return next(self._reader([text]), [])

    def _reader(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        return csv.reader(
            lines, delimiter=self.separator, skipinitialspace=self.padded, strict=strict
        )

    def records(self, lines: Iterator[str]) -> Iterator[tuple[int, str, int]]:
        """Each row's line number, text and number of cells."""
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        separator, numbered = self.separator, enumerate(lines, 1)
        for number, line in numbered:
            if '"' not in line:
                width = line.count(separator) + 1 if separator != " " else len(line.split())
                yield number, line, width
                continue
            taken = [line]
            try:
                width = len(next(self._reader(chain([line], _taking(numbered, taken)))))
                if len(taken) > 1:  # or a stray quote would swallow the rows below it
                    next(self._reader(taken, strict=True))
            except csv.Error as error:
                raise ValueError(f"line {number} opens a quote that is not closed") from error
            yield number, "".join(taken), width

    def rows(self, lines: Iterator[str]) -> Iterator[Row]:
        """The rows that are not empty."""
        for number, text, width in self.records(lines):
            limits.check_shape(1, width)
            row = self.row(number, text)
            if any(row.cells) and not text.startswith("```"):
                yield row

    def row(self, number: int, text: str) -> Row:
        return Row(number, [cells.tidy(cell) for cell in self.split(text)])


def _taking(numbered: Iterator[tuple[int, str]], taken: list[str]) -> Iterator[str]:
    for _, line in numbered:
        taken.append(line)
        yield line


def _find_dialect(lines: Iterator[str]) -> tuple[_Dialect, int]:
    """The dialect that gives most lines the same number of cells, and that number."""
    sample, size = [], 0
    for line in islice(filter(str.strip, lines), 100):
        sample.append(line)
        if (size := size + len(line)) > _SAMPLE_CHARACTERS:
            break
    if sum(line.count("\0") for line in sample) > max(size // 4, 1):
        raise ValueError("it is not a text file, or it is in UTF-16 and needs --encoding utf-16-le")
    text = re.sub(r'"[^"]*"', "x", "".join(sample))
    bare = [line for line in text.split("\n") if line.strip() and not line.startswith("# ")]

    def agreement(separator: str) -> tuple[int, int]:
        widths = Counter(len(line.split(separator.strip(" ") or None)) for line in bare)
        return max(((n, width) for width, n in widths.items() if width > 1), default=(0, 1))

    best = max(_SEPARATORS, key=lambda separator: agreement(separator)[0])
    (count, width), (spaced, spaced_width) = agreement(best), agreement(" ")
    is_aligned = best == "\t" and spaced > count and spaced_width == width
    if is_aligned or 2 * count < len(bare) < 2 * spaced:
        return _Dialect(" ", padded=True), spaced_width
    padded = 2 * text.count(best + " ") > text.count(best) or f'{best} "' in "".join(sample)
    return _Dialect(best, padded), width


def open_delimited(
    lines: Callable[[], Iterator[str]], expected: Expected, notation: Notation
) -> Table:
    """The table in a text, whose `lines` can be read more than once."""
    dialect, width = _find_dialect(lines())
    layout = find_layout(list(islice(dialect.rows(lines()), head_size(width))), expected, "line")
    columns = [set(column) for column in zip(*(row.cells for row in _full_rows(layout)))]
    notation.decimal = notation.decimal or decimal_mark(set().union(*columns))
    if dialect.separator == ",":
        notation.decimal = notation.decimal or "."
    notation.point_is_decimal = dialect.separator != ";"
    unclear = notation.decimal is None and not notation.point_is_decimal
    mark = notation.decimal or "."
    words = {
        position
        for position, column in enumerate(columns[: len(layout.header)])
        if not all(cells.is_plain_number(cell, mark) for cell in column - cells.GAPS)
        or (unclear and any("." in cell for cell in column))
    }

    def read(as_written: Collection[int], rows: int | None) -> Iterator[pd.DataFrame]:
        width = len(layout.header)
        records = _data_records(dialect, lines(), layout)
        while True:
            numbers, block = _gather(islice(records, rows or limits.MAX_CELLS // width + 1))
            if not numbers:
                return
            limits.check_shape(len(numbers), width)
            frame = _parse(block, dialect, mark, width, words | set(as_written))
            yield frame.set_axis(pd.Index(np.asarray(numbers), name="line"))

    return Table(layout.header, read, any(layout.header), notation, layout.notes)


def _full_rows(layout: Layout) -> list[Row]:
    return [row for row in layout.data if len(row.cells) >= len(layout.header)]


def _data_records(dialect: _Dialect, lines: Iterator[str], layout: Layout) -> Iterator[Record]:
    """The rows of data, each checked for its number of cells, which pandas would pad."""
    if not layout.data:
        return
    first, width = layout.data[0].number, len(layout.header)
    # Only a row that starts like one of these can be empty, or the header once more.
    suspects = (dialect.separator, " ", "\t", "\n", '""', "```")
    suspects += tuple(quote + name for name in layout.header[:1] if name for quote in ("", '"'))
    held = None
    for number, text, found in dialect.records(lines):
        if number < first:
            continue
        is_plain = found == width and not text.startswith(suspects)
        if not (is_plain or _is_data(number, text, dialect, layout.header)):
            continue
        if held:
            yield held
        held = number, text
    if held and layout.is_total(dialect.row(*held)):
        layout.notes.append(f"line {held[0]} (totals) is not data")
    elif held:
        yield held


def _is_data(number: int, text: str, dialect: _Dialect, header: list[str]) -> bool:
    row, width = list(map(str.strip, dialect.split(text))), len(header)
    if not any(row):
        return width == 1 and '"' in text  # how one missing value is written on its own
    if row[:width] == header or text.startswith("```"):
        return False
    if len(row) >= width and not any(row[width:]):
        return True
    if text.startswith(_COMMENT):
        return False
    raise ValueError(
        f"line {number} has {len(row)} cells, but the table has {width} columns: "
        f"{text.strip()[:60]!r}. Give it one cell for each column, with ? for a missing value "
        "and double quotes around a value that holds the separator"
    )


def _gather(records: Iterator[Record]) -> tuple["array[int]", io.BytesIO]:
    numbers, block = array("q"), io.BytesIO()
    for number, text in records:
        numbers.append(number)
        block.write(text.replace("\0", "").encode())
    return numbers, block


def _parse(
    block: io.BytesIO, dialect: _Dialect, mark: str, width: int, words: set[int]
) -> pd.DataFrame:
    """The columns of plain numbers as numbers, and all others exactly as written."""
    read = functools.partial(
        pd.read_csv,
        sep=dialect.separator,
        skipinitialspace=dialect.padded,
        decimal=mark,
        header=None,
        names=range(width),
        index_col=False,
        keep_default_na=False,
        skip_blank_lines=False,
    )
    gaps = {position: cells.GAPS for position in range(width) if position not in words}
    block.seek(0)
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = read(block, usecols=range(width), dtype=dict.fromkeys(words, object), na_values=gaps)
    kinds = [dtype.kind for dtype in frame.dtypes]
    if late := [position for position in gaps if kinds[position] not in "iuf"]:
        block.seek(0)
        frame[late] = read(block, usecols=late, dtype=object)
    return frame
