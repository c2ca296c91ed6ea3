"""`silvics predict`: a saved model's predictions for a data file, as CSV."""

import csv
import io
import warnings
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from silvics.cli.model_files import Data, Jobs, ModelFile, Out, check_out, emit
from silvics.cli.plugin_files import PluginFiles, load_plugin_files
from silvics.cli.reading import note_reading, with_reading_options

if TYPE_CHECKING:
    from silvics.ensemble.model import Model

_NOT_CSV = (
    ".tsv", ".tab", ".arff", ".xls", ".xlsx", ".xlsm", ".ods", ".parquet", ".pq", ".json", ".jsonl",
    ".gz", ".zip", ".bz2", ".xz", ".npy", ".pdf", ".html", ".silvics",
)  # fmt: skip


@with_reading_options
def predict(
    model: ModelFile,
    data: Data,
    proba: Annotated[
        bool, typer.Option("--proba", help="Add a column of probabilities for each class.")
    ] = False,
    quantile: Annotated[
        list[float] | None,
        typer.Option(
            metavar="Q", min=0, max=1, help="Add a column for this quantile; may be repeated."
        ),
    ] = None,
    out: Out = None,
    jobs: Jobs = -1,
    plugin: PluginFiles = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Print a prediction for each row of a data file, as CSV."""
    from silvics.estimators.forests.quantile import RandomForestQuantileRegressor
    from silvics.estimators.storage import load
    from silvics.files import read_batches

    check_out(out, model, data, *plugin or ())
    if out is not None and out.suffix.lower() in _NOT_CSV:
        raise ValueError(
            f"--out {out} would be CSV under a misleading name. Use {out.with_suffix('.csv')}"
        )
    load_plugin_files(plugin)
    estimator = load(model)
    fitted, has_quantiles = estimator.model_, isinstance(estimator, RandomForestQuantileRegressor)
    if quantile and not has_quantiles:
        raise ValueError(
            f"{model} has no quantiles. Fit one with --regression --model quantile_forest"
        )
    if proba and fitted.is_regression:
        raise ValueError(f"{model} predicts a number, so it has no probabilities for --proba")
    notes: list[str] = []
    batches = read_batches(data, fitted, notes, **reading)
    if has_quantiles:
        rows = (batch.X for batch in batches)
        emit(_quantiles_csv(estimator.set_params(n_jobs=jobs), rows, quantile or []), out)
    else:
        chunks = (fitted.predict_proba(batch.X, jobs) for batch in batches)
        emit(_predictions_csv(fitted, chunks, proba), out)
    note_reading(data, notes)


def _quantiles_csv(forest: Any, batches: Iterable[Any], asked: list[float]) -> Iterator[str]:
    """The prediction is the forest's default. Of several defaults, each gets a column."""
    import numpy as np

    default: Any = forest.default_quantiles
    if isinstance(default, list | tuple) and len(default) > 1:
        asked, default = asked or list(default), 0.5
    header = ",".join(["prediction", *(f"quantile_{level}" for level in asked)]) + "\n"
    for X in batches:
        with warnings.catch_warnings(action="ignore"):  # of names: the reader has matched columns
            columns = [forest.predict(X, default), *([forest.predict(X, asked)] if asked else [])]
        rows = np.column_stack(columns).tolist()
        yield header + "".join(",".join(map(repr, row)) + "\n" for row in rows)
        header = ""


def _predictions_csv(model: "Model", chunks: Iterable[Any], with_proba: bool) -> Iterator[str]:
    """CSV for each chunk of probabilities, or of numbers. The header waits for the first."""
    by_target, n_targets = model.schema.by_target, model.schema.n_targets
    suffixes = [f"_{target}" for target in range(n_targets)] if n_targets > 1 else [""]
    classes = [] if model.is_regression else by_target(model.classes)
    names = [f"prediction{suffix}" for suffix in suffixes]
    if with_proba:
        names += [f"proba{end}_{label!s}" for end, own in zip(suffixes, classes) for label in own]
    header = ",".join(map(_cell, names)) + "\n"
    cells = [[_cell(str(label)) for label in own] for own in classes]
    for outputs in chunks:
        columns = [
            [own[best] for best in proba.argmax(axis=1).tolist()]
            for own, proba in zip(cells, by_target(outputs))
        ]
        if with_proba or model.is_regression:
            columns += [list(map(repr, column)) for column in outputs.T.tolist()]
        yield header + "".join(",".join(row) + "\n" for row in zip(*columns))
        header = ""


def _cell(text: str) -> str:
    from silvics.render.spreadsheet import inert

    line = io.StringIO()
    csv.writer(line).writerow([inert(text)])
    return line.getvalue().removesuffix("\r\n")
