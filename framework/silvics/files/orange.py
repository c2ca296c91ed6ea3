"""Orange's headers, which give each column a type and a role."""

import re

from silvics.files.head import Row
from silvics.files.raw import Declared, complete_names

_TYPES = {
    word: letter
    for letter, words in (
        ("C", "continuous c numeric n"),
        ("D", "discrete d categorical"),
        ("S", "string s text"),
        ("T", "time t"),
    )
    for word in words.split()
}
_ROLE_WORDS = {"class", "meta", "ignore", "weight"}
_ROLE = re.compile(r"class|meta|ignore|weight|[cmiw]|\S+=.*")
_BETWEEN_ROLES = re.compile(r"(?<!\\) +")  # a backslash keeps a space inside a flag
_PREFIXED = re.compile(r"(?:([cmiw]?[CDST]|[CDST]?[cmiw])#(?=\S))?(.*)", re.DOTALL)
_MISSING = ("NA", "nan", ".", "~")


def orange_header(rows: list[Row]) -> tuple[list[str], int, Declared] | None:
    """The names, the number of the first row of data, and what the header declares; or None.

    The header is three rows of names, types and roles, or one row of names such as cD#species.
    A column's code has a capital for its type and a small letter for its role.
    """
    codes, header, start = _codes_below(rows), rows[0].cells, rows[0].end + 2
    if not codes:
        prefixed = [_PREFIXED.findall(cell)[0] for cell in header]
        codes, header = [code for code, _ in prefixed], [name for _, name in prefixed]
        start = rows[0].end
    if not any(codes):
        return None
    names = complete_names(header)

    def having(letters: str, unless: str = "") -> list[str]:
        pairs = zip(names, map(set, codes))
        return [name for name, code in pairs if code & set(letters) and not code & set(unless)]

    declared = Declared(
        targets=having("c", unless="imSw"),
        nominal=having("D"),
        numeric=having("C"),
        ignored=having("imS"),
        weight=next(iter(having("w", unless="imS")), None),
        missing=_MISSING,
    )
    return names, start, declared


def _codes_below(rows: list[Row]) -> list[str]:
    """The codes in the second and third rows, or none if those are no types and roles."""
    below = {row.number - rows[0].end: row.cells for row in rows[1:3]}
    width = len(rows[0].cells)
    types, flags = below.get(0, [""] * width), below.get(1, [])
    roles = [_BETWEEN_ROLES.split(cell) if cell else [] for cell in flags]
    roles += [[]] * (width - len(flags))
    names_a_role = any(_ROLE_WORDS.intersection(own) for own in roles)
    is_header = (
        len(types) == width
        # A nominal column may list its values in place of its type.
        and all(each in _TYPES or not each or " " in each for each in types)
        and all(_ROLE.fullmatch(role) for own in roles for role in own)
        and (names_a_role or (any(each in _TYPES for each in types) and not all(roles)))
    )
    return [
        _TYPES.get(kind, kind and "D") + "".join(role[0] for role in own if "=" not in role)
        for kind, own in zip(types if is_header and len(rows) > 2 else (), roles)
    ]
