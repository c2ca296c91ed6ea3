"""Weka's ARFF format, dense or sparse, and KEEL's variant of it."""

import datetime
import math
import operator
import re
from collections.abc import Iterable, Iterator, Sequence

import attrs
import numpy as np
import pandas as pd

from silvics.arrays import Array, Floats
from silvics.files import limits
from silvics.files.dates import to_dates
from silvics.files.options import listing
from silvics.files.raw import Declared, RawTable, complete_names

# As in Weka, only ASCII has spaces. Tokens keep their quotes, so that '?' stays apart from ?.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|%.*|[{}'"]|[^\0- ,{}%]+""")
_SPECIAL = re.compile(r"""['"{}%]""")
_ESCAPE = re.compile(r"\\([0-3][0-7]{0,2}|[4-7][0-7]?|.)")
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v"))
_DATE_FIELDS = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d",
    "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "m": "%M", "ss": "%S",
    "s": "%S", "SSS": "%f", "a": "%p", "EEEE": "%A", "EEE": "%a", "Z": "%z", "X": "%z",
    "XXX": "%z", "z": "%Z",
}  # fmt: skip
_YEARS_BACK = 80
"""Java, and so Weka, puts a year of two digits in the century that starts this long ago."""
_MISSING = " nan"
"""Stands for the token ?. No token is like it, and `float` takes it."""
_Lines = Iterator[tuple[int, str]]


@attrs.frozen
class _Attribute:
    """As in Weka, every value is held as a float: a number, or a position in `levels`."""

    name: str
    kind: str
    #: Strings and dates are added as they come. Position 0 is what a sparse row leaves out.
    levels: dict[str | None, int] = attrs.Factory(lambda: {None: 0})
    date_format: str = "ISO8601"

    def encode(self, token: str) -> float:
        if token == _MISSING:
            return math.nan
        text = _unquote(token) if token[0] in "'\"" else token
        if self.kind == "numeric":
            return float(text)
        if self.kind == "nominal":
            return self.levels[text]
        return self.levels.setdefault(text, len(self.levels))

    def decode(self, values: Floats, index: pd.Index, first_year: int) -> Array | pd.Categorical:
        if self.kind == "numeric":
            return values
        codes, levels = np.nan_to_num(values, nan=-1).astype(np.intp), list(self.levels)
        if self.kind != "date":
            return pd.Categorical(np.array([*levels, None], dtype=object)[codes])
        dates = to_dates(levels[1:], self.date_format, first_year)
        if (wrong := np.flatnonzero(pd.isna(dates))).size:
            raise ValueError(
                f"line {index[np.argmax(codes == wrong[0] + 1)]} has {levels[wrong[0] + 1]!r} in "
                f"column {self.name!r}, which is not a date in the format {self.date_format}"
            )
        left_out, missing = np.datetime64(0, "us"), np.datetime64("NaT", "us")
        return np.concatenate([[left_out], dates, [missing]])[codes]


def read_arff(lines: Iterable[str], first_year: int | None = None, keel: bool = False) -> RawTable:
    """The table in the `lines` of an ARFF file, or of a KEEL file, whose values may hold spaces."""
    stripped = ((number, line.strip(" \t\n")) for number, line in enumerate(lines, 1))
    content = ((number, line) for number, line in stripped if line and line[0] != "%")
    attributes, declared = _read_header(content, keel)
    data = list(content)
    limits.check_shape(len(data), len(attributes))
    matrix, weights = np.zeros((len(data), len(attributes))), np.ones(len(data))
    encoders = [float if each.kind == "numeric" else each.encode for each in attributes]
    for row, (number, line) in enumerate(data):
        positions, tokens, weights[row] = _read_row(number, line, len(attributes), keel)
        chosen = encoders if positions is None else [encoders[at] for at in positions]
        cells = slice(None) if positions is None else positions
        try:
            matrix[row, cells] = list(map(operator.call, chosen, tokens))
        except (KeyError, ValueError):
            own = attributes if positions is None else [attributes[at] for at in positions]
            matrix[row, cells] = [_encode(number, *pair) for pair in zip(own, tokens)]
    index = pd.Index([number for number, _ in data], name="line")
    if not data:
        raise ValueError("it has no rows of data")
    first_year = first_year or datetime.date.today().year - _YEARS_BACK
    names = complete_names(each.name for each in attributes)
    columns = (
        each.decode(own, index, first_year) for each, own in zip(attributes, matrix.T.copy())
    )
    frame = pd.DataFrame(dict(zip(names, columns)), index, copy=False)
    nominal = {name for name, each in zip(names, attributes) if each.kind in ("nominal", "string")}
    numeric = {name for name, each in zip(names, attributes) if each.kind == "numeric"}
    return RawTable.of(
        frame,
        declared=attrs.evolve(declared, nominal=nominal, numeric=numeric),
        weights=None if np.all(weights == 1) else pd.Series(weights, index),
    )


def _encode(number: int, attribute: _Attribute, token: str) -> float:
    try:
        return attribute.encode(token)
    except KeyError:
        wanted = f"one of the declared values {listing(attribute.levels)}"
    except ValueError:
        wanted = "a number"
    raise ValueError(
        f"line {number} has {token[:60]!r} in column {attribute.name!r}, which is not {wanted}"
    )


def _tokens(number: int, line: str) -> list[str]:
    if line.isascii() and not _SPECIAL.search(line):
        return line.replace(",", " ").split()
    tokens = _TOKEN.findall(line)
    if "'" in tokens or '"' in tokens:
        raise ValueError(f"line {number} opens a quote that is not closed")
    return tokens[:-1] if tokens and tokens[-1][0] == "%" else tokens


def _fields(text: str) -> list[str]:
    """KEEL's values, which only commas divide."""
    return [field.strip(" \t") or "?" for field in text.split(",")]


def _unquote(token: str) -> str:
    def unescape(found: re.Match[str]) -> str:
        code = found[1]
        return chr(int(code, 8)) if code[0] in "01234567" else _CONTROLS.get(code, code)

    return _ESCAPE.sub(unescape, token[1:-1]) if token.startswith(("'", '"')) else token


def _read_header(content: _Lines, keel: bool) -> tuple[list[_Attribute], Declared]:
    attributes: list[_Attribute] = []
    listed: dict[str, list[str]] = {}
    for number, line in content:
        keyword, *rest = _tokens(number, line) or [""]
        if (keyword := keyword.lower()) == "@attribute" and len(rest) > 1:
            values = re.search(r"\{([^'\"]*,[^'\"]*)\}", line) if keel else None
            declared = ["{", *_fields(values[1]), "}"] if values else rest[1:]
            attributes.append(_read_attribute(number, _unquote(rest[0]), declared))
            limits.check_shape(1, len(attributes))
        elif keyword in ("@input", "@inputs", "@output", "@outputs"):
            listed[keyword.removesuffix("s")] = list(map(_unquote, rest))
        elif keyword == "@data" and attributes:
            inputs = set(listed.get("@input", ()))
            others = [each.name for each in attributes if each.name not in inputs]
            # KEEL's own files misspell names in these lists, which then tell nothing.
            if not inputs or len(inputs) + len(others) != len(attributes):
                others = []
            targets = listed.get("@output") or others[-1:]
            return attributes, Declared(targets, ignored=set(others) - set(targets))
        elif keyword != "@relation":
            raise ValueError(f"line {number} should be '@attribute NAME TYPE': {line[:60]!r}")
    raise ValueError("it has no @data line")


def _read_attribute(number: int, name: str, declared: list[str]) -> _Attribute:
    kind = declared[0].lower()
    if kind == "{":
        if "}" not in declared[2:]:
            raise ValueError(f"line {number} should list the values of {name!r} between {{ and }}")
        levels = dict.fromkeys(map(_unquote, declared[1 : declared.index("}", 2)]))
        return _Attribute(name, "nominal", {level: at for at, level in enumerate(levels)})
    if kind.partition("[")[0] in ("numeric", "real", "integer"):
        return _Attribute(name, "numeric")
    if kind == "date" and len(declared) > 1:
        return _Attribute(name, kind, date_format=_date_format(number, _unquote(declared[1])))
    if kind in ("date", "string"):
        return _Attribute(name, kind)
    raise ValueError(
        f"line {number} gives {name!r} the type {kind[:60]!r}. "
        "The types that can be read are numeric, string, date and {a list of values}"
    )


def _date_format(number: int, pattern: str) -> str:
    """The strptime format for a pattern of Java's SimpleDateFormat."""
    used: set[str] = set()

    def translate(found: re.Match[str]) -> str:
        if not found[2]:
            return (found[1] or found[0][0]).replace("%", "%%")
        field = _DATE_FIELDS.get(found[0])
        if field is None or field in used:
            raise ValueError(f"line {number} has {found[0]!r} in a date format, which is not read")
        used.add(field)
        return field

    return re.sub(r"'([^']*)'|([A-Za-z])\2*|%", translate, pattern)


def _read_row(
    number: int, line: str, width: int, keel: bool
) -> tuple[Sequence[int] | None, list[str], float]:
    """The positions of a sparse row's values or else None, the values, and the row's weight."""
    is_plain = keel and line.count(",") == width - 1 and not _SPECIAL.search(line)
    tokens, weight = _fields(line) if is_plain else _tokens(number, line), 1.0
    if "?" in line or keel:
        gaps = ("?", "<null>") if keel else ("?",)
        tokens = [_MISSING if token in gaps else token for token in tokens]
    if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
        tokens, weight = tokens[:-3], float(pd.to_numeric(tokens[-2], errors="coerce"))
        if not 0 <= weight < math.inf:
            raise ValueError(f"line {number} has a weight that is not a number from 0 up")
    if tokens[:1] != ["{"]:
        if len(tokens) != width:
            raise ValueError(
                f"line {number} has {len(tokens)} values, but {width} attributes are declared. "
                "Write ? for a missing value, and quote a value that holds a space or a comma"
            )
        return None, tokens, weight
    if tokens[-1] != "}" or len(tokens) % 2:
        raise ValueError(f"line {number} should be a sparse row, such as {{0 1.5, 3 yes}}")
    positions: dict[int, None] = {}
    for index in tokens[1:-1:2]:
        if (
            not (index.isdecimal() and len(index) < 9 and int(index) < width)
            or int(index) in positions
        ):
            raise ValueError(
                f"line {number} has the index {index[:60]!r}. "
                f"Each index from 0 to {width - 1} may stand once"
            )
        positions[int(index)] = None
    return list(positions), tokens[2:-1:2], weight
