"""The options of every command that reads data files.

A reader's error names the option that settles it, so each such command must offer them all:

    @with_reading_options
    def fit(data: str, *, reading: dict[str, Any]) -> None:
        dataset = read_dataset(data, **reading)
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer

from silvics.cli.running import note


def _option(kind: object, flag: str, help: str) -> object:
    """The annotation of an option. Its `flag` may end in the name of its value."""
    name, _, value = flag.partition(" ")
    return Annotated[kind, typer.Option(name, help=help, metavar=value or None, show_default=False)]


_ONE, _MANY, _SWITCH = str | None, list[str] | None, bool | None
_OPTIONS = {
    "target": _option(
        _ONE,
        "--target COL",
        "The column of labels, by name or by position from 1. "
        "Default: the one named class, target or label, else the last.",
    ),
    "weight": _option(_ONE, "--weight COL", "A column of row weights, for fitting and scoring."),
    "drop": _option(_MANY, "--drop COL", "Leave a column out."),
    "nominal": _option(_MANY, "--nominal COL", "Keep a column, as categories spelled as written."),
    "numeric": _option(_MANY, "--numeric COL", "Keep a column, as numbers; its words are missing."),
    "missing": _option(_MANY, "--missing VALUE", "A value that marks a gap, such as -200."),
    "header": _option(_SWITCH, "--header/--no-header", "Whether the first row names the columns."),
    "decimal": _option(_ONE, "--decimal MARK", "The decimal mark, '.' or ','."),
    "day_first": _option(_SWITCH, "--day-first/--month-first", "How to read the date 01/02/2024."),
    "first_year": _option(
        int | None, "--first-year YEAR", "The earliest year that two digits stand for."
    ),
    "encoding": _option(_ONE, "--encoding NAME", "The text encoding, such as cp1250."),
    "sheet": _option(_ONE, "--sheet NAME", "The sheet of a workbook to read."),
}
_OPPOSITES = {"header": "--no-header", "day_first": "--month-first"}


def _as_flag(name: str, value: object) -> str:
    if value is False:
        return _OPPOSITES[name]
    flag = "--" + name.replace("_", "-")
    return flag if value is None or value is True else f"{flag} {value!r}"


def note_reading(source: str, notes: Sequence[str]) -> None:
    """Say what was skipped or changed in a file, if anything was."""
    if notes:
        note(f"{source}: {'; '.join(notes)}")


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options to `command`, whose parameter `reading` gets those that were given."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        from silvics.files import spelling_options

        options = {name: arguments.pop(name) for name in _OPTIONS}
        given = {name: value for name, value in options.items() if value not in (None, [])}
        with spelling_options(_as_flag):
            command(**arguments, reading=given)

    signature = inspect.signature(command)
    parameters = [value for name, value in signature.parameters.items() if name != "reading"] + [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)
        for name, option in _OPTIONS.items()
    ]
    # typer finds a command's options in its signature and its annotations.
    vars(run)["__signature__"] = signature.replace(parameters=parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
