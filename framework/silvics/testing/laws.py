"""A law must hold in every case. This looks for the smallest case that breaks one."""

import copy
import itertools
import textwrap
import traceback
import warnings
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

import attrs
import hypothesis
import numpy as np
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample

from silvics.ensemble.evidence import Evidence
from silvics.errors import ComponentError
from silvics.registry import declared
from silvics.testing.showing import show

Case = dict[str, Any]


class Violation(Exception):
    """A component broke a law."""


class Finding(NamedTuple):
    """One line of a report. A failure's `detail` says what went wrong, and on what."""

    status: Literal["ok", "FAILED", "note"]
    statement: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.status:8}{self.statement}\n{textwrap.indent(self.detail, ' ' * 10)}".rstrip()


class Law(NamedTuple):
    """`test(component, **case)` raises if the statement is false in that case."""

    statement: str
    test: Callable[..., Any]
    cases: st.SearchStrategy[Case] = st.just({})
    #: Whether the later laws mean nothing if this one is broken.
    basic: bool = False


def close(a: Any, b: Any) -> bool:
    """Whether only rounding parts them. A square root turns an error of 1e-16 into 1e-8."""
    return np.allclose(a, b, rtol=1e-9, atol=1e-7)


def at_most(a: float, b: float) -> bool:
    return a <= b or close(a, b)


def require(holds: Any, otherwise: str, **values: Any) -> None:
    """Raise a Violation unless `holds`. `values` fill the braces of `otherwise`."""
    if not holds:
        raise Violation(otherwise.format(**{name: show(value) for name, value in values.items()}))


def basic_laws(
    statement: str, answer: Callable[..., Case], cases: st.SearchStrategy[Case]
) -> Iterator[Law]:
    """What every component owes: an `answer` that passes its checks, and the same one each time."""
    yield Law(statement, answer, cases, basic=True)
    yield Law("gives the same answer each time", repeated(answer), cases, basic=True)


def repeated(answer: Callable[..., Case]) -> Callable[..., None]:
    """The test that a component gives the same `answer` twice."""

    def test(component: Any, **case: Any) -> None:
        first, second = (answer(component, **_afresh(case)) for _ in range(2))
        require_same(first, second, "asked again,")

    return test


def require_same(first: Case, second: Case, change: str) -> None:
    """Raise a Violation that shows the first line in which two answers differ, if they do."""
    for lines in itertools.zip_longest(show(first).splitlines(), show(second).splitlines()):
        otherwise = "At first it gave\n  {before}\nbut {change}\n  {after}"
        require(lines[0] == lines[1], otherwise, before=lines[0], change=change, after=lines[1])


def try_law(law: Law, component: Any, examples: int) -> Finding:
    """Try the law on some cases. They are not drawn at random, so a failure can be repeated."""
    # A case is tried once, so that a fault which comes and goes can still be shrunk.
    faults: dict[str, str] = {}

    def is_broken(case: Case) -> bool:
        if (shown := show(case)) not in faults:
            faults[shown] = _fault(law, component, case)
        return bool(faults[shown])

    settings = hypothesis.settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
    )
    try:
        shown = show(hypothesis.find(law.cases, is_broken, settings=settings))
    except NoSuchExample:
        return Finding("ok", law.statement)
    case = shown and f"\nThe smallest case found:\n{textwrap.indent(shown, '  ')}"
    return Finding("FAILED", law.statement, faults[shown] + case)


def _afresh(case: Case) -> Case:
    """A copy that holds nothing which an earlier call computed or changed."""
    return {
        name: attrs.evolve(value) if isinstance(value, Evidence) else copy.copy(value)
        for name, value in case.items()
    }


def _fault(law: Law, component: Any, case: Case) -> str:
    """What goes wrong in this case, if anything does."""
    try:
        with warnings.catch_warnings(action="ignore"):
            law.test(component, **_afresh(case))
    except (Violation, ComponentError) as error:
        return f"{error}{_place(error.__cause__, component)}"
    except Exception as error:
        return f"{type(error).__name__}: {error}{_place(error, component)}"
    return ""


def _place(error: BaseException | None, component: Any) -> str:
    """The last line of the component's own module that the error came through."""
    places = [
        f"\n(at {frame.f_code.co_filename}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__ if error else None)
        if frame.f_globals.get("__name__") == declared(component, "__module__")
    ]
    return places[-1] if places else ""
