"""CSV and its relatives: which of the lines are rows of the table."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator
from itertools import chain, islice, pairwise

import attrs
import numpy as np
import pandas as pd

from silvics.data.numerals import parse_number, shown_mark
from silvics.files import limits
from silvics.files.cells import cell_text
from silvics.files.dialect import Dialect, OpenQuoteError, find_dialect
from silvics.files.head import Expected, Row
from silvics.files.layout import Layout, find_layout, head_size, is_total
from silvics.files.parser import Parser, blocks_of
from silvics.files.raw import Declared, RawTable, name_key
from silvics.files.text import lines_of

_Pieces = Callable[[], Iterator[str]]
CHUNK_PIECES = 64
"""How many pieces of text, of some 65,000 characters each, are parsed at a time."""
_FENCE = "```"
_ROW_NAMES = "row names"
_COMMENT = re.compile(r"[#%|](?!\d)")


def open_delimited(pieces: _Pieces, expected: Expected, decimal: str | None) -> RawTable:
    """The table in a text whose `pieces` can be read more than once."""
    is_one_column = _is_lone_feature(next(filter(str.strip, lines_of(pieces())), ""), expected)
    dialect = Dialect("\t", False, 1) if is_one_column else find_dialect(lines_of(pieces()))
    limits.check_shape(1, dialect.width)
    layout = _find_layout(pieces, dialect, expected)
    parser = Parser.for_rows([row.cells for row in layout.data], len(layout.header), decimal)
    reader = _Reader(pieces, dialect, layout, parser)
    return layout.table(reader.read, separator=dialect.separator, decimal=parser.decimal)


def _is_lone_feature(line: str, expected: Expected) -> bool:
    """Whether a first line is the name or a value of a model's only feature, commas and all."""
    has_commas = any(form.style == "," for form in expected.notation.formats.values())
    is_value = has_commas and parse_number(line.strip()) is not None
    return len(expected.names) == 1 and (is_value or name_key(line.strip('"\n')) in expected.names)


def _find_layout(pieces: _Pieces, dialect: Dialect, expected: Expected) -> Layout:
    records = dialect.records(lines_of(pieces()))
    rows = (Row(span.start, list(map(cell_text, cells)), span.stop) for span, cells in records)
    filled = (row for row in rows if any(row.cells) and not row.cells[0].startswith(_FENCE))
    head = list(islice(filled, head_size(dialect.width)))
    if has_row_names := _has_row_names(head, dialect, next(pieces(), "")):
        head[0].cells.insert(0, _ROW_NAMES)
    layout = find_layout(head, expected, "line")
    if has_row_names:
        layout = attrs.evolve(layout, declared=Declared(ignored=[_ROW_NAMES]))
        layout.notes.append("took the first cell of each row for its name, as the header is short")
    return layout


def _has_row_names(head: list[Row], dialect: Dialect, text: str) -> bool:
    """Whether the first row is a header one cell short, as R's write.table leaves it."""
    if len(head) < 2 or {len(row.cells) - 1 for row in head[1:]} != {len(head[0].cells)}:
        return False
    names = {row.cells[0] for row in head[1:]}
    is_quoted = f'\n"{head[1].cells[0]}"' in text
    return (
        (is_quoted or (dialect.separator != "," and len(head) > 4))
        and len(head[0].cells) > 1
        and len(names) == len(head) - 1
        and any(row.cells[-1] for row in head[1:])
        and not any(map(parse_number, head[0].cells))
        and not shown_mark(names)
    )


@attrs.frozen
class _Reader:
    pieces: _Pieces
    dialect: Dialect
    layout: Layout
    parser: Parser

    @property
    def width(self) -> int:
        return len(self.layout.header)

    def read(self, as_text: Collection[int], whole: bool) -> Iterator[pd.DataFrame]:
        """The rows of data, indexed by the line on which each starts."""
        parser = self.parser.keeping(as_text)
        number, rest = self.layout.start, ""
        for text, is_last in self._blocks(whole):
            text, rest = rest + text, ""
            if is_last:
                text = self._without_end(text, number)
            data = text.encode()
            lines = _count(data, "\n")
            limits.check_shape(lines, self.width)
            if (frame := self._regular(data, range(number, number + lines), parser)) is None:
                frame, rest = self._irregular(text, number, parser, is_last)
            number += lines - rest.count("\n")
            yield self.layout.trim(frame, is_last)

    def _blocks(self, whole: bool) -> Iterator[tuple[str, bool]]:
        """The text below the header. The last block is never so short as to split the totals."""
        pieces, above = self.pieces(), self.layout.start - 1
        block: list[str] = []
        for piece, following in pairwise(chain(pieces, [""])):
            if above:
                parts = piece.split("\n", above)
                piece, above = parts[-1], above - len(parts) + 1
            if not whole and following and len(block) >= CHUNK_PIECES:
                yield "".join(block), False
                block.clear()
            block.append(piece)
        text = "".join(block)
        block.clear()
        yield text, True

    def _without_end(self, text: str, number: int) -> str:
        """The text less its last lines of bare separators, unless they may be rows to predict."""
        separator = self.dialect.separator
        are_rows = self.layout.expected.every_row and self.width == len(self.layout.expected.names)
        filler, end = " \n" if are_rows else separator + " \n", len(text)
        while end and text[end - 1] in filler:
            end -= 1
        end = text.find("\n", end) + 1 if end else 0
        if self.layout.expected.every_row and separator in text[end:].replace(" ", ""):
            first = number + text.count("\n", 0, end)
            self.layout.notes.append(f"skipped the empty rows from line {first} on")
        return text[:end]

    def _regular(self, data: bytes, numbers: range, parser: Parser) -> pd.DataFrame | None:
        """The rows, if each line is one and is whole. pandas pads a short one with empty cells."""
        last, separator = self.width - 1, self.dialect.separator
        if not last or b"\0" in data:
            return None
        try:
            frame = parser.parse(data, self.dialect)
        except (pd.errors.ParserError, pd.errors.ParserWarning, pd.errors.EmptyDataError):
            return None
        if len(frame) != len(numbers):
            return None
        is_countable = b'"' not in data and separator != " "
        is_whole = is_countable and _count(data, separator) == last * len(frame)
        is_whole = is_whole or not (frame[last].hasnans or frame[last].eq("").any())
        frame.index = pd.RangeIndex(numbers.start, numbers.stop, name="line")
        return frame if is_whole else None

    def _irregular(
        self, text: str, number: int, parser: Parser, is_last: bool
    ) -> tuple[pd.DataFrame, str]:
        """The rows, checked one by one; and the text of a last row that the next block ends."""
        numbers, buffer, rest, above = [], io.StringIO(), "", [""]
        writer = csv.writer(buffer, delimiter="\t", lineterminator="\n")
        try:
            for span, cells in self.dialect.records(io.StringIO(text.replace("\0", "")), number):
                if self._is_data(span.start, cells, above):
                    numbers.append(span.start)
                    writer.writerow(above := cells[: self.width] or [""])
        except OpenQuoteError as error:
            rest = text.split("\n", error.line - number)[-1]
            if is_last or len(rest) > limits.MAX_LINE:
                raise
        if not numbers:
            return pd.DataFrame(), rest
        frame = parser.parse(buffer.getvalue().encode(), attrs.evolve(self.dialect, separator="\t"))
        frame.index = pd.Index(numbers, name="line")
        return frame, rest

    def _is_data(self, number: int, cells: list[str], above: list[str]) -> bool:
        every_row, width = self.layout.expected.every_row, self.width
        if len(cells) >= width and not any(map(str.strip, cells[width:])):
            return width > 1 or (not cells[0].startswith(_FENCE) and (every_row or any(cells)))
        row = Row(number, list(map(cell_text, cells)), number + 1)
        if not row.filled:
            if every_row:
                self.layout.note_skipped(row)
            return False
        is_footnote = len(row.filled) == 1 and is_total(above) and not every_row
        was_skipped = row.filled[0] in self.layout.expected.notation.skipped
        if is_footnote or was_skipped or _COMMENT.match(cells[0]):
            self.layout.note_skipped(row, remember=is_footnote)
        elif not cells[0].startswith(_FENCE) and row.filled != self.layout.header:
            shown = self.dialect.separator.join(cells)[:60]
            raise ValueError(
                f"line {number} has {len(cells)} cells, but the table has {width} columns: "
                f"{shown!r}. Give it one cell for each column, with ? for a missing value and "
                "double quotes around a value that holds the separator"
            )
        return False


def _count(data: bytes, character: str) -> int:
    """As `data.count`, but five times as fast."""
    return sum(int(np.count_nonzero(block == ord(character))) for _, block in blocks_of(data))
