"""`silvics check`: run the conformance kit."""

import os
import tempfile
from typing import Annotated

import typer

from silvics.cli.plugin_files import PluginFiles, load_plugin_files
from silvics.cli.plugins import entries_named


def check(
    spec: Annotated[
        str, typer.Argument(metavar="NAME", help="A component's name, or name(option=value).")
    ],
    examples: Annotated[
        int, typer.Option(metavar="N", min=1, help="How many cases to try for each law.")
    ] = 100,
    plugin: PluginFiles = None,
) -> None:
    """Test that a component keeps to its protocol and to what it declares."""
    load_plugin_files(plugin)
    passed = True
    with tempfile.TemporaryDirectory() as storage:
        # Else hypothesis leaves a folder of its own wherever the command is run.
        os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", storage)
        from silvics.registry import parse_spec
        from silvics.testing import conformance

        for entry in entries_named(parse_spec(spec).name, conformance.LAWS):
            typer.echo(f"Checking the {entry.kind} {spec} ...", err=True)
            report = conformance.check(entry.kind, spec, examples=examples)
            print(report)
            passed &= not report.failures
    raise typer.Exit(0 if passed else 1)
