"""A comparison of models, from its settings to its results."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from silvics.experiment import datasets as data
from silvics.experiment.designs import Splitter
from silvics.experiment.learners import Models
from silvics.experiment.plan import Plan
from silvics.experiment.runner import Progress, run_plan
from silvics.experiment.scorers import Metrics, name_metrics
from silvics.report.results import Results
from silvics.studies.settings import is_settings_file, read_settings


class Experiment(Plan):
    """A comparison that is checked and ready to run. It takes the settings of `compare`."""

    @classmethod
    def of(cls, datasets: data.Datasets | None, **settings: Any) -> "Experiment":
        """As the constructor, but `datasets` may be a TOML file that `settings` override."""
        given = {name: value for name, value in settings.items() if value is not None}
        if is_settings_file(datasets):
            return cls(**read_settings(Path(str(datasets)), **given))
        return cls(datasets, **given)

    def run(
        self,
        out: str | os.PathLike[str] | None = None,
        *,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Progress = lambda done, total: None,
    ) -> Results:
        """Fit and score whatever the folder `out` does not hold yet."""
        folder = None if out is None else Path(out)
        return Results(*run_plan(self, folder, jobs, scheduler, progress))


def compare(
    datasets: data.Datasets | None = None,
    models: Models | None = None,
    *,
    folds: int | Splitter | None = None,
    repeats: int | None = None,
    holdout: float | None = None,
    test: data.Data | None = None,
    group_duplicates: bool | None = None,
    seed: int | None = None,
    noise: float | Iterable[float] | None = None,
    metric: Any = None,
    metrics: Metrics | None = None,
    sizes: Iterable[int] | None = None,
    diversity: Any = None,
    unseen_by: str | Iterable[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **reading: Any,
) -> Results:
    """Score every model on the same folds of every data set.

    - `datasets`: files, folders or pairs (X, y), alone, in a list or by name; or a TOML file.
      By default, three sets that come with scikit-learn.
    - `models`: specs, criteria, `tune(...)` or scikit-learn estimators, in a list or by name. The
      first is the baseline. By default, the methods of the installed studies and their baselines.
    - `folds` (10) is a count or a scikit-learn splitter. In its place, `holdout` is a share of the
      rows to test on, and `test` a data set to test on.
    - `repeats`: 1, or 10 for a hold-out.
    - `seed` (0) fixes the folds, and every `random_state` that is None.
    - `noise`: the share of each fold's training rows that get a wrong label.
    - `metrics`: names, scikit-learn scorers or functions, in a list or by name, to measure beside
      the standard columns. The first leads the tables, unless `metric` gives another.
    - `sizes`: the numbers of trees at which each ensemble's accuracy is measured.
    - `diversity`: measures whose correlation with each ensemble's accuracy is wanted.
    - `unseen_by`: the names of frozen models that never saw these rows. Others are refused.
    - `out`: a folder for results.csv and a report. A run that stopped resumes.
    - `jobs`: processes, as joblib counts them. `scheduler`: the address of a Dask cluster.
    - `reading`: `regression`, `group`, `extra`, `weight`, `target` and the other options of
      `read_dataset`. The first four also apply to data in memory.

    A model that fails is named in a warning and in `Results.failures`, and the others finish.
    """
    if metric is not None:
        metrics = name_metrics([metric]) | name_metrics(metrics or ())
    measured = {"noise": noise, "metrics": metrics, "sizes": sizes, "diversity": diversity}
    design = {"folds": folds, "repeats": repeats, "holdout": holdout, "test": test, "seed": seed}
    experiment = Experiment.of(
        datasets,
        models=models,
        unseen_by=unseen_by,
        group_duplicates=group_duplicates,
        **design,
        **measured,
        **reading,
    )
    results = experiment.run(out, jobs=jobs, scheduler=scheduler)
    if out is not None:
        results.write_report(out)
    results.warn_of_failures()
    return results
