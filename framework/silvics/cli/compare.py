"""`silvics compare`: score models on the same folds."""

from typing import Annotated, Any

import typer

from silvics.cli import running
from silvics.cli.plugin_files import PluginFiles, load_plugin_files
from silvics.cli.reading import with_reading_options


@with_reading_options
def compare(
    data: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="DATA",
            help="Data files, folders or openml:NAME; or one experiment as a TOML file. "
            "Default: three sets that come with scikit-learn.",
        ),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]SPEC",
            help="A criterion, tree(...), ensemble(...), sklearn(NAME, ...), tune(MODEL, ...) "
            "or a plugin's model. Repeat it for each model; the first is the baseline. "
            "Default: the papers' methods and their baselines.",
        ),
    ] = None,
    folds: Annotated[
        int | None, typer.Option(metavar="N", help="Stratified folds. Default: 10.")
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(metavar="N", help="Default: 1, or 10 with --holdout.")
    ] = None,
    holdout: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="In place of folds, test on this share of the rows."),
    ] = None,
    test: Annotated[
        str | None, typer.Option(metavar="FILE", help="In place of folds, test on this file.")
    ] = None,
    group: Annotated[
        str | None,
        typer.Option(metavar="COL", help="Keep rows that share this column's value in one fold."),
    ] = None,
    group_duplicates: Annotated[
        bool, typer.Option("--group-duplicates", help="Keep rows with equal features in one fold.")
    ] = False,
    extra: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="A column for criteria and metrics to see; no feature."),
    ] = None,
    regression: Annotated[
        bool, typer.Option("--regression", help="The target is a number, not a class.")
    ] = False,
    noise: Annotated[
        list[float] | None,
        typer.Option(
            metavar="SHARE",
            help="Give this share of the training rows a wrong label. Repeat it for more levels.",
        ),
    ] = None,
    metric: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A column of results.csv, a plugin's metric such as mcc, or a scikit-learn "
            "scorer. Repeat it for more; the first leads the tables. Default: accuracy or rmse.",
        ),
    ] = None,
    size: Annotated[
        list[int] | None,
        typer.Option(metavar="N", help="Give each ensemble's accuracy with N trees. Repeat it."),
    ] = None,
    diversity: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MEASURE", help="Correlate this measure with ensemble accuracy. Repeat it."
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
    """Compare models by cross-validation, with significance tests and a report."""
    from silvics.studies.comparison import Experiment

    load_plugin_files(plugin)
    experiment = Experiment.of(
        data[0] if data and len(data) == 1 else data or None,
        models=model or None,
        folds=folds,
        repeats=repeats,
        holdout=holdout,
        test=test,
        group=group,
        group_duplicates=group_duplicates or None,
        extra=extra or None,
        regression=regression or None,
        seed=seed,
        noise=noise or None,
        metrics=metric or None,
        sizes=size or None,
        diversity=diversity or None,
        **reading,
    )
    running.run(experiment, experiment.datasets[0].name, out, jobs, scheduler)
