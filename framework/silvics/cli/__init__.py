"""The `silvics` command. It parses and prints; the work is done by the layers beneath.

Each command lives in the module of its name and imports what it needs when it runs, so that
`silvics --help` loads neither scikit-learn nor numba.
"""

import atexit
import gc
import importlib
import io
import os
import sys
import warnings
from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from silvics.errors import ComponentError

COMMANDS = (
    "compare", "reproduce", "fit", "predict", "show", "export", "shrink", "plugins", "new", "check",
    "compile",
)  # fmt: skip


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a second value for an option that takes one, where the first would be dropped."""
        given = self.make_parser(ctx).parse_args(args=list(args))[2]
        for option in given:
            if given.count(option) > 1 and not option.multiple:
                names = "/".join([*option.opts, *option.secondary_opts])
                ctx.fail(f"{names} is given {given.count(option)} times. Give it once.")
        return super().parse_args(ctx, args)


def _print_version(wanted: bool) -> None:
    if wanted:
        print("silvics", version("silvics"))
        raise typer.Exit


def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Decision trees and their ensembles, in which every method is a plugin."""


def build_app() -> typer.Typer:
    """The application, with every command."""
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name in COMMANDS:
        function = getattr(importlib.import_module(f"silvics.cli.{name}"), name)
        app.command(name, cls=_Command)(function)
    return app


def _run(arguments: list[str] | None) -> None:
    try:
        build_app()(arguments, prog_name="silvics")
    except SystemExit as stop:
        if isinstance(stop.__context__, BrokenPipeError):  # which typer turns into status 1
            raise stop.__context__ from None
        raise
    finally:
        sys.stdout.flush()


def main(arguments: list[str] | None = None) -> None:
    """Run a command. What a user can put right ends in one message and exit status 1."""
    # Imports make many objects that never become garbage; scanning them is a third of start-up.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows is not Unicode
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print("Warning:", message, file=sys.stderr)
        try:
            _run(arguments)
        except BrokenPipeError:  # the reader has all it wants, as with `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (ValueError, TypeError, OSError, ImportError, MemoryError, ComponentError) as error:
            if os.environ.get("SILVICS_TRACEBACK"):
                raise
            print("Error:", error, file=sys.stderr)
            sys.exit(1)
