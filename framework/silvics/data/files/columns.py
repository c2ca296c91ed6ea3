"""Deciding what a column holds: numbers, dates, levels or labels."""

from collections import Counter

import attrs
import numpy as np
import pandas as pd

from silvics.data.files import cells
from silvics.data.files.notation import Notation, distinct, first_cell, spread
from silvics.data.files.spelling import unify
from silvics.data.files.table import listing

_FEW = 10
"""No more distinct numbers than this may be codes, as in 2, 3, 4, 5more."""


def is_declared_nominal(column: pd.Series) -> bool:
    """Whether the file's format says that the column is nominal."""
    return isinstance(column.dtype, pd.CategoricalDtype)


def _whole_if_possible(numbers: pd.Series) -> pd.Series:
    is_whole = (numbers.abs() < 2**53).all() and (numbers % 1 == 0).all()
    return numbers.astype("int64") if is_whole else numbers


@attrs.frozen
class Interpreter:
    """Gives the columns of one file their types, and adds what it changed to `notes`."""

    notation: Notation
    notes: list[str]

    def feature(self, column: pd.Series) -> pd.Series:
        """The column as numbers, dates or a category, whichever it holds."""
        if column.dtype.kind in "iufM" or is_declared_nominal(column):
            return column
        codes, values = distinct(column)
        texts = values.map(cells.tidy)
        filled = ~texts.isin(cells.GAPS)
        if not filled.any() and texts.isin(cells.BLANKS).all():
            return pd.Series(np.nan, column.index, name=column.name)
        counts = np.bincount(codes)
        sample = texts[filled].iloc[:: max(1, len(texts) // 200)]
        for looks_right, convert, what in (
            (cells.is_date, self.notation.dates, "dates"),
            (cells.is_number, self.notation.numbers, "numbers"),
        ):
            if any(map(looks_right, sample)):
                converted = convert(values)
                if _explains(converted, texts, counts, what):
                    return spread(converted, codes, column)
        truths = texts[filled].str.lower().map(cells.TRUTHS)
        if filled.any() and truths.notna().all():
            return spread(truths.reindex(texts.index).astype("category"), codes, column)
        return self.levels(column)

    def numeric(self, column: pd.Series) -> pd.Series:
        """The column as numbers, in which any other cell is missing."""
        if column.dtype.kind in "iufM":
            return column
        codes, values = distinct(column)
        numbers = self.notation.numbers(values)
        if len(words := values[numbers.isna() & ~values.map(cells.tidy).isin(cells.GAPS)]):
            self.notes.append(f"{listing(words, 3)} in {column.name!r} read as missing")
        return spread(numbers, codes, column)

    def nominal(self, column: pd.Series) -> pd.Series:
        """The column as a category of its cells as they are written."""
        if is_declared_nominal(column):
            return column
        codes, values = distinct(column)
        texts = values.map(cells.tidy)
        return spread(texts.mask(texts.isin(cells.BLANKS)).astype("category"), codes, column)

    def labels(self, column: pd.Series) -> pd.Series:
        """The column as a category of whole numbers, truth values or words."""
        if is_declared_nominal(column):
            return column
        codes, values = distinct(column)
        texts = values.map(cells.tidy)
        filled = texts[~texts.isin(cells.GAPS)]
        if len(filled) and filled.str.lower().isin(cells.TRUTHS).all():
            return self.feature(column)
        if filled.map(cells.is_number).any():
            numbers = attrs.evolve(self.notation, point_is_decimal=True).numbers(values)
            if _explains(numbers, texts, np.bincount(codes), "numbers"):
                _refuse_fractions(numbers.dropna(), column)
                whole = _whole_if_possible(numbers.dropna())
                # 01 and 2D are names, and would not come back as they were written.
                if whole.dtype.kind == "i" and filled.str.fullmatch(r"[+-]?(0|[1-9]\d*)([.,]0*)?").all():
                    return spread(whole.astype("category").reindex(values.index), codes, column)
                return self.nominal(column.where(spread(numbers, codes, column).notna()))
        return self.levels(column, are_labels=True)

    def levels(self, column: pd.Series, *, are_labels: bool = False) -> pd.Series:
        """The column as a category of words, each in its usual spelling."""
        codes, values = distinct(column)
        texts = values.map(cells.tidy)
        counts: Counter[str] = Counter()
        for text, count in zip(texts, np.bincount(codes).tolist()):
            if text not in cells.BLANKS:
                counts[text] += count
        usual, apart = unify(counts)
        name = column.name
        if usual:
            pairs = ", ".join(f"{odd!r} as {usual[odd]!r}" for odd in list(usual)[:3])
            self.notes.append(f"in {name!r}, read {pairs} (--nominal keeps them apart)")
        if are_labels and (spaced := values[texts.duplicated(keep=False) & (values != texts)]).any():
            self.notes.append(f"in {name!r}, read {listing(spaced, 3)} as its plain spelling")
        for spellings in apart if are_labels else ():
            if 4 * counts[spellings[-1]] < counts[spellings[0]]:
                raise ValueError(
                    f"{first_cell(texts[texts == spellings[-1]])}, which differs from the class "
                    f"{spellings[0]!r} only by case. Write them alike, or keep them as two "
                    f"classes with --nominal {name!r}"
                )
        if apart:
            self.notes.append(f"in {name!r}, {listing(apart[0])} differ by case and stay apart")
        levels = texts.map(lambda text: usual.get(text, text)).mask(texts.isin(cells.BLANKS))
        return spread(levels.astype("category"), codes, column)


def _explains(converted: pd.Series, texts: pd.Series, counts: np.ndarray, what: str) -> bool:
    """Whether every filled cell was converted. If nearly all were, the rest are refused."""
    good = converted.notna().to_numpy()
    stray = ~good & ~texts.isin(cells.GAPS).to_numpy()
    if not stray.any():
        return bool(good.any())
    good_rows, stray_rows = counts[good].sum(), counts[stray].sum()
    is_measured = good.sum() > max(_FEW, stray.sum()) or (converted[good].dtype.kind == "f" and (converted[good] % 1 != 0).sum() > stray.sum())
    is_rare = 20 * stray_rows < good_rows or (stray_rows == 1 and good_rows > 2)
    if not (is_measured or is_rare):
        return False
    name = texts.name
    as_missing = f"--numeric {name!r} to read it as missing, or " if what == "numbers" else ""
    raise ValueError(
        f"{first_cell(texts[stray])}, which otherwise holds {what}. Correct it, or pass "
        f"{as_missing}--nominal {name!r} to read the column as categories"
    )


def _refuse_fractions(numbers: pd.Series, column: pd.Series) -> None:
    if (numbers % 1 != 0).any() and len(numbers) > min(_FEW, len(column) // 2):
        raise continuous_target(column, len(numbers))


def continuous_target(column: pd.Series, values: int) -> ValueError:
    """The refusal of a target that has too many `values` to hold classes."""
    return ValueError(
        f"the target {column.name!r} looks continuous or like an identifier, with {values:,} "
        f"different values in {len(column):,} rows. Name the column of classes with --target, "
        f"or pass --nominal {column.name!r} if these are classes"
    )
