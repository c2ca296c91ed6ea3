"""`silvics predict`: a saved model's predictions for a data file, as CSV."""

import csv
import io
import warnings
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import typer

from silvics.cli.model_files import Data, Jobs, ModelFile, Out, check_out, emit
from silvics.cli.plugin_files import PluginFiles, load_plugin_files
from silvics.cli.reading import note_reading, with_reading_options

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
    if fitted.schema.n_targets > 1:
        raise ValueError(f"{model} has several targets; predict them in Python, after silvics.load")
    if proba and fitted.is_regression:
        raise ValueError(f"{model} predicts a number, so it has no probabilities for --proba")
    notes: list[str] = []
    batches = read_batches(data, fitted, notes, **reading)
    if has_quantiles:
        rows = (batch.X for batch in batches)
        emit(_quantiles_csv(estimator.set_params(n_jobs=jobs), rows, quantile or []), out)
    else:
        chunks = (fitted.predict_proba(batch.X, jobs) for batch in batches)
        emit(_predictions_csv(list(map(str, fitted.classes)), chunks, proba), out)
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


def _predictions_csv(labels: list[str], chunks: Iterable[Any], with_proba: bool) -> Iterator[str]:
    """CSV for each chunk of probabilities, or of numbers. The header waits for the first."""
    cells = list(map(_cell, labels))
    names = [_cell(f"proba_{label}") for label in labels if with_proba]
    header = ",".join(["prediction", *names]) + "\n"
    for proba in chunks:
        if labels:
            lines = [cells[best] for best in proba.argmax(axis=1).tolist()]
        else:
            lines = list(map(repr, proba[:, 0].tolist()))
        if with_proba:
            lines = [",".join([line, *map(repr, row)]) for line, row in zip(lines, proba.tolist())]
        yield header + "".join(f"{line}\n" for line in lines)
        header = ""


def _cell(text: str) -> str:
    from silvics.render.spreadsheet import inert

    line = io.StringIO()
    csv.writer(line).writerow([inert(text)])
    return line.getvalue().removesuffix("\r\n")
