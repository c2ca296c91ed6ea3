"""A model as one C99 header."""

import re
from collections.abc import Iterator

import numpy as np

from silvics import __version__
from silvics.data.schema import Feature
from silvics.ensemble.model import Model
from silvics.formats import c_packing
from silvics.formats.c_splits import takes_own_values
from silvics.formats.c_tables import columns_of
from silvics.formats.float32 import FLOAT64_OPTION, for_float32
from silvics.render.forms import check_form
from silvics.render.wording import counted, quoted

#: C and C++ keep names with a leading or a doubled underscore for themselves.
_PREFIX = re.compile(r"[A-Za-z](_?[A-Za-z0-9])*")
#: Between the characters that open or close a comment, or start a trigraph.
_MARKS = re.compile(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)")
_NEEDS_ESCAPE = re.compile(rb'[^ -~]|["\\?]')
_LONGEST_STRING = 4095  # in bytes; C99 promises no more
_BYTES_IN_LINE = 24


def as_c(model: Model, name: str, dtype: np.dtype) -> str:
    """The text of a header in which every name starts with `name`, for inputs of `dtype`."""
    import jinja2

    if not isinstance(name, str) or not _PREFIX.fullmatch(name):
        raise ValueError(
            f"The name {name!r} cannot start a name in C. Use ASCII letters and digits, with a "
            "letter first and single underscores between them, as in 'engine_fault'"
        )
    check_form(model, "C", link=True)
    if dtype == np.float32:
        model = for_float32(model, f"Give C doubles, {FLOAT64_OPTION}")
    columns = columns_of(model, dtype)
    if (n_bytes := c_packing.n_bytes(columns)) > c_packing.MAX_BYTES:
        raise ValueError(
            f"This model's C tables take {n_bytes:,} bytes, and the limit is "
            f"{c_packing.MAX_BYTES:,}. Shrink it first"
        )
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("silvics.formats", "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template("c_header.h.jinja").render(
        name=name,
        NAME=name.upper(),
        version=__version__,
        summary=f"A model of {counted(len(model.trees), 'tree')}",
        legend=(_MARKS.sub(r"\\", line) for line in _legend(model)),
        n_features=len(model.schema.features),
        n_trees=len(model.trees),
        classes=[_literal(label) for label in model.classes],
        n_bytes=n_bytes,
        tables=_lines(c_packing.as_bytes(columns)),
        readers=dict(c_packing.readers(columns, name)),
        real="float" if dtype == np.float32 else "double",
        link=model.pool.link,
    )


def _legend(model: Model) -> Iterator[str]:
    for position, feature in enumerate(model.schema.source.features):
        start = f"x[{position}]  {quoted(feature.name)}"
        if feature.nominal:
            yield from _nominal_legend(start, feature)
        else:
            yield f"{start}: seconds since 1970, in UTC" if feature.kind == "date" else start


def _nominal_legend(start: str, feature: Feature) -> Iterator[str]:
    if takes_own_values(feature):
        has_truths = any(isinstance(level, bool) for level in feature.levels)
        yield f"{start}: {'1 for true, 0 for false' if has_truths else 'the value itself'}"
        return
    yield f"{start}: one of these codes, or -1 for any other value"
    for code, level in enumerate(feature.levels):
        yield f"{code:>8} = {quoted(level)}"


def _literal(label: object) -> str:
    """A C string. Octal escapes, unlike hexadecimal ones, never swallow the digit that follows."""
    text = label if isinstance(label, bytes) else str(label).encode(errors="backslashreplace")
    if len(text) > _LONGEST_STRING:
        raise ValueError(
            f"The class {text[:40]!r}... has a name of {len(text):,} bytes, and a string in C "
            f"may have {_LONGEST_STRING:,}. Give the classes shorter names, and fit again"
        )
    escaped = _NEEDS_ESCAPE.sub(lambda found: b"\\%03o" % ord(found[0]), text)
    return f'"{escaped.decode()}"'


def _lines(tables: bytes) -> Iterator[str]:
    for start in range(0, len(tables), _BYTES_IN_LINE):
        yield ",".join(map(str, tables[start : start + _BYTES_IN_LINE]))
