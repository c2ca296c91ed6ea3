"""A law must hold in every case. This looks for the smallest case that breaks one."""

import copy
import textwrap
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple
from weakref import WeakKeyDictionary

import attrs
import hypothesis
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample

from silvics.ensemble.evidence import Evidence
from silvics.ensemble.pool import Pool
from silvics.errors import ComponentError
from silvics.registry import declared
from silvics.testing.assertions import Violation, require_same
from silvics.testing.showing import show

Case = dict[str, Any]

#: For a strategy and a number of examples, the cases by their text. Drawing them takes longer than
#: most laws do, so the laws and components that share a strategy share its cases.
_drawn: WeakKeyDictionary[st.SearchStrategy[Case], dict[int, dict[str, Case]]] = WeakKeyDictionary()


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
    #: If it is given, a broken law is only a note, which begins with this advice.
    advice: str = ""


def basic_laws(
    statement: str, answer: Callable[..., Case], cases: st.SearchStrategy[Case]
) -> Iterator[Law]:
    """What every component owes: an `answer` that passes its checks, and the same one each time."""
    yield Law(statement, answer, cases, basic=True)
    yield Law("gives the same answer each time", repeated(answer), cases, basic=True)


def member_laws(
    component: object, answer: Callable[..., Case], cases: st.SearchStrategy[Case]
) -> Iterator[Law]:
    """That a component which does not declare `needs_trees` takes members of any kind."""

    def on_members(component: object, evidence: Evidence, **case: Any) -> None:
        members = Pool([Pool([tree]) for tree in evidence.trees], evidence.pool.weights)
        answer(component, evidence=attrs.evolve(evidence, pool=members, whole=members), **case)

    if not declared(component, "needs_trees"):
        advice = "fails on members that are not trees; if it must, declare needs_trees = True"
        yield Law("takes members that are not trees", on_members, cases, advice=advice)


def repeated(answer: Callable[..., Case]) -> Callable[..., None]:
    """The test that a component gives the same `answer` twice."""

    def test(component: object, **case: Any) -> None:
        first, second = (answer(component, **_afresh(case)) for _ in range(2))
        require_same(first, second, "asked again,")

    return test


def try_law(law: Law, component: object, examples: int) -> Finding:
    """Try the law on some cases. They are not drawn at random, so a failure can be repeated."""
    # A case is tried once, so that a fault which comes and goes can still be shrunk.
    faults: dict[str, str] = {}
    cases = dict(_drawn.setdefault(law.cases, {}).get(examples, {}))

    def is_broken(shown: str) -> bool:
        if shown not in faults:
            faults[shown] = _fault(law, component, cases[shown])
        return bool(faults[shown])

    def is_counterexample(case: Case) -> bool:
        cases.setdefault(shown := show(case), case)
        return is_broken(shown)

    broken = next(filter(is_broken, cases), None)
    if broken is not None or not cases:
        settings = hypothesis.settings(
            max_examples=examples,
            derandomize=True,
            database=None,
            deadline=None,
            phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        )
        with suppress(NoSuchExample):
            broken = show(hypothesis.find(law.cases, is_counterexample, settings=settings))
    if broken is None:
        _drawn[law.cases][examples] = cases
        return Finding("ok", law.statement)
    case = broken and f"\nThe smallest case found:\n{textwrap.indent(broken, '  ')}"
    if law.advice:
        return Finding("note", law.advice, faults[broken])
    return Finding("FAILED", law.statement, faults[broken] + case)


def _afresh(case: Case) -> Case:
    """A copy that holds nothing which an earlier call computed or changed."""
    return {
        name: attrs.evolve(value) if isinstance(value, Evidence) else copy.copy(value)
        for name, value in case.items()
    }


def _fault(law: Law, component: object, case: Case) -> str:
    """What goes wrong in this case, if anything does."""
    try:
        with warnings.catch_warnings(action="ignore"):
            law.test(component, **_afresh(case))
    except (Violation, ComponentError) as error:
        return f"{error}{_place(error.__cause__, component)}"
    except Exception as error:
        return f"{type(error).__name__}: {error}{_place(error, component)}"
    return ""


def _place(error: BaseException | None, component: object) -> str:
    """The last line of the component's own module that the error came through."""
    places = [
        f"\n(at {frame.f_code.co_filename}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__ if error else None)
        if frame.f_globals.get("__name__") == declared(component, "__module__")
    ]
    return places[-1] if places else ""
