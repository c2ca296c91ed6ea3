"""The laws of a diversity measure."""

import functools
from collections.abc import Iterator

import numpy as np
from hypothesis import strategies as st

from silvics.ensemble.evidence import Evidence
from silvics.ensemble.measuring import needs_labels
from silvics.protocols import AnyMeasure
from silvics.registry import declared, suggest
from silvics.testing import strategies
from silvics.testing.assertions import at_most, close, require, require_same
from silvics.testing.laws import Case, Finding, Law, basic_laws, member_laws


def laws(measure: AnyMeasure, regression: bool) -> Iterator[Law | Finding]:
    axioms = declared(measure, "axioms", ())
    if not isinstance(axioms, tuple | list | set | frozenset):
        yield Finding("FAILED", "declares its axioms as a tuple of words", f"They are {axioms!r}")
        return
    cases = functools.partial(_cases, regression)
    yield from basic_laws("gives a finite distance between every two trees", _answer, cases(1))
    yield from member_laws(measure, _answer, cases(2))
    if not needs_labels(measure):
        yield Law("needs no true labels, as it declares none", _needs_no_labels, cases(2))
    for axiom in axioms:
        if axiom in _AXIOMS:
            statement, test, n_trees = _AXIOMS[axiom]
            yield Law(f"declared {axiom}: {statement}", test, cases(n_trees))
        else:
            yield Finding(
                "FAILED", f"declared {axiom}: no such axiom", suggest(str(axiom), _AXIOMS)
            )


@functools.cache
def _cases(regression: bool, min_trees: int) -> st.SearchStrategy[Case]:
    return st.fixed_dictionaries({"evidence": strategies.evidence(min_trees, regression)})


def _answer(measure: AnyMeasure, evidence: Evidence) -> Case:
    return {f"from tree {tree}": row for tree, row in enumerate(evidence.distances(measure))}


def _needs_no_labels(measure: AnyMeasure, evidence: Evidence) -> None:
    table = evidence.table
    unlabelled = evidence.on(table.with_values(table.values).with_weights(table.weights))
    require_same(_answer(measure, evidence), _answer(measure, unlabelled), "without the labels")


def _symmetric(measure: AnyMeasure, evidence: Evidence) -> None:
    # The framework trusts this axiom and mirrors half of the matrix, so the pool is turned round.
    forth = evidence.distances(measure)
    back = evidence.only(np.arange(evidence.n_trees)[::-1]).distances(measure)[::-1, ::-1]
    for a, b in np.argwhere(forth != back.T):
        otherwise = "d({a}, {b}) = {ab}, but d({b}, {a}) = {ba}"
        require(close(forth[a, b], back[b, a]), otherwise, a=a, b=b, ab=forth[a, b], ba=back[b, a])


def _non_negative(measure: AnyMeasure, evidence: Evidence) -> None:
    d = evidence.distances(measure)
    for a, b in np.argwhere(d < 0):
        require(at_most(0, d[a, b]), "d({a}, {b}) = {d}", a=a, b=b, d=d[a, b])


def _zero_to_itself(measure: AnyMeasure, evidence: Evidence) -> None:
    # Against a copy too, since a matrix may simply leave its diagonal at 0.
    twice = evidence.only(np.tile(np.arange(evidence.n_trees), 2)).distances(measure)
    for a in range(evidence.n_trees):
        distance = max(twice[a, a], twice[a, a + evidence.n_trees], key=abs)
        require(close(distance, 0), "Tree {a} is {d} from a copy of itself", a=a, d=distance)


def _zero_only_if_identical(measure: AnyMeasure, evidence: Evidence) -> None:
    together = evidence.nodes[:, :, None] == evidence.nodes[:, None, :]
    labels = np.array([evidence.partition(tree).labels for tree in range(evidence.n_trees)])
    for a, b in np.argwhere(evidence.distances(measure) == 0):
        for what, arrays in {"blocks": together, "labels": labels}.items():
            otherwise = "d({a}, {b}) = 0, but the two trees' {what} differ"
            require(np.array_equal(arrays[a], arrays[b]), otherwise, a=a, b=b, what=what)


def _triangle(measure: AnyMeasure, evidence: Evidence) -> None:
    d = evidence.distances(measure)
    for a, b, c in np.argwhere(d[:, None, :] > d[:, :, None] + d):
        otherwise = "d({a}, {c}) = {ac}, which exceeds d({a}, {b}) + d({b}, {c}) = {ab} + {bc}"
        holds = len({a, b, c}) < 3 or at_most(d[a, c], d[a, b] + d[b, c])
        require(holds, otherwise, a=a, b=b, c=c, ac=d[a, c], ab=d[a, b], bc=d[b, c])


#: What each axiom says, its test, and the fewest trees that can break it.
_AXIOMS = {
    "symmetric": ("d(a, b) = d(b, a)", _symmetric, 2),
    "non_negative": ("d(a, b) >= 0", _non_negative, 2),
    "zero_to_itself": ("d(a, a) = 0", _zero_to_itself, 1),
    "zero_only_if_identical": ("0 only for the same blocks and labels", _zero_only_if_identical, 2),
    "triangle": ("d(a, c) <= d(a, b) + d(b, c)", _triangle, 3),
}
