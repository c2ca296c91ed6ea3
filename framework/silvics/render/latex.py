"""A tree for one column of a paper, in LaTeX that needs no package.

Each node is a line, joined to its parent by rules. So the tree grows down the column and not
across it, and its type keeps its size. TeX itself fits the lines to the width at hand.
"""

import re
from collections.abc import Iterator

from silvics.render.outline import Outline, Step
from silvics.render.picture import footnotes
from silvics.render.tex import breakable, document, escaped
from silvics.render.wording import bare

_LONGEST_TEXT = 240  # characters; as many as the drawings show
_MINUS = re.compile(r"(?<!\d)-")  # and not the hyphen of a date

# A vertical rule of no stated height or depth is as tall as its line, also one that wraps.
_MACROS = r"""\parindent=0pt \parskip=0pt \parfillskip=0pt plus1fil
\def\Rail{\vrule\kern\dimexpr\Step-.4pt\relax}\def\Gap{\kern\Step}
\def\Arm{\vrule width\dimexpr\Step-.4pt\relax height.6ex depth\dimexpr.4pt-.6ex\relax}
\def\Tee{\vrule\Arm}\def\Elbow{\vrule depth\dimexpr.4pt-.6ex\relax\Arm}
\def\Line#1#2#3#4#5{\nointerlineskip\hbox{\kern2pt#1\setbox0\hbox{#1}%
  \vtop{\hsize=\dimexpr\linewidth-\wd0-2pt\relax \leftskip=.2em \rightskip=\Figures plus6em
  \emergencystretch=\hsize \noindent\strut#2\nobreak\hfil\penalty0\ \hbox{}\nobreak#3\kern.3em
  \Label{#4}\strut\rlap{\hbox to\Figures{#5}}}}\penalty0 }
\def\Label#1{\setbox0\hbox{#1}\dimen0=\dimexpr\hsize-\Figures-1em\relax
  \ifdim\wd0<\dimen0 \box0 \else
  \vbox{\hsize=\dimen0 \leftskip=0pt plus1fill \rightskip=0pt \noindent\strut#1}\fi}
\def\Node#1#2#3#4{\Line{#1}{#2}\hfill{#3}{#4}}
\def\Leaf#1#2#3#4{\Line{#1}{#2}{\leaders\hbox to.5em{\hss.\hss}\hfill}{\bfseries#3}{#4}}"""

# By itself, the file makes a page that is a column wide and as tall as the tree, within limits.
_OPENING = r"\setbox1\vbox\bgroup\hsize=240pt \linewidth=\hsize"
_CLOSING = r"""\par\egroup\hoffset=-1in \voffset=-1in \vbadness=10000
  \ifdefined\directlua \let\pdfpagewidth\pagewidth \let\pdfpageheight\pageheight \fi
  \loop \setbox3\vsplit1 to5000pt \setbox3\vbox{\kern1pt\unvbox3\kern1pt}
    \pdfpagewidth=\wd3 \pdfpageheight=\ht3 \shipout\box3 \unless\ifvoid1 \repeat
  """


def as_latex(outline: Outline) -> str:
    r"""A file that a paper can `\input`, and that by itself compiles to a cropped page."""
    steps = [step for step in outline.steps() if step.node != step.parent]
    depth = max(step.depth for step in steps)
    widest = max((outline.weight(step.node) for step in steps), key=len)
    is_regression = outline.model.is_regression
    title, room = ("score", 4.2) if outline.has_scores else ("$p$", 2.6)
    room = 0 if is_regression else room * outline.tree.n_targets
    heading = _figures("" if is_regression else title, "$n$")
    lines = [
        r"\par\begingroup\footnotesize",
        rf"\def\Step{{\dimexpr\ifdim{depth + 1}em<.4\linewidth 1em\else.4\linewidth/{depth + 1}"
        r"\fi\relax}",
        rf"\def\Count{{{0.55 * len(widest) + 0.8:.2f}em}}"
        rf"\def\Figures{{\dimexpr\Count+{room:g}em\relax}}",
        _MACROS,
        r"\hrule width\linewidth\kern2pt",
        rf"\Node{{}}{{{escaped(outline.heading)}}}{{{'Value' if is_regression else 'Class'}}}"
        rf"{{{heading}}}",
        r"\kern1pt\hrule width\linewidth\kern2pt",
        *_nodes(outline, steps),
        r"\kern2pt\hrule width\linewidth\kern3pt",
        rf"\scriptsize\raggedright {breakable(' '.join(footnotes(outline)))}\par",
        r"\endgroup",
    ]
    return document("\n".join(lines), opening=_OPENING, closing=_CLOSING)


def _nodes(outline: Outline, steps: list[Step]) -> Iterator[str]:
    last_child = {step.parent: step.node for step in steps}
    rails: list[str] = []
    for step, label in zip(steps, _labels(outline, steps)):
        node, lead = step.node, ""
        if step.depth:
            is_last = last_child[step.parent] == node
            del rails[step.depth - 1 :]
            lead = "".join(rails) + (r"\Elbow" if is_last else r"\Tee")
            rails.append(r"\Gap" if is_last else r"\Rail")
        words = f"{_branch(outline, step)} {outline.folded(node)}".rstrip()
        parts = (
            lead,
            breakable(words),
            breakable(label),
            _figures(escaped(_MINUS.sub("−", outline.strength(node))), outline.weight(node)),
        )
        macro = r"\Node" if node in outline.opened else r"\Leaf"
        yield macro + "".join(f"{{{part}}}" for part in parts)


def _labels(outline: Outline, steps: list[Step]) -> list[str]:
    """Numbers get the same count of decimals, so that their points line up."""
    labels = [_clipped(bare(outline.label(step.node))) for step in steps]
    if not outline.model.is_regression or outline.tree.n_targets > 1:
        return labels
    if not any("e" in label for label in labels):
        decimals = max(len(label.partition(".")[2].rstrip("0")) for label in labels)
        labels = [f"{float(label):.{decimals}f}" for label in labels]
    return [_MINUS.sub("−", label) for label in labels]


def _branch(outline: Outline, step: Step) -> str:
    if step.condition is None:
        return "All rows"
    feature = outline.feature(step.parent)
    caption = outline.wording(step.parent).caption(step.condition)
    if not feature.source.nominal:
        caption = _MINUS.sub("−", caption)
    lists_values = feature.ranked or (feature.nominal and feature.encoding is None)
    return f"{_clipped(bare(feature.name))}{':' if lists_values else ''} {_clipped(caption)}"


def _figures(share: str, weight: str) -> str:
    return rf"\hfil {share}\hbox to\Count{{\hss {weight}}}"


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 1]}…"
