"""`silvics fit`: fit a model to a data file, and save it."""

from typing import Annotated, Any

import typer

from silvics.cli.model_files import Data, Jobs, ModelOut, check_model_out, emit
from silvics.cli.plugin_files import PluginFiles, load_plugin_files
from silvics.cli.reading import with_reading_options
from silvics.cli.running import note


@with_reading_options
def fit(
    data: Data,
    out: ModelOut,
    model: Annotated[
        str,
        typer.Option(
            metavar="SPEC", help="A criterion, tree(...), ensemble(...) or quantile_forest(...)."
        ),
    ] = "tree",
    regression: Annotated[
        bool, typer.Option("--regression", help="The target is a number, not a class.")
    ] = False,
    extra: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="A column for the criterion to see, and no feature."),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="Default: the spec's random_state, else 0."),
    ] = None,
    jobs: Jobs = -1,
    plugin: PluginFiles = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Fit a tree or an ensemble to a data file, and save it."""
    from silvics.estimators.specs import build_model
    from silvics.estimators.storage import file_bytes
    from silvics.files import read_dataset
    from silvics.render.summary import size_of

    check_model_out(out, data, *plugin or ())
    load_plugin_files(plugin)
    estimator = build_model(model, regression=regression)
    estimator.set_params(random_state=(estimator.random_state or 0) if seed is None else seed)
    dataset = read_dataset(data, regression=regression, extra=extra, **reading)
    note(dataset.describe())
    threads = {"n_jobs": jobs} if getattr(estimator, "n_jobs", 1) is None else {}
    estimator.set_params(**threads).fit(
        dataset.X, dataset.y, sample_weight=dataset.weights, extra=dataset.extra
    )
    # --jobs is about this machine, so it stays out of the file.
    emit([saved := file_bytes(estimator.set_params(**dict.fromkeys(threads)))], out)
    note(f"Saved {size_of(estimator.model_)} to {out} ({len(saved):,} bytes)")
