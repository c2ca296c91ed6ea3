"""Dates and times. Texts of one shape share a format, which pandas then parses."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from silvics.arrays import Array, Bools, Ints

# A shape is a text with 9 for every digit.
_TO_SHAPE = str.maketrans("012345678", "9" * 9)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_TIME = (
    r"(?P<time>[T ,]+99?:99(?::99(?:[.,]9+)?)?(?: ?[ap]m)?(?: ?(?:Z|UTC|GMT|[+-]99(?::?99)?))?)?"
)
_DATE = re.compile(
    rf"(?:(?P<ymd>9999[./-]99?[./-]99?)|(?P<either>99?(?P<mark>[./-])99?(?P=mark)(?:99){{1,2}})"
    rf"|99?\.?[ -]{_MONTH}[a-z]{{0,6}}\.?[ ,-]+(?:99){{1,2}}|{_MONTH}[a-z]{{0,6}}\.? 99?,? 9999)"
    + _TIME,
    re.IGNORECASE,
)
_FIELD = re.compile(r"[+-]99(?::?99)?$|9+|[ap]m|UTC|GMT|Z$", re.IGNORECASE)
_MONTH_NAME = re.compile(rf"({_MONTH})[a-z]*", re.IGNORECASE)
_OVER_12 = r"(?:1[3-9]|[23]\d)"
_ORDERS = {
    "day": re.compile(rf"^{_OVER_12}[./-]\d\d?[./-]\d\d", re.MULTILINE),
    "month": re.compile(rf"^\d\d?[./-]{_OVER_12}[./-]\d\d", re.MULTILINE),
}
_CLOCK = re.compile(r"(-?)(\d{1,6})[:.]([0-5]\d)(?:[:.]([0-5]\d(?:\.\d+)?))?(?: ?([ap])m)?", re.I)

EITHER_ORDER = re.compile(r"0?(\d\d?)[./-](?!0?\1[./-])\d\d?[./-]\d\d")
"""The start of a date that changes with the order of day and month."""
FIRST_MARK = re.compile(r"^\d\d?([./-])\d", re.MULTILINE)
VERSION = re.compile(r"(?:\d\.\d\d?|\d\d\.\d)\.\d\d")
"""A date that may as well be a version number."""


def is_date(text: str) -> bool:
    """Whether `text` is written like a date."""
    return bool(_DATE.fullmatch(text.translate(_TO_SHAPE)))


def are_dates(texts: Sequence[str]) -> Bools:
    """Which of the `texts` are written like dates."""
    codes, shapes = _shapes(texts)
    return np.array([bool(_DATE.fullmatch(shape)) for shape in shapes])[codes]


def are_mostly_impossible(texts: Sequence[str]) -> bool:
    """Whether most of the `texts` that are written like dates are on no calendar, as 18.00.00."""
    texts = list(filter(is_date, texts))
    day_first, month_first = (parse_dates(texts, first, 2000)[0] for first in (True, False))
    return 2 * int(np.sum(np.isnat(day_first) & np.isnat(month_first))) > len(texts)


def shown_orders(lines: str) -> Counter[str]:
    """How many dates must have the "day" first, and how many the "month"."""
    return +Counter({first: len(form.findall(lines)) for first, form in _ORDERS.items()})


def parse_dates(texts: Sequence[str], day_first: bool, first_year: int) -> tuple[Array, Bools]:
    """The dates, with NaT for a text that is none; and which have a year of two digits."""
    codes, shapes = _shapes(texts)
    of_shape, formats = pd.factorize(np.array([_format(each, day_first) for each in shapes]))
    dates, short = np.full(len(texts), "NaT", "datetime64[us]"), np.zeros(len(texts), bool)
    every, of_text = np.array(texts, dtype=object), of_shape[codes]
    for at, form in enumerate(formats.tolist()):
        if form:
            part = every[rows := of_text == at]
            if "%b" in form:
                part = [_MONTH_NAME.sub(r"\1", text) for text in part]
            dates[rows], short[rows] = to_dates(part, form, first_year), "%y" in form
    return dates, short


def to_dates(texts: Array | list[Any], form: str, first_year: int) -> Array:
    """Dates in a strptime format, in UTC. A year of two digits is one of 100 from `first_year`."""
    parsed = pd.to_datetime(texts, format=form, errors="coerce", utc=True).tz_localize(None)
    dates: Array = parsed.to_numpy("datetime64[us]", copy=True)
    if "%y" in form:
        centuries = (first_year - parsed.year + 99) // 100
        for shift in centuries.dropna().unique():
            rows = centuries == shift
            dates[rows] = parsed[rows].as_unit("us") + pd.DateOffset(years=100 * int(shift))
    return dates


def parse_time(text: str) -> float:
    """The seconds in a time of day or a duration that starts with hours, or NaN."""
    has_marks = ":" in text or text.count(".") == 2  # 18.00.00 is a time, and 18.30 a number
    if not (found := has_marks and _CLOCK.fullmatch(text)):
        return np.nan
    sign, hours, minutes, seconds, half = found.groups()
    hour = int(hours) % 12 + 12 * (half.lower() == "p") if half else int(hours)
    return (-1 if sign else 1) * (3600 * hour + 60 * int(minutes) + float(seconds or 0))


def _shapes(texts: Sequence[str]) -> tuple[Ints, list[str]]:
    shapes = [text.translate(_TO_SHAPE) for text in texts]
    codes, distinct = pd.factorize(np.array(shapes, dtype=object))
    return codes, distinct.tolist()


def _format(shape: str, day_first: bool) -> str:
    """The strptime format of a shape, or nothing if it is not a date's."""
    if not (found := _DATE.fullmatch(shape)):
        return ""
    time = found["time"] or ""
    date = shape.removesuffix(time)
    year = "%Y" if "9999" in date else "%y"
    if found["ymd"]:
        fields = [year, "%m", "%d"]
    elif found["either"]:
        fields = ["%d", "%m", year] if day_first else ["%m", "%d", year]
    else:
        fields, date = ["%d", year], _MONTH_NAME.sub("%b", date)
    date = re.sub("9+", lambda _: fields.pop(0), date)
    fields = ["%I" if re.search("[ap]m", time.lower()) else "%H", "%M", "%S", "%f"]

    def field(part: re.Match[str]) -> str:
        words = {"am": "%p", "pm": "%p", "utc": part[0], "gmt": part[0]}
        return fields.pop(0) if part[0][0] == "9" else words.get(part[0].lower(), "%z")

    return date + _FIELD.sub(field, time)
