"""`silvics plugins`: what is installed."""

from __future__ import annotations

import inspect
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from silvics.cli.plugin_files import PluginFiles, load_plugin_files
from silvics.errors import PluginWarning

if TYPE_CHECKING:
    from silvics.registry import Entry


def plugins(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Describe this component.")
    ] = None,
    plugin: PluginFiles = None,
) -> None:
    """List the installed components, or describe one."""
    from silvics.registry import KINDS

    with warnings.catch_warnings(action="ignore", category=PluginWarning):  # they are listed
        load_plugin_files(plugin)
        if name is None:
            sections = [*map(_listing, KINDS), _problems()]
        else:
            sections = [_description(entry) for entry in entries_named(name, KINDS)]
    print("\n\n".join(filter(None, map("\n".join, sections))))


def entries_named(name: str, kinds: Iterable[str]) -> list[Entry]:
    """Whatever has this name, of any of these kinds."""
    from silvics.registry import installed, suggest_entries

    entries = [entry for kind in kinds for entry in installed().entries(kind)]
    if named := [entry for entry in entries if entry.name == name]:
        return named
    known = suggest_entries(name, entries)
    hint = "A new plugin must be installed with pip, or given as --plugin FILE.py."
    lines = [f"There is no component named {name!r}. {known}", *installed().failures.values()]
    raise ValueError("\n".join([*lines, hint]))


def _listing(kind: str) -> Iterator[str]:
    from silvics.registry import installed

    if entries := installed().entries(kind):
        yield kind
        width = max(len(entry.name) for entry in entries)
        for entry in entries:
            yield f"  {entry.name:{width}}  {_summary(entry)}".rstrip()


def _problems() -> Iterator[str]:
    from silvics.registry import KINDS, installed

    clashes = []
    for kind in KINDS:
        for name in sorted({entry.name for entry in installed().entries(kind)}):
            try:
                installed().find(kind, name)
            except ValueError as clash:
                clashes.append(str(clash))
    if problems := [*installed().failures.values(), *clashes]:
        yield "problems"
        yield textwrap.indent("\n".join(problems), "  ")


def _summary(entry: Entry) -> str:
    return str(entry.factory.title) if entry.kind == "study" else entry.summary


def _description(entry: Entry) -> Iterator[str]:
    from silvics.registry import KINDS, declared, options_of

    options = {} if entry.kind == "study" else options_of(entry.factory)
    declarations = {
        name: value
        for name in KINDS[entry.kind].declarations
        if name not in options and (value := declared(entry.factory, name))
    }
    facts = {
        "options": _settings(options),
        "declares": _settings(declarations),
        "plugin": entry.plugin,
        "citation": entry.citation,
    }
    is_method = bool(KINDS[entry.kind].protocols)  # a library's docstring can run to pages
    about = inspect.getdoc(entry.factory) if is_method else _summary(entry)
    yield f"{entry.name} ({entry.kind})"
    yield textwrap.indent(f"{about}\n" if about else "", "  ")
    for label, fact in facts.items():
        yield f"  {label:10}{fact or 'none'}"


def _settings(values: dict[str, object]) -> str:
    required = inspect.Parameter.empty
    return ", ".join(
        f"{name} (required)" if value is required else f"{name}={value!r}"
        for name, value in values.items()
    )
