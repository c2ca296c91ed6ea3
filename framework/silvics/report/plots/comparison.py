"""Plots of the results of a comparison."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator
from scipy.optimize import isotonic_regression

from silvics.experiment.metrics import ScoreColumn
from silvics.experiment.scoreboard import Scoreboard
from silvics.experiment.statistics import Estimate
from silvics.report.ensemble_tables import Series, mean_curves
from silvics.report.plots.canvas import COLOURS, FONT_SIZE, GREY, INK, Plot, literal

_ACROSS = 4
_BAR_INCHES = 0.21
_LEAST_GAP = 0.04  # between two models' lines, as a share of the axis


def score_bars(results: Scoreboard, metric: str | None = None) -> Figure:
    """A panel for each data set, with each model's mean and its 95% interval.

    Parameters
    ----------
    results : Results
    metric : str, optional
        A column of `results.scores`. By default, accuracy or RMSE.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import silvics
    >>> figure = silvics.plots.score_bars(silvics.compare(models="gini", folds=2))
    """
    shown = results.column(metric)
    figure, panels = _bar_panels(results, len(results.datasets))
    for axes, dataset in zip(panels, results.datasets):
        _bars(axes, [results.estimate(dataset, model, metric) for model in results.models], shown)
        axes.set_title(literal(dataset), fontsize=FONT_SIZE + 1, loc="left")
    figure.supxlabel(literal(shown.title), fontsize=FONT_SIZE)
    return figure


def time_bars(results: Scoreboard) -> Figure:
    """Each model's time to fit and to predict one fold, averaged over the data sets.

    Parameters
    ----------
    results : Results

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import silvics
    >>> figure = silvics.plots.time_bars(silvics.compare(models="gini", folds=2))
    """
    figure, panels = _bar_panels(results, 2)
    for axes, metric in zip(panels, ("fit_seconds", "predict_seconds")):
        _bars(axes, [Estimate(mean) for mean in results.averages(metric)], results.column(metric))
        axes.set_title(results.column(metric).title, fontsize=FONT_SIZE + 1, loc="left")
    return figure


def _bar_panels(results: Scoreboard, count: int) -> tuple[Figure, list[Axes]]:
    labels = [literal(label) for label in results.labels.values()]
    height = math.ceil(count / _ACROSS) * (0.4 + _BAR_INCHES * len(labels)) + 0.3
    figure = Plot(min(11, 3.5 + 2.5 * count), height)
    panels = figure.panels(count, across=_ACROSS)
    for position, axes in enumerate(panels):
        axes.set_ylim(len(labels) - 0.5, -0.5)
        named = [] if position % _ACROSS else labels
        axes.set_yticks(range(len(named)), named)
    return figure, panels


def _bars(axes: Axes, estimates: Sequence[Estimate], shown: ScoreColumn) -> None:
    """Bars from zero, each with its value in place of an axis."""
    means = np.array([estimate.mean for estimate in estimates])
    margins = np.nan_to_num([estimate.margin for estimate in estimates])
    rows = np.flatnonzero(np.isfinite(means))
    means, margins = means[rows], margins[rows]
    is_best = means * shown.direction == np.max(means * shown.direction, initial=-np.inf)
    axes.barh(rows, means, height=0.72, color=np.where(is_best, COLOURS[5], "#c9d3ce"))
    axes.hlines(rows, means - margins, means + margins, color=INK, linewidth=1)
    low, high = np.min(means - margins, initial=0), np.max(means + margins, initial=0)
    low = low if (means < 0).any() else 0
    span = (high - low) or 1
    for row, mean, margin in zip(rows.tolist(), means, margins):
        start = max(mean + margin, 0) + 0.02 * span
        axes.text(start, row, shown.format(mean), va="center", size=8, in_layout=False)
    axes.set_xlim(low, low + 1.26 * span)
    axes.xaxis.set_major_locator(NullLocator())
    axes.spines["bottom"].set_visible(False)


def critical_difference(results: Scoreboard, metric: str | None = None) -> Figure:
    """The models on a line of mean ranks. A bar joins those that Wilcoxon-Holm cannot separate.

    Parameters
    ----------
    results : Results
        Of at least two models on two data sets.
    metric : str, optional
        A column of `results.scores`. By default, accuracy or RMSE.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import silvics
    >>> results = silvics.compare(models=["gini", "entropy"], folds=2)
    >>> figure = silvics.plots.critical_difference(results)
    """
    ranking = results.ranking(metric)
    if ranking is None:
        raise ValueError("A critical-difference diagram needs two models on two data sets or more.")
    ranks, groups, count = ranking.ranks, ranking.groups(), len(ranking.ranks)
    first_label, half = 1.4 + 0.5 * len(groups), math.ceil(count / 2)
    figure = Plot(min(10, 6 + 0.4 * count), 0.6 + 0.24 * (first_label + half))
    axes = figure.subplots()
    axes.spines[["left", "right", "bottom"]].set_visible(False)
    axes.xaxis.set(ticks_position="top", label_position="top")
    axes.set(xlim=(1, count), ylim=(first_label + half - 0.5, 0), yticks=[])
    axes.xaxis.set_major_locator(MaxNLocator(12, integer=True))
    axes.tick_params(labelsize=FONT_SIZE)
    axes.set_xlabel(f"Mean rank over {ranking.n_datasets} data sets", size=FONT_SIZE)
    overhang = 0.03 * (count - 1)
    # Lines of close ranks fan out, so that a bar which ends on one does not touch the next.
    steps = min(_LEAST_GAP * (count - 1), 0.5) * np.arange(count)
    spread = isotonic_regression(ranks.to_numpy() - steps).x + steps
    line_of = dict(zip(ranks.index, spread.tolist()))
    for place, (model, rank) in enumerate(ranks.items()):
        left = place < half
        edge = 1 - overhang if left else count + overhang
        depth = first_label + (place if left else count - 1 - place)
        path = [rank, line_of[model], line_of[model], edge], [0, 0.6, depth, depth]
        axes.plot(*path, color=GREY, linewidth=1, clip_on=False)
        axes.text(
            edge + (-overhang if left else overhang) / 3,
            depth,
            f"{literal(results.labels[model])} ({rank:.2f})",
            ha="right" if left else "left",
            va="center",
            size=FONT_SIZE,
        )
    for level, group in enumerate(groups, start=1):
        dots = [line_of[model] for model in group], [0.6 + 0.5 * level] * len(group)
        axes.plot(*dots, color=INK, linewidth=2.5, marker="o", markersize=5, clip_on=False)
    return figure


def ensemble_size(results: Scoreboard) -> Figure:
    """Test accuracy by the number of trees that each selector keeps, beside random selection.

    The kept trees vote as their pool does. Curves are means over the data sets and the folds.
    Models whose candidates are the same trees share a panel and a baseline.

    Parameters
    ----------
    results : Results
        Of a comparison with `sizes`, or with an ensemble that has a selector.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import silvics
    >>> results = silvics.compare(models="ensemble(pool=bagging(n_trees=9))", folds=2, sizes=[3])
    >>> figure = silvics.plots.ensemble_size(results)
    """
    panels_curves: dict[tuple[Series, Series], dict[Series, list[str]]] = {}
    for model, (sizes, chance, selected) in mean_curves(results).items():
        panel = panels_curves.setdefault((sizes, tuple(100 * each for each in chance)), {})
        panel.setdefault(tuple(100 * each for each in selected), []).append(results.labels[model])
    if not panels_curves:
        raise ValueError("Accuracy by ensemble size needs a model that has a selector, or `sizes`.")
    count = len(panels_curves)
    figure = Plot(7.5 if count == 1 else 11, 3.6 * math.ceil(count / 2))
    for axes, ((sizes, chance), curves) in zip(
        figure.panels(count, across=2), panels_curves.items()
    ):
        lines: list[Line2D] = axes.plot(sizes, chance, color=GREY, linestyle="--")
        for number, accuracy in enumerate(curves):
            turn, colour = divmod(number, len(COLOURS))
            marker = "os^D"[turn % 4]
            lines += axes.plot(sizes, accuracy, color=COLOURS[colour], marker=marker, markersize=3)
        labels = ["random selection", *(literal(", ".join(names)) for names in curves.values())]
        axes.legend(lines, labels, frameon=False, fontsize=FONT_SIZE, loc="best")
        axes.set_xscale("log")
        axes.set_xticks(sizes, [f"{size:g}" for size in sizes])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_xlabel("Trees kept", size=FONT_SIZE)
        axes.set_ylabel(results.column("accuracy").title, size=FONT_SIZE)
    return figure
