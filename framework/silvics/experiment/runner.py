"""Runs a plan's tasks in this process, in joblib's workers or on a Dask cluster."""

import itertools
import multiprocessing
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import joblib

from silvics.experiment.evaluation import Outcome, Task, evaluate
from silvics.experiment.plan import Plan
from silvics.experiment.pooling import pooled_records
from silvics.experiment.records import Manifest, Record
from silvics.experiment.store import Journal, in_order, open_journal
from silvics.extras import require
from silvics.files import Dataset

Progress = Callable[[int, int], None]
"""Is told how many fits are done, and how many there are. Its first call counts those resumed."""
Work = Iterable[tuple[Dataset, Task]]

# Enough to keep a large cluster busy, without holding every fold's rows in memory.
_IN_FLIGHT = 1000
_WATCH_SECONDS = 0.5


def run_plan(
    plan: Plan, folder: Path | None, jobs: int | None, scheduler: str | None, progress: Progress
) -> tuple[Manifest, list[Record]]:
    """All the plan's records. Only those that the folder does not hold yet are computed."""
    if jobs == 0:
        raise ValueError("jobs must be a number of processes, or -1 for all cores, not 0.")
    warned: set[tuple[type[Warning], str]] = set()

    def finish(outcome: Outcome) -> None:
        """Score the groups of folds that are now complete, and pass on each new warning."""
        with warnings.catch_warnings(record=True) as caught:
            for record in outcome.records:
                _score_pooled(plan, journal, record)
        for each in outcome.warnings | {(w.category, str(w.message)) for w in caught}:
            if each not in warned:
                warned.add(each)
                warnings.warn(each[1], each[0], stacklevel=4)

    with open_journal(folder, plan.manifest) as journal:
        done = {key for key, record in journal.records.items() if plan.is_done(record)}
        finish(Outcome(list(journal.records.values()), set()))
        count = len(done)
        progress(count, plan.n_fits)
        if count < plan.n_fits:
            work = plan.tasks(done)
            run = _run_with_dask(work, scheduler) if scheduler else _run_with_joblib(work, jobs)
            with closing(run) as outcomes:
                for outcome in outcomes:
                    journal.add(outcome.records)
                    finish(outcome)
                    count += len(outcome.records)
                    progress(count, plan.n_fits)
    return journal.manifest, in_order(journal.records.values(), plan.manifest)


def _score_pooled(plan: Plan, journal: Journal, record: Record) -> None:
    """Score the group of folds that the record is in, if they have all finished."""
    summary, group = plan.summaries[record.dataset], list[Record]()
    for place in reversed(summary.group_of.get((record.repeat, record.fold), [])):
        other = journal.records.get((record.dataset, record.model, *place))
        if not (other and other.outputs):
            return
        group.append(other)
    if group:
        scorers = [scorer for scorer in plan.scorers if scorer.pools]
        journal.add(pooled_records(group[::-1], summary.truth, scorers))


def _run_with_joblib(work: Work, jobs: int | None) -> Generator[Outcome, None, None]:
    """The outcomes, as they finish."""
    # joblib reuses its workers, with what they have imported, until their initializer changes.
    start: dict[str, Any] = {}
    if jobs not in (None, 1):
        start = {"initializer": _start_worker, "initargs": (os.getpid(), _last_edit())}
    parallel = joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1, **start)
    try:
        yield from parallel(joblib.delayed(evaluate)(*arguments) for arguments in work)
    except BrokenExecutor as error:
        raise ChildProcessError(
            "A worker process died, perhaps for lack of memory. Run again, with fewer jobs; "
            "a results folder has kept the folds that finished."
        ) from error


def _start_worker(runner: int, _edited: int) -> None:
    """Make this process end with the runner, which cannot stop its workers once it is killed."""
    # Only on POSIX does an orphan get a new parent, and only loky always starts workers itself.
    if os.name != "posix" or not multiprocessing.current_process().name.startswith("Loky"):
        return

    def watch() -> None:
        while os.getppid() == runner:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _last_edit() -> int:
    """When the newest file that this process has imported was saved."""
    latest = 0
    for module in list(sys.modules.values()):
        with suppress(KeyError, TypeError, OSError):  # it has no file
            latest = max(latest, Path(vars(module)["__file__"]).stat().st_mtime_ns)
    return latest


def _run_with_dask(work: Work, scheduler: str) -> Generator[Outcome, None, None]:
    """The outcomes, as they finish. Dask reruns whatever a lost worker held."""
    distributed = require("distributed", extra="dask", purpose="Running on a cluster")
    with distributed.Client(scheduler, set_as_default=False) as client:
        stored: dict[str, Any] = {}

        def submit(dataset: Dataset, task: Task) -> Any:
            # Scattered data would die with its worker. A task's result can be made again.
            if dataset.name not in stored:
                stored[dataset.name] = client.submit(_same, dataset, pure=False)
            return client.submit(evaluate, stored[dataset.name], task, pure=False)

        futures = itertools.starmap(submit, work)
        running = distributed.as_completed(itertools.islice(futures, _IN_FLIGHT), loop=client.loop)
        for future in running:
            running.update(itertools.islice(futures, 1))
            try:
                outcome = future.result()
            except (distributed.KilledWorker, distributed.CancelledError) as error:
                raise ChildProcessError(f"The cluster at {scheduler} gave up: {error}") from error
            yield outcome


def _same(dataset: Dataset) -> Dataset:
    return dataset
