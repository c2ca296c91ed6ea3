"""The text of cells, and a column as its distinct cells, so that each is parsed only once."""

import math
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from silvics.arrays import Array, Bools, Ints
from silvics.data.numerals import CODE, GAPS, Number, parse_number, plain_number

_TYPED = {"i": "number", "u": "number", "f": "number", "M": "date"}
_SAMPLE = 200


def cell_text(cell: object) -> str:
    """The cell as text, without what cannot be seen: outer spaces and how accents are stored."""
    if type(cell) is str and cell.isascii() and "\0" not in cell:
        return cell.strip()
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    return unicodedata.normalize("NFC", str(cell)).strip("\0\ufeff\u200b").strip()


def word_key(word: str) -> str:
    """What is left of a word without its case, its spacing and a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", word).casefold().split()).removesuffix(".")


class Cells:
    """A `raw` column, indexed by line or row number. Arrays here have an entry for each value."""

    def __init__(self, raw: pd.Series) -> None:
        self.raw, self.name = raw, raw.name
        #: "number" or "date" if the column needs no parsing.
        self.typed = _TYPED.get(raw.dtype.kind)

    @cached_property
    def _factorised(self) -> tuple[Ints, pd.Index]:
        codes, values = pd.factorize(self.raw)
        if codes.min() < 0:
            return np.where(codes < 0, len(values), codes), pd.Index([*values, ""], dtype=object)
        return codes, values

    @property
    def codes(self) -> Ints:
        """The position of each row's value."""
        return self._factorised[0]

    @property
    def distinct(self) -> pd.Index:
        """The values. A missing one is empty text."""
        return self._factorised[1]

    @cached_property
    def values(self) -> list[Any]:
        return list(self.distinct.tolist())

    @cached_property
    def sample(self) -> list[str]:
        """Some of the texts, from all parts of the column."""
        return list(map(cell_text, self.distinct[:: 1 + len(self.distinct) // _SAMPLE].tolist()))

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes)

    @cached_property
    def texts(self) -> list[str]:
        return list(map(cell_text, self.values))

    @cached_property
    def filled(self) -> Bools:
        """Which values would not be missing among numbers."""
        return np.array([text not in GAPS for text in self.texts])

    @cached_property
    def numbers(self) -> list[Number | None]:
        return [
            parse_number(text) if isinstance(value, str | bool) else Number(value, value)
            for value, text in zip(self.values, self.texts)
        ]

    @cached_property
    def unit(self) -> str:
        """The unit of most of the numbers."""
        units = Counter(number.unit for number in self.numbers if number)
        return units.most_common(1)[0][0] if units else ""

    def without(self, markers: Collection[str], decimal: str | None = None) -> "Cells":
        """The column with each of the `markers` missing.

        The marker -200 also covers -200.0 and -200 kg. A code such as 00000 covers only itself.
        """
        numbers = {plain_number(each) for each in markers if not CODE.fullmatch(each)} - {None}
        if self.typed == "number":
            dtype = np.float32 if self.raw.dtype == np.float32 else float  # -99.9 differs in each
            return Cells(self.raw.mask(self.raw.isin(np.array(list(numbers), dtype))))
        marked = np.array([text in markers for text in self.texts])
        for at, number in enumerate(self.numbers if numbers else ()):
            if number and number.unit in ("", self.unit):
                marked[at] |= number.under(number.mark or decimal) in numbers
        return Cells(self.raw.mask(self.by_row(marked))) if marked.any() else self

    def locate(self, which: Bools | Sequence[bool]) -> str:
        """The words that tell a user where the first of some values stands, given their mask."""
        row, index = np.argmax(self.by_row(np.asarray(which))), self.raw.index
        text = self.texts[self.codes[row]][:60]
        return f"{index.name} {index[row]} has {text!r} in column {self.name!r}"

    def by_row(self, converted: Array) -> Array:
        """From an entry for each distinct value to an entry for each row."""
        return converted.take(self.codes)

    def categorise(self, levels: Sequence[Any]) -> pd.Categorical:
        """The category that has `levels` in place of the values. None is missing."""
        present = set(levels) - {None}
        categories = sorted(present, key=lambda level: (isinstance(level, str), level))
        position = {level: at for at, level in enumerate(categories)}
        code = np.min_scalar_type(-1 - len(categories))
        codes = np.array([position.get(level, -1) for level in levels], code)
        return pd.Categorical.from_codes(self.by_row(codes), categories, validate=False)


def without_category(values: Array | pd.Categorical, name: str | None) -> pd.Series:
    """The values in their own type, unless they are a category whose order would be lost."""
    if isinstance(values, pd.Categorical) and values.ordered:
        values = values.remove_unused_categories()
    elif isinstance(values, pd.Categorical):
        values = (
            values.astype(object) if values.isna().any() else values.categories.take(values.codes)
        )
    return pd.Series(values, name=name)
