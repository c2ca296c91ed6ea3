"""What `compare` and `reproduce` share: their options, their folder, and what they print."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from silvics.report.document import Part
    from silvics.studies.comparison import Experiment
    from silvics.studies.study import Reproduction

Seed = Annotated[
    int | None, typer.Option(metavar="N", help="Fixes the folds and the models. Default: 0.")
]
Jobs = Annotated[
    int | None,
    typer.Option(
        metavar="N", help="Processes to run. Default: one a core, unless the job is tiny."
    ),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]
Out = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="The folder for results.csv and report.html. Default: one in silvics-results/.",
    ),
]


def run(
    job: Experiment | Reproduction,
    name: str,
    out: Path | None,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Say what was read, run, write the report and print the tables. Fail if a model did."""
    for dataset in job.datasets:
        note(dataset.describe())
    # By default, a folder that the same experiment finds again, and no other does.
    slug = re.sub(r"\W+", "-", name)[:40].strip("-")
    folder = out or Path("silvics-results", f"{slug}-{job.digest[:10]}")
    jobs = job.suitable_jobs if jobs is None else jobs
    with progress_bar(folder) as progress:
        results = job.run(folder, jobs=jobs, scheduler=scheduler, progress=progress)
    results.write_report(folder)
    show(results.summary())
    note("")
    note(f"The scores are in {folder / 'results.csv'}")
    note(f"The report is {folder / 'report.html'}")
    if results.failures:
        note("Error: not every model finished; see Failures. The same command tries them again.")
        raise typer.Exit(1)


def note(text: str) -> None:
    """Print a line that is not part of the results."""
    from silvics.render.wording import printable

    print(printable(text), file=sys.stderr)


def show(parts: Iterable[Part]) -> None:
    """Print tables to fit the terminal."""
    from rich.console import Console

    from silvics.report import terminal

    class Terminal(Console):
        def on_broken_pipe(self) -> None:
            """After `| head`, the run still has to say where its results are and how it went."""
            self.quiet = True
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    note("")
    terminal.show(parts, Terminal(width=shutil.get_terminal_size().columns))


@contextmanager
def progress_bar(folder: Path) -> Iterator[Callable[[int, int], None]]:
    """A bar on the terminal, and a word on how to go on if the user interrupts it."""
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("Fitting"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        disable=not sys.stderr.isatty(),
    )
    task = bar.add_task("", total=None)

    def advance(done: int, total: int) -> None:
        if done and bar.tasks[0].total is None:
            note(f"Resuming: {done} of {total} fits are already in {folder}.")
        bar.update(task, completed=done, total=total)

    try:
        with bar:
            yield advance
    except KeyboardInterrupt:
        note(f"Stopped. The folds that finished are in {folder}; the same command resumes.")
        raise typer.Exit(130) from None
