"""How a law says that it is broken."""

import itertools
from typing import Any

import numpy as np

from silvics.testing.showing import show


class Violation(Exception):
    """A component broke a law."""


def close(a: Any, b: Any) -> bool:
    """Whether only rounding parts them. A square root turns an error of 1e-16 into 1e-8."""
    return np.allclose(a, b, rtol=1e-9, atol=1e-7)


def at_most(a: float, b: float) -> bool:
    return a <= b or close(a, b)


def require(holds: Any, otherwise: str, **values: Any) -> None:
    """Raise a Violation unless `holds`. `values` fill the braces of `otherwise`."""
    if not holds:
        raise Violation(otherwise.format(**{name: show(value) for name, value in values.items()}))


def require_same(first: object, second: object, change: str) -> None:
    """Raise a Violation that shows the first line in which two answers differ, if they do."""
    for lines in itertools.zip_longest(show(first).splitlines(), show(second).splitlines()):
        otherwise = "At first it gave\n  {before}\nbut {change}\n  {after}"
        require(lines[0] == lines[1], otherwise, before=lines[0], change=change, after=lines[1])
