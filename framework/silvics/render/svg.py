"""A tree drawn as SVG, with no help from Graphviz.

The tree grows from left to right and each subtree has a horizontal band to itself. So nothing
overlaps, words stay level, and a split with many branches makes the picture taller, not wider.
"""

import unicodedata
from collections.abc import Iterator
from html import escape

import attrs
import numpy as np

from silvics.arrays import Floats
from silvics.render.outline import Outline
from silvics.render.picture import COLOURS, Box, boxes, colour_of, footnotes, wrapped
from silvics.render.wording import bare

# Lengths in pixels.
_FONT, _SMALL_FONT, _LINE = 13, 11, 15
_MARGIN, _PADDING, _GAP, _STUB, _BAR = 16, 7, 7, 12, 4
_GREY = "#555555"


class Drawing(str):
    """SVG text, which a notebook shows as a picture."""

    def _repr_svg_(self) -> str:
        return str(self)


@attrs.define
class _Place:
    """Where a box goes. `x` is its left edge, and `y` its middle."""

    box: Box
    title: list[str]
    branch: list[str]
    children: list["_Place"] = attrs.Factory(list)
    x: float = _MARGIN
    y: float = 0
    top: float = 0  #: of its subtree's band
    band: float = 0

    @property
    def width(self) -> float:
        title, detail = 1.08 * _width(self.title, _FONT), _width([self.box.detail], _SMALL_FONT)
        return max(title, detail) + 2 * _PADDING

    @property
    def height(self) -> float:
        return (len(self.title) + 1) * _LINE + _BAR + _PADDING


def as_svg(outline: Outline) -> Drawing:
    """A picture that stands alone, with a key to its colours and notes on how to read it."""
    heading = [outline.heading] if outline.heading else []
    places = _lay_out(boxes(outline), top=_MARGIN + 2 * _LINE * len(heading))
    parts = [_text(heading, _MARGIN, _MARGIN + _LINE / 2, _FONT, 'font-weight="bold"')]
    has_bars = not outline.has_scores and outline.tree.n_targets == 1
    bars = outline.values[:, : len(outline.model.classes) * has_bars]  # none in regression
    for place in places:
        parts += [*_branches(place), _box(place, bars[place.box.node])]
    notes = footnotes(outline)
    width = max(_MARGIN + _width(notes, _SMALL_FONT), *(each.x + each.width for each in places))
    key, y = _key(outline, width, places[0].top + places[0].band + _LINE)
    middle = y + len(notes) * _LINE / 2
    parts += [*key, _text(notes, _MARGIN, middle, _SMALL_FONT, f'fill="{_GREY}"')]
    width, height = round(width + _MARGIN), round(y + len(notes) * _LINE + _MARGIN)
    return Drawing(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif">\n'
        f"{_rectangle(0, 0, width, height, '#ffffff')}\n" + "\n".join(parts) + "\n</svg>\n"
    )


def _lay_out(shown: list[Box], top: float) -> list[_Place]:
    by_node = {box.node: _Place(box, wrapped(box.title), wrapped(box.branch)) for box in shown}
    places = list(by_node.values())
    for place in places[1:]:
        by_node[place.box.parent].children.append(place)
    for place in reversed(places):
        own = max(place.height, len(place.branch) * _LINE) + _GAP
        place.band = max(own, sum(child.band for child in place.children))
    places[0].top = top
    for place in places:
        _place_children(place)
    for place in reversed(places):
        ends = place.children[:1] + place.children[-1:]
        middle = sum(end.y for end in ends) / 2 if ends else place.top + place.band / 2
        reach = (max(place.height, len(place.branch) * _LINE) + _GAP) / 2
        place.y = min(max(middle, place.top + reach), place.top + place.band - reach)
    return places


def _place_children(place: _Place) -> None:
    words = _width([line for child in place.children for line in child.branch], _FONT)
    x = place.x + place.width + words + 4 * _STUB
    top = place.top + (place.band - sum(child.band for child in place.children)) / 2
    for child in place.children:
        child.x, child.top = x, top
        top += child.band


def _width(lines: list[str], font: int) -> float:
    """A generous guess, since the font is the viewer's."""
    return font * max((sum(map(_advance, line)) for line in lines), default=0)


def _advance(character: str) -> float:
    if character in "mwMW@%…" or unicodedata.east_asian_width(character) in "WF":
        return 1.0
    return 0.32 if character in " ,.:;'|!()ijlft" else 0.74 if character.isupper() else 0.6


def _branches(place: _Place) -> Iterator[str]:
    """A fork to each child, with a gap in the line for the branch's words."""
    right = place.x + place.width
    for child in place.children:
        start = right + 2 * _STUB
        resume = start + _width(child.branch, _FONT) + _PADDING
        path = f"M{right:.1f} {place.y:.1f}h{_STUB}V{child.y:.1f}h{_STUB - 4}"
        path += f"M{resume:.1f} {child.y:.1f}H{child.x:.1f}"
        yield f'<path d="{path}" fill="none" stroke="#999999"/>'
        yield _group(child.box.branch, _text(child.branch, start, child.y, _FONT))


def _box(place: _Place, shares: Floats) -> str:
    """A node's words, over a bar of its class shares."""
    box, left, inner = place.box, place.x + _PADDING, place.width - 2 * _PADDING
    top = place.y - place.height / 2
    look = f'rx="4" stroke="{box.stroke}"'
    below_title = top + 2 + len(place.title) * _LINE
    parts = [
        _rectangle(place.x, top, place.width, place.height, box.fill, look),
        _text(place.title, left, (top + 2 + below_title) / 2, _FONT, 'font-weight="bold"'),
        _text([box.detail], left, below_title + _LINE / 2, _SMALL_FONT, f'fill="{_GREY}"'),
    ]
    starts = left + inner * (shares.cumsum() - shares)
    for at in np.flatnonzero(shares * inner > 0.2).tolist():
        y = below_title + _LINE + 1
        parts.append(_rectangle(starts[at], y, inner * shares[at], _BAR, colour_of(at)))
    return _group(f"Node {box.node}: {box.title}", *parts)


def _key(outline: Outline, width: float, y: float) -> tuple[list[str], float]:
    """The colour of each class, unless colours repeat; and the height at which the key ends."""
    classes = outline.model.schema.by_target(outline.model.classes)[0]
    parts, x = [], float(_MARGIN)
    for at, label in enumerate(classes if len(classes) <= len(COLOURS) else ()):
        words = wrapped(bare(label))
        words = [words[0] + "…" * (len(words) > 1)]
        needed = 2 * _LINE + _width(words, _SMALL_FONT)
        if x + needed > width:
            x, y = _MARGIN, y + _LINE
        parts.append(_rectangle(x, y - 5, 10, 10, colour_of(at)))
        parts.append(_text(words, x + _LINE, y, _SMALL_FONT))
        x += needed
    return parts, y + _LINE * bool(parts)


def _group(tooltip: str, *parts: str) -> str:
    return f"<g><title>{escape(tooltip)}</title>{''.join(parts)}</g>"


def _rectangle(x: float, y: float, width: float, height: float, fill: str, look: str = "") -> str:
    size = f'width="{width:.1f}" height="{height:.1f}"'
    return f'<rect x="{x:.1f}" y="{y:.1f}" {size} fill="{fill}" {look}/>'


def _text(lines: list[str], x: float, middle: float, font: int, look: str = "") -> str:
    first = middle - (len(lines) - 1) * _LINE / 2 + 0.35 * font
    return "".join(
        f'<text x="{x:.1f}" y="{first + at * _LINE:.1f}" font-size="{font}" {look}>'
        f"{escape(line)}</text>"
        for at, line in enumerate(lines)
    )
