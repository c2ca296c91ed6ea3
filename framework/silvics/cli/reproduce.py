"""`silvics reproduce`: rerun a paper's experiments."""

from typing import Annotated, Any

import typer

from silvics.cli import running
from silvics.cli.plugin_files import PluginFiles, load_plugin_files
from silvics.cli.reading import with_reading_options


@with_reading_options
def reproduce(
    study: Annotated[
        str, typer.Argument(metavar="STUDY", help="One of the studies in `silvics plugins`.")
    ],
    data: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="DATA", help="Data files, folders or openml:NAME. Default: bundled data."
        ),
    ] = None,
    seed: running.Seed = None,
    jobs: running.Jobs = None,
    scheduler: running.Scheduler = None,
    plugin: PluginFiles = None,
    out: running.Out = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Rerun a paper's experiments, and give a verdict on each of its claims."""
    from silvics.studies.study import Reproduction

    load_plugin_files(plugin)
    reproduction = Reproduction(study, data or None, seed=seed or 0, **reading)
    running.run(reproduction, study, out, jobs, scheduler)
