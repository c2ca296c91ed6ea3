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
    """A comparison that is checked and ready to run. A `Study` plans a few of these.

    Parameters
    ----------
    datasets, models, folds, repeats, holdout, test, group_duplicates, seed, noise
        As for `compare`.
    metrics, sizes, diversity, unseen_by, **reading
        As for `compare`.

    Examples
    --------
    >>> import silvics
    >>> silvics.Experiment(models=["gini", "entropy"], folds=5).n_fits  # on three data sets
    30
    """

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
        """Fit and score whatever the folder `out` does not hold yet.

        Parameters
        ----------
        out, jobs, scheduler
            As for `compare`, but no report is written.
        progress : function, optional
            Is called with the number of fits that are done, and their total.

        Returns
        -------
        Results
        """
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
    """Score every model on the same folds of every data set, and test the differences.

    A model that fails is named in a warning and in `Results.failures`, and the others finish.

    Parameters
    ----------
    datasets : path, pair (X, y) or Dataset; or a list or dict of these, optional
        A path is a file, a folder of files, or a TOML file that holds the whole experiment.
        By default, three data sets that come with scikit-learn.
    models : spec, criterion, estimator or `tune(...)`; or a list or dict of these, optional
        The first is the baseline. By default, the installed studies' methods and their baselines.
    folds : int or scikit-learn splitter, default=10
        A count gives stratified cross-validation.
    repeats : int, optional
        How often the rows are divided anew: once by default, or 10 times with `holdout`.
    holdout : float, optional
        In place of `folds`, the share of the rows to test on.
    test : path, pair (X, y) or Dataset, optional
        In place of `folds`, the rows to test on.
    group_duplicates : bool, default=False
        Whether rows with equal features stay in one fold.
    seed : int, default=0
        Fixes the folds, and every `random_state` that is None.
    noise : float or list of float, default=0
        The share of each fold's training rows that get a wrong label. A list runs each level.
    metric : str, scorer or function, optional
        The metric that leads the tables. By default, the first of `metrics`, else accuracy or RMSE.
    metrics : list or dict of such metrics, optional
        What to measure beside the standard columns.
    sizes : list of int, optional
        The numbers of members at which each ensemble's accuracy is measured.
    diversity : measure or list of measures, optional
        Diversity measures to correlate with each ensemble's accuracy.
    unseen_by : list of str, optional
        The names of frozen models that never saw these rows. Other frozen models are refused.
    out : path, optional
        A folder for results.csv and the report. A run that stopped resumes from it.
    jobs : int, optional
        The number of processes, as joblib counts them.
    scheduler : str, optional
        The address of a Dask cluster to run on.
    **reading
        `regression`, `group`, `extra` and `weight`; and for files, the options of `read_dataset`.

    Returns
    -------
    Results
        The scores, with their tests, tables and report.

    Examples
    --------
    >>> import silvics
    >>> from sklearn.datasets import load_iris
    >>> results = silvics.compare(load_iris(return_X_y=True), ["gini", "entropy"], folds=3)
    >>> results.means("accuracy").shape
    (1, 2)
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
