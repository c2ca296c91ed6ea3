"""What the two drawings share: the boxes, their words and their colours."""

import textwrap
from typing import NamedTuple

from silvics.render.outline import Outline
from silvics.render.wording import bare

#: Okabe and Ito's colours, which stay apart under colour blindness, then three more.
COLOURS = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#c9bd1e", "#7b52ab",
    "#8c564b", "#555555",
)  # fmt: skip
_WRAPPER = textwrap.TextWrapper(30, max_lines=8, placeholder="…", break_on_hyphens=False)


class Box(NamedTuple):
    """A node to draw, with the `branch` that leads to it."""

    node: int
    parent: int
    branch: str
    title: str  #: the feature of an open node, else what it predicts
    detail: str
    fill: str
    stroke: str


def boxes(outline: Outline) -> list[Box]:
    """The nodes that are shown, each before its children."""
    found = []
    for node, _, parent, condition in outline.steps():
        if node == parent:
            continue
        branch = "" if condition is None else outline.wording(parent).caption(condition)
        label, figures = bare(outline.label(node)), outline.figures(node)
        if node in outline.opened:
            detail = f"{_clipped(label)}: {figures}"
            look = bare(outline.feature(node).name), detail, "#ffffff", "#777777"
        else:
            first_target = outline.model.schema.by_target(outline.values[node])[0]
            colour = colour_of(int(first_target.argmax()))
            look = label, f"{figures} {outline.folded(node)}".rstrip(), _tint(colour), colour
        found.append(Box(node, parent, branch, *look))
    return found


def footnotes(outline: Outline) -> list[str]:
    """What a reader needs to follow any row through the picture."""
    key = "p is the probability of the node's class, and n its training weight."
    if outline.model.is_regression:
        verb = "adds" if outline.has_scores else "predicts"
        key = f"A node shows the number that it {verb}, and n is its training weight."
    elif outline.has_scores:
        key = "A node shows its highest score and that score's class, and n is its training weight."
    notes = [key, *outline.notes]
    if any(outline.feature(node).nominal for node in outline.opened):
        notes.append("A value that has no branch stops at the node, and takes its prediction.")
    if len(outline.opened) < outline.tree.n_nodes - outline.tree.n_leaves:
        notes.append(
            f"A [count] marks a folded subtree. In all there are {outline.tree.n_leaves:,} leaves."
        )
    return notes


def colour_of(class_position: int) -> str:
    return COLOURS[class_position % len(COLOURS)]


def wrapped(text: str) -> list[str]:
    """A few short lines, which end in an ellipsis if the text is too long for them."""
    return _WRAPPER.wrap(text) or [""]


def _clipped(label: str) -> str:
    return label if len(label) <= 16 else f"{label[:15]}…"


def _tint(colour: str) -> str:
    return "#" + bytes(255 - (255 - part) // 6 for part in bytes.fromhex(colour[1:])).hex()
