"""pandas splits rows, and parses the columns that are surely plain numbers."""

import io
import re
import warnings
from collections.abc import Collection, Iterator
from itertools import chain
from typing import Any

import attrs
import numpy as np
import pandas as pd

from silvics.arrays import Array
from silvics.data.numerals import CODE, GAPS, are_codes, shown_mark
from silvics.files.dialect import Dialect

_WORD = re.compile(r"(?i)^(?!true$|false$|-?inf)\W*[a-z]")
_LEADING_ZERO = re.compile(rb'0\d+(?=[\s",;|])')
_LONG_CODE = 1e15
_BYTES_AT_ONCE = 1 << 18  # so that they stay in the cache
_THREE_PLACES = re.compile(rb"\.\d{3}(?!\d)")
# Before 3.1, pandas' own converter may be off by a bit.
_OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_EXACT = {"float_precision": "round_trip"} if _OLD_PANDAS else {}


@attrs.frozen
class Parser:
    """What to ask of pandas, going by the first rows of a file."""

    width: int
    decimal: str | None
    #: For the columns to keep as written. None leaves it to pandas to find text, which is quickest.
    dtypes: dict[int, Any]
    #: The spellings of a missing number that are expected. Any other makes a column text.
    gaps: list[str]

    @classmethod
    def for_rows(cls, rows: list[list[str]], width: int, decimal: str | None) -> "Parser":
        full = [row[:width] for row in rows if len(row) >= width]
        samples = [set(column) - GAPS for column in zip(*full)]
        if not decimal and len(marks := set(map(shown_mark, samples)) - {None}) == 1:
            decimal = marks.pop()
        plain = re.compile(rf"[+-]?[0-9{decimal or '.'}]+(?:[eE][+-]?[0-9]+)?")
        dtypes = {
            at: None if not _OLD_PANDAS and any(map(_WORD.search, sample)) else object
            for at, sample in enumerate(samples)
            if not all(map(plain.fullmatch, sample)) or any(map(CODE.fullmatch, sample))
        }
        return cls(width, decimal, dtypes, [*GAPS.intersection(chain(["", "?", "NA"], *full))])

    def keeping(self, as_text: Collection[int]) -> "Parser":
        """The parser that also keeps these columns as written."""
        return attrs.evolve(self, dtypes=dict.fromkeys(as_text, object) | self.dtypes)

    def parse(self, data: bytes, dialect: Dialect) -> pd.DataFrame:
        """The columns that are surely plain numbers as numbers, and all others as written."""
        numeric = [at for at in range(self.width) if at not in self.dtypes]
        stated = {at: dtype for at, dtype in self.dtypes.items() if dtype is not None}
        frame = self._read(data, dialect, dtype=stated, na_values=dict.fromkeys(numeric, self.gaps))
        found = frame.dtypes.tolist()
        again = [at for at in numeric if found[at].kind not in "iuf"]
        inferred = self.dtypes.keys() - stated
        again += [at for at in inferred if not isinstance(found[at], pd.StringDtype)]
        if not self.decimal and _THREE_PLACES.search(data):  # points that may group thousands
            again += [at for at in numeric if found[at].kind == "f"]
        suspects = _with_codes(frame, sorted(set(numeric) - set(again)), data, dialect.separator)
        if not again and not suspects:
            return frame
        texts = self._read(data, dialect, usecols=sorted(again + suspects), dtype=object)
        again += [at for at in suspects if are_codes(list(map(str.strip, texts[at].unique())))]
        return pd.concat([frame.drop(columns=again), texts[again]], axis=1).sort_index(axis=1)

    def _read(self, data: bytes, dialect: Dialect, **settings: Any) -> pd.DataFrame:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            warnings.simplefilter("error", pd.errors.ParserWarning)  # of too long a first row
            return pd.read_csv(
                io.BytesIO(data),
                sep=r"\s+" if dialect.separator == " " else dialect.separator,
                skipinitialspace=dialect.padded,
                decimal=self.decimal or ".",
                names=range(self.width),
                index_col=False,
                keep_default_na=False,
                skip_blank_lines=False,
                **_EXACT,
                **settings,
            )


def blocks_of(data: bytes, overlap: int = 0) -> Iterator[tuple[int, Array]]:
    """The bytes as arrays, each with its offset. NumPy scans them far faster than Python does."""
    every = np.frombuffer(data, np.uint8)
    for start in range(0, len(every), _BYTES_AT_ONCE):
        yield start, every[start : start + _BYTES_AT_ONCE + overlap]


def _with_codes(frame: pd.DataFrame, parsed: list[int], data: bytes, separator: str) -> list[int]:
    """Those of the `parsed` columns in which pandas may have made a number of a code."""
    values = set()
    for start, block in blocks_of(data, overlap=2) if parsed else ():
        before, first, second = block[:-2], block[1:-1], block[2:]
        starts_cell = (before == ord(separator)) | (before <= ord('"'))  # or a space or a newline
        padded = starts_cell & (first == ord("0")) & (second >= ord("0")) & (second <= ord("9"))
        for at in (start + 1 + np.flatnonzero(padded)).tolist():
            if code := _LEADING_ZERO.match(data, at):
                values.add(float(code[0]))
    has_codes = frame[parsed].max() >= _LONG_CODE
    if values:
        has_codes |= frame[parsed].isin(values).any()
    return list(has_codes.index[has_codes])
