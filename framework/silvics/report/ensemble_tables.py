"""Accuracy by ensemble size, and how diversity goes with accuracy."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from silvics.experiment.diagnostics import N_SUBSETS, SUBSET_SIZE
from silvics.experiment.metrics import ScoreColumn
from silvics.experiment.records import Record
from silvics.experiment.scoreboard import Scoreboard
from silvics.experiment.statistics import Estimate, pooled_estimate
from silvics.report.document import NOTHING, Cell, Tabular, named_rows
from silvics.report.tables import estimate_cell

Series = tuple[float, ...]
_Value = Callable[[Record], float | None]
_CORRELATION = ScoreColumn("Correlation", decimals=2)


def accuracy_by_size(results: Scoreboard) -> pd.DataFrame:
    """A row for each data set, model and size: `accuracy`, its `margin`, and `random`."""
    rows = []
    for model in _models_with(results, "curve"):
        sizes = _sizes(results, [model])
        for dataset in results.datasets:
            for size in sizes:
                ours, random = (
                    _estimate(results, dataset, model, functools.partial(_at, size, which))
                    for which in ("selected", "random")
                )
                rows.append((dataset, model, size, ours.mean, ours.margin, random.mean))
    return pd.DataFrame(rows, columns=["dataset", "model", "size", "accuracy", "margin", "random"])


def diversity_correlations(results: Scoreboard) -> pd.DataFrame:
    """A row for each data set, model and measure: the mean `correlation`, and its `margin`."""
    rows = []
    for model in _models_with(results, "correlations"):
        for dataset in results.datasets:
            for measure in results.manifest.diversity:
                found = _correlation(results, dataset, model, measure)
                rows.append((dataset, model, measure, found.mean, found.margin))
    return pd.DataFrame(rows, columns=["dataset", "model", "measure", "correlation", "margin"])


def mean_curves(results: Scoreboard) -> dict[str, tuple[Series, Series, Series]]:
    """For each model that has them on every data set: sizes, and random and selected accuracy."""
    curves: dict[str, tuple[Series, Series, Series]] = {}
    for model in _models_with(results, "curve"):
        sizes = _sizes(results, [model])
        random, selected = (
            tuple(each.mean for each in _by_size(results, model, which, sizes))
            for which in ("random", "selected")
        )
        if not np.isnan(selected).all():
            curves[model] = (tuple(sizes), random, selected)
    return curves


def size_table(results: Scoreboard) -> list[Tabular]:
    """A row for each size, and a column for each model and each pool's random selection."""
    if not (models := _models_with(results, "curve")):
        return []
    sizes, shown = _sizes(results, models), results.column("accuracy")
    columns: dict[str, list[Cell]] = {}
    baselines: dict[tuple[Cell, ...], str] = {}
    pools: set[tuple[Cell, ...]] = set()  # each is known by its random selections
    for model in models:
        ours, random, leads = (
            _by_size(results, model, which, sizes) for which in ("selected", "random", "lead")
        )
        kept = _over_datasets(results, model, lambda record: record.scores.get("trees"))
        label = results.labels[model]
        columns[label] = [estimate_cell(a, shown, lead.sign) for a, lead in zip(ours, leads)]
        columns[label].append(estimate_cell(kept, results.column("trees")))
        pools.add(cells := (*(estimate_cell(each, shown) for each in random), NOTHING))
        if any(lead.mean for lead in leads):  # else it selects at random itself
            baselines.setdefault(cells, f"random, as {label}")
    for cells, name in baselines.items():
        columns[name if len(pools) > 1 else "random selection"] = list(cells)
    note = (
        "Means over the data sets, with any 95% intervals. The trees vote as their pool does; a "
        "smaller pool counts whole. +/-: significantly better/worse than random selection. "
        "Kept: the size that the model itself chose."
    )
    rows = named_rows([*map(str, sizes), "Kept"], zip(*columns.values()))
    title = f"{shown.title} by ensemble size"
    return [Tabular(title, ["Trees", *columns], rows, note, key="size", n_totals=1)]


def correlation_tables(results: Scoreboard) -> list[Tabular]:
    """For each distinct pool, a row for each data set and a column for each measure."""
    measures = list(results.manifest.diversity)
    users: dict[tuple[tuple[Cell, ...], ...], list[str]] = {}
    for model in _models_with(results, "correlations"):
        grid = [[_correlation(results, d, model, m) for m in measures] for d in results.datasets]
        if len(grid) > 1:
            grid.append([_mean_of_defined(column) for column in zip(*grid)])
        cells = tuple(tuple(estimate_cell(each, _CORRELATION) for each in row) for row in grid)
        users.setdefault(cells, []).append(results.labels[model])
    note = (
        f"Spearman's correlation of mean pairwise distance with test accuracy, over {N_SUBSETS} "
        f"random ensembles of up to {SUBSET_SIZE} trees from each fold's pool. Means over the "
        "folds, with any 95% intervals. A dash: the distance or the accuracy did not vary, "
        "and the last row leaves that data set out."
    )
    return [
        Tabular(
            f"Diversity against accuracy, in the pool of {', '.join(labels)}",
            ["Data set", *measures],
            named_rows([*results.datasets, "Mean"], cells),
            note,
            key="diversity",
            n_totals=len(cells) - len(results.datasets),
        )
        for cells, labels in users.items()
    ]


def _models_with(results: Scoreboard, field: str) -> list[str]:
    found = {record.model for record in results.records if getattr(record, field)}
    return [model for model in results.models if model in found]


def _sizes(results: Scoreboard, models: list[str]) -> list[int]:
    """Each curve ends with its whole pool, whose size varies if boosting stops early."""
    sizes: set[float] = set()
    for model in models:
        curves = [r.curve["sizes"] for r in results.records if r.model == model and r.curve]
        sizes |= {size for curve in curves for size in curve[:-1]} | {max(map(max, curves))}
    return sorted(map(int, sizes))


def _at(size: int, which: str, record: Record) -> float:
    """The "selected" or "random" accuracy at a size; or the "lead" of one over the other."""
    if which == "lead":
        return _at(size, "selected", record) - _at(size, "random", record)
    if not record.curve:
        return np.nan
    sizes, accuracies = record.curve["sizes"], record.curve[which]
    if size >= sizes[-1]:
        return accuracies[-1]
    return accuracies[sizes.index(size)] if size in sizes else np.nan


def _correlation(results: Scoreboard, dataset: str, model: str, measure: str) -> Estimate:
    return _estimate(results, dataset, model, lambda r: (r.correlations or {}).get(measure))


def _mean_of_defined(estimates: Sequence[Estimate]) -> Estimate:
    defined = [each for each in estimates if not np.isnan(each.mean)]
    return pooled_estimate(defined) if defined else Estimate(np.nan)


def _by_size(results: Scoreboard, model: str, which: str, sizes: list[int]) -> list[Estimate]:
    return [_over_datasets(results, model, functools.partial(_at, size, which)) for size in sizes]


def _over_datasets(results: Scoreboard, model: str, value: _Value) -> Estimate:
    return pooled_estimate([_estimate(results, each, model, value) for each in results.datasets])


def _estimate(results: Scoreboard, dataset: str, model: str, value: _Value) -> Estimate:
    values = np.array([value(record) for record in results.folds(dataset, model)], dtype=float)
    return results.estimate_of(values, dataset, model)
