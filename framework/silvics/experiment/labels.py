"""Short labels for models whose names are too long for a table."""

import re
from collections import Counter
from collections.abc import Iterable

LONGEST = 24


def short_labels(names: Iterable[str]) -> dict[str, str]:
    """A distinct label for each name.

    A long spec is cut down to its first word and the values that set it apart from its like:
    `ensemble(pool=bagging, selector=cluster(measure=kappa))` may become `ensemble kappa`.
    """
    words = {name: _words(name) for name in names}
    labels = {
        name: name if len(name) <= LONGEST else _label(words[name], list(words.values()))
        for name in words
    }
    uses = Counter(labels.values())
    return {
        name: label if uses[label] == 1 or label == name else f"{label[: LONGEST - 4]} #{number}"
        for number, (name, label) in enumerate(labels.items(), start=1)
    }


def _words(name: str) -> list[str]:
    """The head of a spec and its values, without the names of its options."""
    if "(" not in name:
        return [name]
    name = name.removeprefix("sklearn(")  # the estimator's own name says enough
    return re.findall(r"[^\s(),'\"\[\]]+", re.sub(r"\w+\s*=", " ", name)) or [name]


def _label(words: list[str], everyone: list[list[str]]) -> str:
    head, *values = words
    alike = [other[1:] for other in everyone if other[0] == head]

    def distinctive(among: list[str]) -> list[str]:
        return [value for value in among if not all(value in other for other in alike)]

    has_room = all(len(" ".join([head, *distinctive(other)])) <= LONGEST for other in alike)
    label = " ".join([head] * has_room + distinctive(values)) or head
    if len(alike) == 1:  # nothing sets it apart, and its first word alone would say too little
        label = " ".join([head, *filter(str.isidentifier, values)])
    return label if len(label) <= LONGEST else f"{label[: LONGEST - 3].rstrip()}..."
