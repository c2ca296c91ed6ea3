"""Write the figures and tables of a run into the manual."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
#: What this run has measured: a text for each row of the short table, and each table's lines.
FIGURES, TABLES = {}, {}


def report(work, measured):
    """A figure for the row of performance.md whose first cell is `work`."""
    FIGURES[work] = measured


def write(machine):
    """Replace the figures, and the tables that stand under a heading of their title."""
    summary, by_set = DOCS / "performance.md", DOCS / "performance-by-set.md"
    text = summary.read_text(encoding="utf-8")
    for work, measured in FIGURES.items():
        text = _replaced(text, rf"^\| {re.escape(work)} \| ([^|]*) \|", measured)
    text = _replaced(text, r"^The last run was on (.*)\.$", machine)
    summary.write_text(text, encoding="utf-8")
    text = by_set.read_text(encoding="utf-8")
    for title, lines in TABLES.items():
        if f"\n## {title}\n" in text:
            table = rf"^## {re.escape(title)}\n(?:(?!\|).*\n)*((?:\|.*\n)+)"
            text = _replaced(text, table, "".join(f"{line}\n" for line in lines))
    by_set.write_text(text, encoding="utf-8")


def _replaced(text, pattern, new):
    """The text with `new` in the place of the pattern's group."""
    found = re.search(pattern, text, re.MULTILINE)
    if not found:
        raise LookupError(f"the page has no place that matches {pattern}")
    return text[: found.start(1)] + new + text[found.end(1) :]
