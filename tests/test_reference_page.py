"""docs/reference.md keeps up with the public names and the commands."""

import re
from pathlib import Path

import pytest
import typer.main

import silvics
from silvics.cli import build_app

DOCS = Path(__file__).parents[1] / "docs"
PAGE = (DOCS / "reference.md").read_text(encoding="utf-8")
COMMANDS = typer.main.get_command(build_app()).commands


def options_in(text):
    return set(re.findall(r"`(--[\w-]+)`", text))


def test_every_public_name_is_listed():
    stub = Path(silvics.__file__).with_suffix(".pyi").read_text(encoding="utf-8")
    names = {*re.findall(r"(\w+) as \1\b", stub), *silvics.plots.__all__}
    assert "TreeClassifier" in names
    assert names - set(re.findall(r"`(\w+)`", PAGE)) == set()


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_is_listed_with_exactly_its_options(name):
    row = re.search(rf"^\| \[`{name}\b.*", PAGE.partition("## Commands")[2], re.MULTILINE)[0]
    reading = re.search(r'"Reading" stands for.*?\n\n', PAGE, re.DOTALL)[0]
    listed = options_in(row + reading if row.endswith("reading |") else row)
    flags = {flag for each in COMMANDS[name].params for flag in (*each.opts, *each.secondary_opts)}
    assert listed == {flag for flag in flags if flag.startswith("--")}


@pytest.mark.parametrize("page", ["reference.md", "glossary.md"])
def test_every_link_leads_to_a_page_and_its_heading(page):
    links = re.findall(r"\]\(([^)#]+)#?([^)]*)\)", (DOCS / page).read_text(encoding="utf-8"))
    assert links
    for target, anchor in links:
        headings = re.findall(r"^#+ (.*)", (DOCS / target).read_text(encoding="utf-8"), re.M)
        anchors = {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}
        assert anchor in {"", *anchors}, f"{target}#{anchor}"
