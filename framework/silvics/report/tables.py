"""The tables of a comparison."""

import math
from collections.abc import Callable, Iterable

import pandas as pd

from silvics.experiment.metrics import ScoreColumn
from silvics.experiment.scoreboard import Scoreboard
from silvics.experiment.statistics import ALPHA, Estimate, RankTest, mean_ranks
from silvics.report.document import NOTHING, Cell, Part, Tabular, named_rows

_COSTS = ("leaves", "trees", "fit_seconds", "predict_seconds")


def by_dataset(results: Scoreboard, metric: str, *, totals: bool = False) -> Tabular:
    """Each model's mean and interval on each data set, tested against the first model.

    `totals` adds the mean over the data sets, the mean rank, and the wins, ties and losses.
    """
    shown, means, failed = results.column(metric), results.means(metric), results.failures
    baseline = results.models[0]
    best = (means * shown.direction).max(axis="columns") * shown.direction

    def cell(dataset: str, model: str) -> Cell:
        estimate = results.estimate(dataset, model, metric)
        if math.isnan(estimate.mean):
            return Cell("failed") if (dataset, model) in failed else NOTHING
        is_best = shown.format(estimate.mean) == shown.format(best[dataset])
        mark = results.outcome(dataset, model, baseline, metric) or 0
        return estimate_cell(estimate, shown, mark, best=is_best and len(results.models) > 1)

    grid = [[cell(dataset, model) for model in results.models] for dataset in results.datasets]
    labels = list(results.labels.values())
    note = "With one set of test rows there are no intervals and no t-tests."
    most_folds = max(results.manifest.n_folds[name] for name in results.datasets)
    if most_folds > 1 and results.manifest.resampled:
        note = "± gives the 95% interval."
        if len(labels) > 1:
            note += f" +/-: significantly better/worse than {labels[0]}."
    if pooled := [name for name in results.datasets if results.is_pooled(name, metric)]:
        note += f" On {', '.join(pooled)}, the folds' predictions are pooled."
    note += _positives(results, [metric])
    title, names = f"{shown.title}, {results.manifest.design}", results.datasets
    n_totals = 0
    if totals and len(names) > 1:
        mean = _counted("Mean", results, metric)
        rows = {mean: _averages(results, metric)} | _standings(results, metric)
        if "W/T/L" in rows:
            note += f" W/T/L: each model's wins, ties and losses against {labels[0]}."
        names, grid, n_totals = [*names, *rows], [*grid, *rows.values()], len(rows)
    if len(labels) > len(names):  # pages and terminals have more room downwards
        return Tabular(title, ["Model", *names], named_rows(labels, zip(*grid)), note, key=metric)
    rows_of_cells = named_rows(names, grid)
    return Tabular(title, ["Data set", *labels], rows_of_cells, note, key=metric, n_totals=n_totals)


def overview(results: Scoreboard, metric: str) -> Tabular:
    """A row per model: its score, its standing and its costs, averaged over the data sets."""
    several, baseline = len(results.datasets) > 1, results.labels[results.models[0]]
    columns = _standings(results, metric) if several else {}
    others = [name for name in (*results.manifest.shown, *_COSTS) if name != metric]
    columns |= _mean_columns(results, others)
    filled = {title: cells for title, cells in columns.items() if set(cells) != {NOTHING}}
    columns = _mean_columns(results, [metric]) | filled
    note = f"W/T/L: data sets won, tied and lost against {baseline} (corrected t-test)."
    note = (note if "W/T/L" in columns else "") + _positives(results, results.manifest.shown)
    counts = {len(_scored(results, name)) for name in (metric, *others)} - {0}
    title = f"Means over {len(results.datasets)} data sets"
    if counts - {len(results.datasets)}:
        title = "Means over the data sets that have a score"
    return Tabular(
        title if several else f"Means on {results.datasets[0]}",
        ["Model", *columns],
        named_rows(results.labels.values(), zip(*columns.values())),
        note.strip(),
        key="means",
    )


def league(results: Scoreboard, metric: str) -> Tabular:
    """The models in the order of their mean ranks. One that lacks a data set has no place."""
    models, ranking = results.models, results.ranking(metric)
    ranks = mean_ranks(results.signed_means(metric)).dropna()
    places = ranks.rank(method="min").sort_values(kind="stable")

    def of_ranked(figures: pd.Series) -> list[Cell]:
        return [Cell(f"{figures[model]:.0f}") if model in figures else NOTHING for model in models]

    columns = {"Place": of_ranked(places), **_standings(results, metric)}
    columns |= _mean_columns(results, [metric, "leaves"])
    note = "Rank: the mean over the data sets; 1 is best."
    if "W/T/L" in columns:
        note += f" W/T/L: sets won, tied and lost against {results.labels[models[0]]} (t-test)."
    if ranking:
        note += f" {ranking.describe()}"
    if ranking and ranking.n_datasets >= ranking.n_needed:
        beats = ranking.beats()
        columns["Beats"] = of_ranked(beats.sum(axis="columns"))
        columns["Beaten by"] = of_ranked(beats.sum(axis="index"))
        note += " The last two columns count them."
    note += _positives(results, [metric])
    rows = dict(zip(models, named_rows(results.labels.values(), zip(*columns.values()))))
    order = [*places.index, *(model for model in models if model not in places)]
    return Tabular(
        f"League table, {results.manifest.design}",
        ["Model", *columns],
        [rows[model] for model in order],
        note,
        key=f"league {metric}",
    )


def pairwise_wins(results: Scoreboard, metric: str) -> Tabular:
    """Wins, ties and losses of every model against every other."""
    return _square(
        "Wins, ties and losses",
        {model: results.labels[model] for model in results.models},
        lambda model, rival: _wins_cell(results, model, rival, metric),
        f"Data sets on which the row's model wins, ties and loses against the column's, by the "
        f"corrected resampled t-test at {ALPHA}.",
    )


def pairwise_p_values(results: Scoreboard, ranking: RankTest) -> Tabular:
    """The Wilcoxon-Holm p-value of every pair of models, in the order of their ranks."""

    def cell(model: str, rival: str) -> Cell:
        p_value = ranking.p_values.loc[model, rival]
        text = "<0.001" if p_value < 0.001 else f"{p_value:.3f}"
        return Cell(text, best=ranking.differ(model, rival))

    return _square(
        "Wilcoxon signed-rank tests across data sets",
        {model: results.labels[model] for model in ranking.ranks.index},
        cell,
        "p-values with Holm's correction. Pairs that differ are bold.",
    )


def legend(results: Scoreboard) -> list[Tabular]:
    """The full name behind each label that was cut short, if any was."""
    rows = [[Cell(label), Cell(name)] for name, label in results.labels.items() if label != name]
    return [Tabular("Labels", ["Label", "Model"], rows, numeric=False)] if rows else []


def notes(results: Scoreboard) -> list[Tabular]:
    """What a reader must know of the data sets and the models to read the scores rightly."""
    places: dict[tuple[str, str], dict[str, None]] = {}
    for dataset in results.datasets:
        for note in results.manifest.notes.get(dataset, ()):
            places.setdefault(("all", note), {})[dataset] = None
    for record in results.records:
        for note in record.notes:
            places.setdefault((results.labels[record.model], note), {})[record.dataset] = None
    models: dict[tuple[str, str], list[str]] = {}
    for (model, note), datasets in places.items():
        where = "all" if len(datasets) == len(results.datasets) > 1 else ", ".join(datasets)
        models.setdefault((where, note), []).append(model)
    rows = [list(map(Cell, (", ".join(who), *texts))) for texts, who in models.items()]
    return [Tabular("Notes", ["Models", "Data", "Note"], rows, numeric=False)] if rows else []


def failures(results: Scoreboard) -> list[Tabular]:
    """Which models failed, where and why, if any did."""
    places: dict[tuple[str, str], list[str]] = {}
    for (dataset, model), error in results.failures.items():
        places.setdefault((model, " ".join(error.split())), []).append(dataset)
    rows = [
        [Cell(model), Cell(", ".join(datasets)), Cell(error)]
        for (model, error), datasets in places.items()
    ]
    return [Tabular("Failures", ["Model", "Data", "Error"], rows, numeric=False)] if rows else []


def setup(results: Scoreboard) -> list[Part]:
    """All that is needed to run the experiment again."""
    manifest = results.manifest
    versions = ", ".join(f"{name} {version}" for name, version in manifest.versions.items())
    datasets = [
        [Cell(name), Cell(entry.description.removeprefix(f"{name}: ")), Cell(entry.digest[:12])]
        for name, entry in manifest.datasets.items()
    ]
    models = [
        [
            Cell(results.labels[name] if name == entry.description else name),
            Cell(entry.description),
            Cell(entry.digest[:12]),
        ]
        for name, entry in manifest.models.items()
    ]
    return [
        f"Design: {manifest.design}, with seed {manifest.seed}. Run with {versions}.",
        Tabular("Data sets", ["Name", "Contents", "Hash"], datasets, numeric=False),
        Tabular("Models", ["Name", "Model", "Hash"], models, numeric=False),
    ]


def estimate_cell(
    estimate: Estimate, shown: ScoreColumn, mark: int = 0, best: bool = False
) -> Cell:
    """A mean, with its interval if it has one."""
    if math.isnan(estimate.mean):
        return NOTHING
    margin = "" if math.isnan(estimate.error) else shown.format(estimate.margin)
    return Cell(shown.format(estimate.mean), margin, mark, best)


def _scored(results: Scoreboard, metric: str) -> list[str]:
    """The data sets on which any model has the metric, which are those that its means are over."""
    return list(results.means(metric).dropna(how="all").index)


def _counted(heading: str, results: Scoreboard, metric: str) -> str:
    """The heading of a mean, with the number of its data sets if it lacks some."""
    count, total = len(_scored(results, metric)), len(results.datasets)
    return f"{heading} ({count} of {total} sets)" if 0 < count < total else heading


def _mean_columns(results: Scoreboard, metrics: Iterable[str]) -> dict[str, list[Cell]]:
    return {
        _counted(results.column(name).title, results, name): _averages(results, name)
        for name in metrics
    }


def _positives(results: Scoreboard, metrics: Iterable[str]) -> str:
    """A sentence that names each data set's positive class, if one of the metrics looks for it."""
    known = results.manifest.positives
    named = [f"{known[name]} in {name}" for name in results.datasets if name in known]
    titles = [each.title for each in map(results.column, metrics) if each.uses_positive]
    return f" Positive class ({', '.join(titles)}): {'; '.join(named)}." if named and titles else ""


def _averages(results: Scoreboard, metric: str) -> list[Cell]:
    averages = results.averages(metric)
    return [NOTHING if math.isnan(x) else Cell(results.column(metric).format(x)) for x in averages]


def _standings(results: Scoreboard, metric: str) -> dict[str, list[Cell]]:
    """Each model's mean rank, and its wins, ties and losses against the baseline."""
    models, ranks = results.models, mean_ranks(results.signed_means(metric)).dropna()
    standings = {
        _counted("Rank", results, metric): [
            Cell(f"{ranks[model]:.2f}") if model in ranks else NOTHING for model in models
        ],
        "W/T/L": [_wins_cell(results, model, models[0], metric) for model in models],
    }
    return {
        title: cells for title, cells in standings.items() if models[1:] and set(cells) != {NOTHING}
    }


def _wins_cell(results: Scoreboard, model: str, rival: str, metric: str) -> Cell:
    counts = results.wins(model, rival, metric)
    return Cell("/".join(map(str, counts))) if any(counts) and model != rival else NOTHING


def _square(
    title: str, labels: dict[str, str], cell: Callable[[str, str], Cell], note: str
) -> Tabular:
    rows = [[NOTHING if a == b else cell(a, b) for b in labels] for a in labels]
    return Tabular(title, ["Model", *labels.values()], named_rows(labels.values(), rows), note)
