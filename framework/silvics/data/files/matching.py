"""Which column of a file is which feature of a fitted model."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

from silvics.data.files.table import Table, default_position, listing, name_key

Match = tuple[list[str], str | None]
"""The file's column for each feature, and for the target if it is there."""


def match_by_name(table: Table, features: Collection[str]) -> Mapping[str, str]:
    """The file's column for each feature that has one."""
    exact = set(table.names).intersection(features)
    columns, wanted = defaultdict(list), defaultdict(list)
    for names, groups in ((table.names, columns), (features, wanted)):
        for name in names:
            if name not in exact:
                groups[name_key(name)].append(name)
    loose = {
        names[0]: columns[key][0] for key, names in wanted.items() if len(names) == 1 == len(columns[key])
    }
    return {name: name for name in exact} | loose


def match_by_position(
    names: list[str],
    features: Sequence[str],
    holds_features: Callable[[list[str]], bool],
    holds_labels: Callable[[str], bool],
    holds_identifiers: Callable[[str], bool],
) -> Match:
    """Find the `features`, in order, among the columns, beside a target and an identifier.

    With a column to spare there are several ways to do so, and the cells must single one out.
    """
    spare = len(names) - len(features)
    if spare == 0:
        return names, None
    ways: list[Match] = []
    if all(map(default_position, features)) and set(features) <= set(names):
        # The model was fitted on a file without a header, which this one may be laid out like.
        others = [name for name in names if name not in features]
        if labels := [name for name in others if holds_labels(name)]:
            return list(features), labels[-1]
        ways.append((list(features), None))
    if spare == 1:
        ways += [(names[:-1], names[-1]), (names[1:], names[0]), (names[1:], None)]
    elif spare == 2:
        ways += [(names[1:-1], names[-1]), (names[2:], names[1])]

    def is_possible(columns: list[str], target: str | None) -> bool:
        has_identifier = names[0] != target and names[0] not in columns
        return (
            (target is None or holds_labels(target))
            and (not has_identifier or holds_identifiers(names[0]))
            and holds_features(columns)
        )

    possible = [way for way in ways if is_possible(*way)]
    if len({tuple(columns) for columns, _ in possible}) == 1:
        return possible[0]
    advice = "Name the others with --target and --drop" if spare > 0 else "Add the missing ones"
    raise ValueError(
        f"it has {len(names)} columns that go by position, and the model has {len(features)} "
        f"features: {listing(features)}. {advice}"
    )
