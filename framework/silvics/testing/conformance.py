"""Hold a component to the laws of its kind."""

import difflib
import textwrap
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from silvics.registry import (
    KINDS,
    declared,
    describe,
    options_of,
    resolve,
    suggest,
    without_options,
)
from silvics.testing import criteria, discretisers, ensembles, measures, metrics, pruners
from silvics.testing.laws import Finding, Law, try_law

#: For each task that a component may declare, the values of `regression` to try it with.
_TASKS = {"classification": [False], "regression": [True], "any": [False, True]}


def _in_each_task(
    laws: Callable[[Any, bool], Iterator[Law | Finding]],
) -> Callable[[Any], Iterator[Law | Finding]]:
    def all_laws(component: Any) -> Iterator[Law | Finding]:
        task = declared(component, "task") or "classification"
        if task not in _TASKS:
            yield Finding("FAILED", f"declared task {task}: no such task", suggest(task, _TASKS))
        for regression in _TASKS.get(task, ()):
            prefix = "in regression, " if regression and task == "any" else ""
            for law in laws(component, regression):
                yield law._replace(statement=prefix + law.statement)

    return all_laws


#: For each kind, a component's laws, and any findings that need no search.
LAWS: dict[str, Callable[[Any], Iterator[Law | Finding]]] = {
    "criterion": _in_each_task(criteria.laws),
    "pruner": _in_each_task(pruners.laws),
    "discretiser": discretisers.laws,
    "measure": _in_each_task(measures.laws),
    "pool": _in_each_task(ensembles.pool_laws),
    "selector": _in_each_task(ensembles.selector_laws),
    "combiner": _in_each_task(ensembles.combiner_laws),
    "metric": _in_each_task(metrics.laws),
}


class Report(NamedTuple):
    """What the kit found. It prints as `silvics check` does."""

    kind: str
    name: str
    findings: list[Finding]

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.status == "FAILED"]

    def __str__(self) -> str:
        findings = textwrap.indent("\n".join(map(str, self.findings)), "  ")
        return f"The {self.kind} {self.name} {'fails' if self.failures else 'passes'}:\n{findings}"


def check(kind: str, component: Any, *, examples: int = 100) -> Report:
    """Test that a component keeps to its protocol and to its declarations.

    Parameters
    ----------
    kind : str
        "criterion", "pruner", "discretiser", "measure", "pool", "selector", "combiner" or "metric".
    component : name, spec, class, instance or function
    examples : int, default 100
        The number of cases on which each law is tried.

    Returns
    -------
    Report
        It prints as `silvics check` does, and has `findings` and `failures`.

    Examples
    --------
    >>> from silvics.testing import check
    >>> check("selector", "top", examples=3).failures
    []
    """
    if kind not in LAWS:
        raise ValueError(f"There are no laws for the kind {kind!r}. {suggest(kind, LAWS)}")
    name = component if isinstance(component, str) else describe(kind, component)
    component = resolve(kind, component)
    findings = list(_near_misses(kind, component))
    for law in LAWS[kind](component):
        findings.append(try_law(law, component, examples) if isinstance(law, Law) else law)
        if isinstance(law, Law) and law.basic and findings[-1].status == "FAILED":
            break
    return Report(kind, name, findings)


def _near_misses(kind: str, component: Any) -> Iterator[Finding]:
    """A misspelt declaration declares nothing, and nothing else would say so."""
    names = dir(without_options(component))
    undeclared = [name for name in KINDS[kind].declarations if name not in names]
    for name in names:
        near = difflib.get_close_matches(name.lower(), undeclared, n=1, cutoff=0.8)
        is_own = name.startswith("_") or name in options_of(component)
        if near and not is_own and not callable(declared(component, name)):
            yield Finding(
                "FAILED", f"declared {name}: no such declaration", f"Did you mean {near[0]}?"
            )


def assert_conforms(kind: str, component: Any, *, examples: int = 100) -> None:
    """For a test: raise an AssertionError that holds the report, unless the component passes.

    Parameters
    ----------
    kind, component, examples
        As for `check`.

    Examples
    --------
    >>> from silvics.testing import assert_conforms
    >>> assert_conforms("selector", "top", examples=3)
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    report = check(kind, component, examples=examples)
    if report.failures:
        raise AssertionError(str(report))
