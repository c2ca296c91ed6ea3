"""What a user can say about a file, and how a message asks for it."""

import contextlib
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextvars import ContextVar
from typing import TypedDict

Source = str | os.PathLike[str]
Column = str | int
"""A column's name, or its position counted from 1."""
Columns = Column | Sequence[Column] | None
FIRST_YEARS = range(1700, 2100)


class ReadOptions(TypedDict, total=False):
    """How a file is written, and what its columns are for. What is None is found from the file."""

    header: bool | None
    decimal: str | None
    day_first: bool | None
    first_year: int | None
    encoding: str | None
    sheet: str | None
    missing: str | float | Sequence[str | float] | None
    target: Column | None
    weight: Column | None
    drop: Columns
    nominal: Columns
    numeric: Columns


def check(options: ReadOptions) -> None:
    """Refuse an option that does not exist, or a value that it does not take."""
    if unknown := options.keys() - ReadOptions.__optional_keys__:
        known = ", ".join(sorted(ReadOptions.__optional_keys__))
        raise TypeError(f"There is no reading option {min(unknown)!r}. The options are {known}")
    if options.get("decimal") not in (None, ".", ","):
        raise ValueError(f"{option('decimal')} takes '.' or ',', not {options['decimal']!r}")
    if options.get("first_year") not in (None, *FIRST_YEARS):
        raise ValueError(f"{option('first_year')} takes a year, not {options['first_year']!r}")


def _as_keyword(name: str, value: object) -> str:
    return f"{name}=" if value is None else f"{name}={value!r}"


_spelling: ContextVar[Callable[[str, object], str]] = ContextVar("spelling", default=_as_keyword)


def option(name: str, value: object = None) -> str:
    """An option as the caller would write it, for a message."""
    return _spelling.get()(name, value)


def either(name: str, one: object = True, other: object = False) -> str:
    """The two ways to set an option, for a message."""
    return f"{option(name, one)} or {option(name, other)}"


@contextlib.contextmanager
def spelling_options(spell: Callable[[str, object], str]) -> Iterator[None]:
    """Have messages write an option as `spell(name, value)`, and not as Python's keyword."""
    token = _spelling.set(spell)
    try:
        yield
    finally:
        _spelling.reset(token)


def listing(names: Collection[object], most: int = 8) -> str:
    """A few of the `names`, quoted for a message."""
    shown = ", ".join(repr(name) for name in list(names)[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def count(number: int, one: str, many: str = "") -> str:
    """A number of things, for a message."""
    return f"{number} {one if number == 1 else many or one + 's'}"
