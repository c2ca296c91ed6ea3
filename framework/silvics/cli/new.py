"""`silvics new`: start a plugin."""

from pathlib import Path
from typing import Annotated

import typer


def new(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="Names the folder, the package and the component.")
    ],
    kind: Annotated[
        str,
        typer.Option(
            "--kind",
            metavar="KIND",
            help="criterion, statistics-criterion, regression-criterion, pruner, discretiser, "
            "measure, pool, projection-pool, boosting-pool, selector, combiner, weights-combiner, "
            "metric or model.",
        ),
    ] = "criterion",
) -> None:
    """Write an installable plugin, with a working component and its tests."""
    from silvics.testing.scaffold import next_steps, write_package

    for path in write_package(name, kind, Path()):
        print(path)
    typer.echo(f"\nNext:\npip install -e ./{name}\n{next_steps(name, kind)}", err=True)
