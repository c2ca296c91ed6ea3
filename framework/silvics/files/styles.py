"""Settling the decimal mark and the order of day and month, on which 1.200 and 01/02/2024 depend.

Such a cell is read as an option says, else as its own column shows, else as the training file
had it, else as the file's other columns show. Failing all of those, it is refused.
"""

import functools
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import attrs

from silvics.files import dates
from silvics.files.cells import Cells
from silvics.files.formats import Format
from silvics.files.options import ReadOptions, either, listing
from silvics.files.raw import RawTable

_MARKS = {"number": ".,", "date": "./-"}
_SUBJECTS = {"number": "decimal mark", "date": "order of day and month"}
_evolve = functools.lru_cache(attrs.evolve)  # in a wide file, most columns share a format


class _Clues(NamedTuple):
    """What the cells of a column show."""

    #: The styles that some cell proves, the most common first.
    shown: list[str]
    #: The distinct cells whose value depends on the style.
    ambiguous: Sequence[str] = ()
    #: The marks between the digits of its cells.
    marks: str = ""
    #: The style to assume if no column shows one.
    likely: str | None = None


def resolve_styles(
    formats: Mapping[str, Format],
    chunk: Mapping[str, Cells],
    table: RawTable,
    options: ReadOptions,
    is_first: bool = True,
) -> dict[str, Format]:
    """The formats with the styles by which a chunk is read. Only the first may overturn one."""
    order = {True: "day", False: "month", None: None}[options.get("day_first")]
    settled = dict(formats)
    for kind, stated in (("number", options.get("decimal")), ("date", order)):
        names = [name for name, form in formats.items() if form.kind == kind]
        clues = {name: _find_clues(chunk[name], kind, table) for name in names}
        shown = {each.shown[0] for each in clues.values() if each.shown}
        changed = [name for name in names if _contradicts(clues[name], formats[name])]
        if changed and not stated:
            what = _SUBJECTS[kind]
            if not is_first:
                raise ValueError(f"column {changed[0]!r} changes its {what}. Pass {_ways(kind)}")
            table.notes.append(f"in {listing(changed, 3)}, the {what} is not the training file's")
        for name, own in clues.items():
            form = formats[name]
            style: str | None
            # Points in a date outweigh what the other columns show.
            usual = min(shown) if len(shown) == 1 and own.likely != "day" else own.likely
            if stated and (own.ambiguous or not own.shown):
                style, marks = stated, _MARKS[kind]
            else:
                style, marks = _choose(form, own, usual, bool(changed))
            marks = "".join(mark for mark in _MARKS[kind] if mark in marks or mark == style)
            settled[name] = _evolve(form, style=style, marks=marks)
            _refuse_ambiguous(chunk[name], own, settled[name])
    return settled


def _choose(form: Format, own: _Clues, usual: str | None, differs: bool) -> tuple[str | None, str]:
    """A column's style and its marks, given the file's `usual` one, and whether any `differs`."""
    if own.shown and (form.style is None or _contradicts(own, form)):
        return own.shown[0], own.marks
    if form.style and form.style in (usual, *own.shown):
        return form.style, form.marks + own.marks
    if form.style and not differs:
        return form.style, form.marks
    if set(form.marks) - {form.style}:  # the training file read such cells, and this one disagrees
        return None, form.marks
    return usual, own.marks if usual else ""


def _contradicts(clues: _Clues, form: Format) -> bool:
    return bool(form.style and clues.shown and form.style not in clues.shown and not form.lenient)


def _refuse_ambiguous(cells: Cells, clues: _Clues, form: Format) -> None:
    known = set(form.marks if form.style else "")
    if known.issuperset(clues.marks):
        return
    if doubtful := {text for text in clues.ambiguous if _first_mark(text) not in known}:
        where = cells.locate([text in doubtful for text in cells.texts])
        what = _SUBJECTS[form.kind]
        raise ValueError(f"{where}, which does not show its {what}. Pass {_ways(form.kind)}")


def _ways(kind: str) -> str:
    return either("decimal", ".", ",") if kind == "number" else either("day_first")


def _first_mark(text: str) -> str:
    return str(re.findall(r"\d([.,/-])", text)[0])


def _find_clues(cells: Cells, kind: str, table: RawTable) -> _Clues:
    # Commas between cells suggest decimal points.
    likely = "." if kind == "number" and table.separator == "," else None
    if cells.typed:
        is_marked = kind == "number" and cells.raw.dtype.kind == "f" and table.decimal
        return _Clues([str(table.decimal)] if is_marked else [], likely=likely)
    if kind == "date":
        lines = "\n".join(cells.texts)
        shown = dates.shown_orders(lines)
        ambiguous = list(filter(dates.EITHER_ORDER.match, cells.texts))
        marks = "".join(sorted(set(dates.FIRST_MARK.findall(lines))))
        likely = "day" if marks == "." else None
    else:
        numbers = [(text, each) for text, each in zip(cells.texts, cells.numbers) if each]
        shown = Counter(each.mark for _, each in numbers if each.mark)
        ambiguous = [text for text, each in numbers if each.is_ambiguous]
        marks = "".join(mark for mark in ".," if any(mark in text for text, _ in numbers))
        has_whole = any(each.point == each.comma for _, each in numbers)
        if has_whole and any("." in text and text.endswith("0") for text in ambiguous):
            likely = None  # no program writes both 950 and 1.200 with a decimal point
    return _Clues([style for style, _ in shown.most_common()], ambiguous, marks, likely)
