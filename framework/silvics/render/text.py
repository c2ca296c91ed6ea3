"""A tree as indented text, and as if-then rules."""

from collections.abc import Iterator

from silvics.render.conditions import Condition, Range, narrowed
from silvics.render.outline import Outline, Step
from silvics.render.wording import Wording, quoted

#: Deeper lines give their depth as a number, or a deep tree's text would grow with its square.
_DEEPEST_INDENT = 30


def as_text(outlines: list[Outline]) -> str:
    """A line for each branch."""
    parts = [_part(outline, _lines(outline)) for outline in outlines]
    notes = dict.fromkeys(f"{note}\n" for outline in outlines for note in outline.notes)
    return "\n".join([*parts, "".join(notes)] if notes else parts)


def as_rules(outlines: list[Outline]) -> str:
    """A rule for each place where a row can end. In each tree a row meets exactly one."""
    first, trees = outlines[0], [outline.tree for outline in outlines]
    tested = {at for tree in trees for at in tree.feature.tolist()}
    projected = {at for tree in trees if tree.projections for at in tree.projections.features}
    legends = [
        Wording(feature, exact=True).legend(at in projected)
        for at, feature in enumerate(first.model.schema.features)
        if at in tested or at in projected
    ]
    if (bias := first.model.pool.bias) is not None:
        legends.append(f"{first.formula}\nbias = {first.vector(bias)}\n")
    parts = [_part(outline, _rules(outline)) for outline in outlines]
    return "\n".join([*parts, *filter(None, legends)])


def _part(outline: Outline, lines: Iterator[str]) -> str:
    return "".join(f"{line}\n" for line in (outline.heading, *lines) if line)


def _outcome(outline: Outline, node: int) -> str:
    return f"{quoted(outline.label(node))} ({outline.figures(node)})"


def _lines(outline: Outline) -> Iterator[str]:
    if not outline.opened:
        yield _outcome(outline, 0)
    for step in outline.steps():
        if step.condition is not None and step.condition.possible:
            yield _indent(step.depth) + _line(outline, step, step.condition)


def _indent(depth: int) -> str:
    if depth <= _DEEPEST_INDENT:
        return "|   " * (depth - 1)
    return "|   " * _DEEPEST_INDENT + f"[depth {depth}] "


def _line(outline: Outline, step: Step, condition: Condition) -> str:
    if step.node == step.parent:
        return f"otherwise: {_outcome(outline, step.node)}"
    test = outline.wording(step.parent).sentence(condition)
    if step.node in outline.opened:
        return f"{test} (n={outline.weight(step.node)})"
    return f"{test}: {_outcome(outline, step.node)} {outline.folded(step.node)}".rstrip()


def _rules(outline: Outline) -> Iterator[str]:
    """The conditions on a feature are merged, so a rule's length does not grow with its depth."""
    tree = outline.tree
    stack: list[tuple[int, bool, dict[int, tuple[Condition, str]]]] = [(0, False, {})]
    while stack:
        node, stops, path = stack.pop()
        if stops or not tree.n_children[node]:
            clauses = " and ".join(clause for _, clause in path.values() if clause)
            yield f"IF {clauses or 'true'} THEN {_consequence(outline, node)}"
            continue
        feature, wording = int(tree.feature[node]), outline.wording(node, exact=True)
        before = path[feature][0] if feature in path else None
        for condition, child in reversed(outline.branches(node)):
            if (merged := narrowed(before, condition)).possible:
                known = {**path, feature: (merged, _clause(wording, merged))}
                stack.append((child, child == node, known))


def _clause(wording: Wording, condition: Condition) -> str:
    if condition == Range(None, float("inf"), True):
        return ""
    first, *others = wording.alternatives(condition)
    return f"({' or '.join([first, *others])})" if others else first


def _consequence(outline: Outline, node: int) -> str:
    """A lone tree gives a class. A member of an ensemble gives values, which are to be added."""
    if outline.model.is_regression:
        return f"{outline.vector(outline.values[node])} ({outline.figures(node)})"
    return outline.vector(outline.values[node]) if outline.heading else _outcome(outline, node)
