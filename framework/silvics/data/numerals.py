"""Numbers, codes and gaps as people write them, in a file's cells or a frame's text."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from silvics.arrays import Floats
from silvics.data.schema import FEW_VALUES, Level

BLANKS = frozenset({"", "?", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"})
"""Missing in any column of a file."""
GAPS = BLANKS | {"-", "--", "–", "—", ".", "~", "<NA>", "NaN", "NaT", "\\N"} | {
    spell(word) for word in ("na", "n/a", "n.a.", "nan", "null")
    for spell in (str.lower, str.upper, str.title)
}  # fmt: skip
"""Missing among numbers and dates. Among words, NA may be North America."""
_FRAME_GAPS = {gap.lower() for gap in GAPS} | {"none"}  # which astype(str) makes of None
TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1"), True)
TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "0"), False)
CODE = re.compile(r"0\d+|\d{16,}")
"""A leading zero, as in a postcode, or more digits than a float holds, as in an account number."""
#: With a larger share of words among its distinct values, a frame's column is one of codes.
_MOST_WORDS = 0.1
_FLOAT = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|inf|infinity)", re.IGNORECASE)
_WITH_POINT, _WITH_COMMA = (
    re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:e[+-]?\d+)?|[+-]?inf(?:inity)?",
        re.IGNORECASE | re.ASCII,
    )
    for mark, thousands in (".,", ",.")
)
_FROM_POINT, _FROM_COMMA = str.maketrans("", "", ", '’"), str.maketrans(",", ".", ". '’")
# One digit and a minus is a school grade, and 21st is no quantity.
_ACCOUNTING = re.compile(r"\((.+)\)|(..+)-")
_UNIT = re.compile(
    r"[$€£¥₹%]|(?<=\d)(?!(?:st|nd|rd|th)$)(?: ?°?[a-zA-Zμ]{1,3}| [^\W\d]+)(?:/[a-zA-Z]+)?$"
)


class Number(NamedTuple):
    """What a cell is if the decimal mark is a point, and if it is a comma. One may be None."""

    point: float | None
    comma: float | None
    unit: str = ""

    @property
    def mark(self) -> str | None:
        """The decimal mark that the cell proves, by being no number under the other."""
        return "," if self.point is None else "." if self.comma is None else None

    @property
    def is_ambiguous(self) -> bool:
        return self.point != self.comma and self.mark is None

    def under(self, mark: str | None) -> float | None:
        return self.comma if mark == "," else self.point


def parse_number(text: str) -> Number | None:
    """The readings of a cell's text, or None if it is no number."""
    if text[:1].isalpha() and text[0] not in "iI":  # a quick way out for most words
        return None
    if found := _read(text, ""):
        return found
    text, unit = unicodedata.normalize("NFKC", text).replace("−", "-"), ""
    if named := _UNIT.search(text):
        text, unit = (text[: named.start()] + text[named.end() :]).strip(), named[0].strip()
    if negative := _ACCOUNTING.fullmatch(text):
        text = "-" + (negative[1] or negative[2])
    return _read(text, unit)


def plain_number(text: str) -> float | None:
    """The value of a number without a unit. Where both marks would do, a point is the decimal."""
    found = parse_number(text)
    return None if not found or found.unit else found.under(found.mark)


def shown_mark(texts: Iterable[str]) -> str | None:
    """The decimal mark of the first of the `texts` that proves one."""
    numbers = (parse_number(text) for text in texts if "." in text or "," in text)
    return next((each.mark for each in numbers if each and each.mark), None)


def _read(text: str, unit: str) -> Number | None:
    point = float(text.translate(_FROM_POINT)) if _WITH_POINT.fullmatch(text) else None
    comma = float(text.translate(_FROM_COMMA)) if _WITH_COMMA.fullmatch(text) else None
    return None if point is None and comma is None else Number(point, comma, unit)


def are_codes(texts: Sequence[str]) -> bool:
    """Whether a column's distinct values are codes: one is a `CODE`, and most have no decimals."""
    return any(map(CODE.fullmatch, texts)) and not _mostly_have_decimals(texts)


def _mostly_have_decimals(texts: Sequence[str]) -> bool:
    return 2 * sum("." in text or "," in text for text in texts) > len(texts)


def are_numbers(name: str, values: Sequence[Level]) -> bool:
    """Whether the distinct values of a frame's column are numbers.

    A few whole numbers as text are codes. Many numbers that cannot all be read are an error, since
    as categories they would be lost. A frame has no options to say what 1,234 or 5% stands for.
    """
    texts = [str(value).strip() for value in values]
    if are_codes([text for value, text in zip(values, texts) if isinstance(value, str)]):
        return False
    numbers, formatted, words = [], [], []
    for value, text in zip(values, texts):
        if _FLOAT.fullmatch(text) and not (isinstance(value, str) and CODE.fullmatch(text)):
            numbers.append(value)
        elif (number := parse_number(text)) and not number.unit[-1:].isalpha():  # unlike seat 12A
            formatted.append(value)
        elif not _is_gap(value):
            words.append(value)
        if len(words) > len(values) / 2:
            return False
    if len(words) > _MOST_WORDS * len(values) and not _mostly_have_decimals(texts):
        return False
    is_many = len(numbers) + len(formatted) > FEW_VALUES
    unread = formatted + words
    if is_many and unread:
        raise ValueError(
            f"The column {name!r} holds numbers as text, and {unread[0]!r} cannot be read as one. "
            "Convert it, for instance with pandas.to_numeric; or, if its values are codes, name "
            "it in categorical_features"
        )
    may_be_codes = all(isinstance(number, str) and "." not in number for number in numbers)
    return not unread and (is_many or not may_be_codes)


def read_numbers(values: Sequence[Level]) -> Floats:
    """Each value as a number, or NaN if it marks a gap. A word is a ValueError."""
    return np.array([math.nan if _is_gap(value) else float(value) for value in values])  # type: ignore[arg-type]


def _is_gap(value: Level) -> bool:
    return value is None or (isinstance(value, str) and value.strip().lower() in _FRAME_GAPS)
