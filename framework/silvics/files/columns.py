"""Deciding what a column of a training file holds: numbers, dates, levels or labels."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from silvics.arrays import Bools
from silvics.data.numerals import BLANKS, GAPS, are_codes, parse_number
from silvics.files import dates
from silvics.files.cells import Cells, word_key
from silvics.files.formats import DATE, NOMINAL, NUMBER, Format
from silvics.files.levels import unify
from silvics.files.options import either, listing, option

_FEW = 10
"""So few different numbers may be codes, as in 2, 3, 4, 5more."""
_MANY_CLASSES, _MOST_SINGLE_ROW_CLASSES = 20, 0.4
_BOOLEANS = {"true": True, "false": False}
_MINUTES = re.compile(r"(2[4-9]|[3-5]\d):\d\d")
_DECIMAL = re.compile(r"-?\d+(\.\d+)?")
_WHOLE = re.compile(r"[+-]?(0|[1-9][0-9]{0,14})([.,][0-9]+)?([eE][+-]?0[0-9])?")
"""A label that is nothing but its number, unlike 01 or 2D."""


def find_format(cells: Cells, *, day_first: bool | None = None) -> Format:
    """The kind and the unit of a column. Its marks are settled along with the other columns'."""
    if cells.typed:
        return DATE if cells.typed == "date" else NUMBER
    sample = cells.sample
    if BLANKS.issuperset(sample) and BLANKS.issuperset(cells.texts):
        return NUMBER
    if any(map(dates.is_date, sample)) and _is_of_kind(
        cells, dates.are_dates(cells.texts), "dates"
    ):
        if dates.are_mostly_impossible(sample):
            raise _no_dates(cells)
        if day_first is None and any(versions := list(map(_is_version, cells.texts))):
            raise ValueError(
                f"{cells.locate(versions)}, which may be a date or a version. Pass "
                f"{option('nominal', cells.name)}, or for dates {either('day_first')}"
            )
        return DATE
    if any(map(_is_time, sample)) and _is_of_kind(cells, list(map(_is_time, cells.texts)), "times"):
        starts_late = [bool(_MINUTES.fullmatch(text)) for text in cells.texts]
        if any(starts_late) and any(text.count(":") == 2 for text in cells.texts):
            raise ValueError(
                f"{cells.locate(starts_late)}, which may start with hours or with minutes. "
                f"Write every time as h:mm:ss, or pass {option('drop', cells.name)}"
            )
        return Format("time")
    if any(map(parse_number, sample)) and not are_codes(cells.texts) and _holds_numbers(cells):
        return Format(unit=cells.unit)
    return NOMINAL


def numeric_format(cells: Cells, lenient: bool) -> Format:
    """The format of a column that has to be numeric: that of most of its values."""
    tests = {"number": parse_number, "date": dates.is_date, "time": _is_time}
    kind = cells.typed or max(
        tests, key=lambda kind: sum(map(bool, map(tests[kind], cells.sample)))
    )
    if kind == "date" and not cells.typed and dates.are_mostly_impossible(cells.sample):
        kind = "time"
    unit = cells.unit if kind == "number" and not cells.typed else ""
    return Format(kind, unit=unit, lenient=lenient)


def holds_digit_codes(cells: Cells) -> bool:
    """Whether a column would be numbers, but for a leading zero or too many digits."""
    are_numbers = all(text in GAPS or parse_number(text) for text in cells.sample)
    return are_numbers and are_codes(cells.texts)


def is_quantity(text: str) -> bool:
    """Whether `text` is a number, a date or a time, in any notation."""
    is_number = _DECIMAL.fullmatch(text) or parse_number(text)
    return bool(is_number or dates.is_date(text) or _is_time(text))


def _is_version(text: str) -> bool:
    return len(text) < len("dd.mm.yy") and bool(dates.VERSION.fullmatch(text))


def _is_time(text: str) -> bool:
    return ":" in text and not np.isnan(dates.parse_time(text))


def _holds_numbers(cells: Cells) -> bool:
    fits = [bool(number and number.unit == cells.unit) for number in cells.numbers]
    return _is_of_kind(cells, fits, "numbers", _count_fractions(cells))


def _count_fractions(cells: Cells) -> int:
    values = np.array([each.under(each.mark) for each in cells.numbers if each], dtype=float)
    return int(np.sum(np.floor(values) < values))


def _is_of_kind(cells: Cells, fits: Bools | Sequence[bool], kind: str, fractions: int = 0) -> bool:
    """Whether every filled cell `fits` a kind. If only a few do not, those are refused."""
    fits = np.asarray(fits)
    strays = cells.filled & ~fits
    if not strays.any():
        return bool(fits.any())
    fitting_rows, stray_rows = cells.counts[fits].sum(), cells.counts[strays].sum()
    are_measured = fits.sum() > max(_FEW, strays.sum()) or fractions > strays.sum()
    are_rare = 20 * stray_rows < fitting_rows or (stray_rows == 1 and fitting_rows > 2)
    if not (are_measured or are_rare):
        return False
    raise ValueError(
        f"{cells.locate(strays)}, which otherwise holds {kind}. Correct it, or pass "
        f"{option('numeric', cells.name)} to read it as missing, {option('nominal', cells.name)} "
        f"to read the column as categories, or {option('drop', cells.name)} to leave it out"
    )


def as_written(cells: Cells) -> pd.Categorical:
    """The column as a category of its cells, each spelling apart."""
    return cells.categorise([None if text in BLANKS else text for text in cells.texts])


def read_levels(cells: Cells, notes: list[str]) -> pd.Categorical:
    """The column as a category of truth values, or of words in their usual spelling."""
    return cells.categorise(_as_booleans(usual_words(cells, notes)))


def read_labels(cells: Cells, notes: list[str], declared_numeric: bool = False) -> pd.Categorical:
    """The column as a category of whole numbers, truth values or words."""
    labels = cells.categorise(
        _as_numbers(cells) or _as_booleans(usual_words(cells, notes, are_labels=True))
    )
    are_rare = (labels.value_counts() == 1).mean() > _MOST_SINGLE_ROW_CLASSES
    if len(labels.categories) > _MANY_CLASSES and (
        declared_numeric or are_rare or _are_amounts(cells)
    ):
        raise _continuous(cells)
    return labels


def _are_amounts(cells: Cells) -> bool:
    """Whether the labels are numbers that do not count the classes off from 0 or 1, as prices."""
    if are_codes(cells.texts) or not _holds_numbers(cells):
        return False
    values = {each.under(each.mark) or 0 for each in cells.numbers if each}
    return abs(min(values)) > 1 or max(values) > 2 * len(values)


def _as_numbers(cells: Cells) -> Sequence[object]:
    """The labels if all are numbers, as integers where that loses nothing."""
    if not _holds_numbers(cells):
        return []
    fractions = _count_fractions(cells)
    if fractions and len(cells.values) > min(_FEW, len(cells.raw) // 2):
        raise _continuous(cells)
    texts = [None if text in GAPS else text for text in cells.texts]
    if fractions or not all(_WHOLE.fullmatch(text) for text in texts if text):
        return texts
    return [each and int(each.under(each.mark) or 0) for each in cells.numbers]


def usual_words(cells: Cells, notes: list[str], *, are_labels: bool = False) -> list[str | None]:
    """Each value in its usual spelling."""
    if len(set(map(word_key, cells.texts))) == len(cells.texts):
        return [None if text in BLANKS else text for text in cells.texts]
    counts: Counter[str] = Counter()
    for text, count in zip(cells.texts, cells.counts.tolist()):
        if text not in BLANKS:
            counts[text] += count
    usual, apart = unify(counts)
    if usual:
        pairs = ", ".join(f"{odd!r} as {usual[odd]!r}" for odd in list(usual)[:3])
        notes.append(f"in {cells.name!r}, read {pairs} ({option('nominal')} keeps them apart)")
    if apart:
        notes.append(f"in {cells.name!r}, {listing(apart[0])} look alike and stay apart")
    for common, *_, rare in apart if are_labels else ():
        if 4 * counts[rare] < counts[common]:  # two classes may differ by case, but this is a slip
            raise ValueError(
                f"{cells.locate([text == rare for text in cells.texts])}, which differs from the "
                f"class {common!r} only by case. Write them alike, or keep them as two classes "
                f"with {option('nominal', cells.name)}"
            )
    if are_labels:
        spellings = Counter(text for text in cells.texts if text in counts)
        padded = [each for each in zip(cells.values, cells.texts) if spellings[each[1]] > 1]
        notes += [f"in {cells.name!r}, read {a!r} as {b!r}" for a, b in padded if a != b][:1]
    return [usual.get(text, text) if text in counts else None for text in cells.texts]


def _as_booleans(words: list[str | None]) -> Sequence[object]:
    """The words as truth values if all are true or false, and otherwise as they are."""
    filled = {word.lower() for word in words if word and word not in GAPS}
    if filled and filled <= _BOOLEANS.keys():
        return [_BOOLEANS.get((word or "").lower()) for word in words]
    return words


def _continuous(cells: Cells) -> ValueError:
    looks, ways = "like an identifier", "Name"
    if any(map(parse_number, cells.sample)):
        looks = "continuous"
        ways = f"Pass {option('regression', True)} to predict a number, or name"
    return ValueError(
        f"the target {cells.name!r} looks {looks}, with {len(cells.values):,} different values in "
        f"{len(cells.raw):,} rows. {ways} the column of classes with {option('target')}. Only if "
        f"each of those values is a class, pass {option('nominal', cells.name)}"
    )


def _no_dates(cells: Cells) -> ValueError:
    ways = f"{option('nominal', cells.name)} to read it as categories"
    if all(text in GAPS or dates.parse_time(text) >= 0 for text in cells.sample):
        ways = f"{option('numeric', cells.name)} to read it as times of day, or {ways}"
    return ValueError(
        f"column {cells.name!r} has values such as {listing(cells.texts[:3])}, which are written "
        f"like dates, but most of them are on no calendar. Pass {ways}"
    )
