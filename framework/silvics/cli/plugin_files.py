"""The `--plugin` option, which several commands share."""

from pathlib import Path
from typing import Annotated

import typer

PluginFiles = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE.py", help="Use a one-file plugin. May be repeated."),
]


def load_plugin_files(paths: list[Path] | None) -> None:
    from silvics.registry import load_plugin_file

    for path in paths or ():
        load_plugin_file(path)
