"""The full report of a comparison, and the files that it is written to."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from silvics.atomic import write_text
from silvics.experiment import store
from silvics.experiment.scoreboard import Scoreboard
from silvics.report import choices, ensemble_tables, plots, tables
from silvics.report.document import Details, Heading, Part, Picture
from silvics.report.latex import latex_file
from silvics.report.markdown import markdown
from silvics.report.pages import html
from silvics.report.plots.canvas import svg
from silvics.report.plots.pool import draw_distances, draw_kappas
from silvics.report.summary import at_each_noise

TITLE = "Comparison of models"


def comparison(results: Scoreboard, metric: str) -> list[Part]:
    """Every table and plot that the results support, led by `metric`."""
    return at_each_noise(results, lambda level: _chapters(level, metric))


def _chapters(results: Scoreboard, metric: str) -> list[Part]:
    measured = [name for name in results.manifest.columns if results.scores[name].notna().any()]
    others = [name for name in measured if name != metric]
    chapters: dict[str, list[Part]] = {
        "Summary": [
            tables.overview(results, metric),
            *tables.notes(results),
            *tables.legend(results),
            *tables.failures(results),
        ],
        "Significance": _significance(results, metric),
        "Scores": [tables.by_dataset(results, metric, totals=True), score_picture(results, metric)],
        "Time": [
            picture(
                plots.time_bars(results),
                "Wall-clock time for one fold, without compilation. Work that models share, "
                "such as growing a pool, is charged in full to each.",
            )
        ],
        "Tuning": _tuning(results),
        "Ensembles": [
            *ensemble_tables.size_table(results),
            *ensemble_tables.correlation_tables(results),
            *ensemble_pictures(results),
        ],
        "Other metrics": [
            Details(results.column(name).title, [tables.by_dataset(results, name, totals=True)])
            for name in others
        ],
        "Setup": tables.setup(results),
    }
    return [part for name, parts in chapters.items() if parts for part in (Heading(name), *parts)]


def league_details(results: Scoreboard, metric: str) -> Details:
    """What lies behind a league table: the tests of each pair, and the scores on each data set."""
    parts = [*_significance(results, metric), tables.by_dataset(results, metric, totals=True)]
    return Details("Pairs and data sets", parts)


def write(folder: Path, title: str, parts: Sequence[Part]) -> None:
    """Write the page, and its tables as Markdown and LaTeX."""
    folder.mkdir(parents=True, exist_ok=True)
    write_text(folder / store.REPORT, html(title, parts))
    write_text(folder / store.MARKDOWN, markdown(parts))
    write_text(folder / store.LATEX, latex_file(parts))


def picture(figure: Figure, caption: str) -> Picture:
    """A plot as a part of a report."""
    return Picture(caption, svg(figure))


def score_picture(results: Scoreboard, metric: str) -> Picture:
    """The bars of one metric."""
    caption = f"Means and any 95% intervals, from {results.manifest.design}. The best is blue."
    return picture(plots.score_bars(results, metric), caption)


def ensemble_pictures(results: Scoreboard) -> list[Part]:
    """The plots of selection and diversity, if the models include ensembles."""
    parts: list[Part] = []
    if ensemble_tables.mean_curves(results):
        caption = (
            "Test accuracy of the trees that each selector keeps, voting as their pool does. "
            "Means over the data sets and the folds."
        )
        parts.append(picture(plots.ensemble_size(results), caption))
    for record, pool in [(record, record.pool) for record in results.records if record.pool][:1]:
        which = f"the trees of “{results.labels[record.model]}” in fold 1 of {record.dataset}"
        heat_map = draw_distances(pool["distances"], pool["measure"], pool["kept"])
        cloud = draw_kappas(pool["kappas"], pool["errors"], pool["kept"])
        parts += [
            picture(heat_map, f"Distances between {which}, clustered by average linkage."),
            picture(cloud, f"Each pair of {which}, on the test rows. Lower left is better."),
        ]
    return parts


def _tuning(results: Scoreboard) -> list[Part]:
    if not choices.tuned_options(results):
        return []
    caption = "Scores on the inner folds, by which the options were chosen. No test row is in them."
    return [*choices.choices_table(results), picture(plots.option_scores(results), caption)]


def _significance(results: Scoreboard, metric: str) -> list[Part]:
    parts: list[Part] = []
    if ranking := results.ranking(metric):
        caption = (
            "Mean ranks; 1 is best. No test separates the models that one bar marks with dots."
        )
        parts += [ranking.describe(), picture(plots.critical_difference(results, metric), caption)]
        if ranking.n_datasets >= ranking.n_needed:
            parts.append(tables.pairwise_p_values(results, ranking))
    if len(results.models) > 1 and results.manifest.resampled:
        parts.append(tables.pairwise_wins(results, metric))
    return parts
