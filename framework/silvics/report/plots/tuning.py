"""A score against the options that a model was tuned over."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from silvics.arrays import Floats
from silvics.experiment.metrics import ScoreColumn
from silvics.experiment.records import Record
from silvics.experiment.scoreboard import Scoreboard
from silvics.report.choices import tuned_options
from silvics.report.plots.canvas import COLOURS, FONT_SIZE, GREY, INK, Plot, literal

_MOST_TICKS = 12
_LOG_RATIO = 30  # values that span more than this get a logarithmic axis


def option_scores(
    results: Scoreboard, model: str | None = None, option: str | None = None
) -> Figure:
    """A panel for each option of each tuned model, with its inner score at each value.

    Other options are at their best. A line is one data set's mean over the folds.

    Parameters
    ----------
    results : Results
    model, option : str, optional
        Draw only this model, or this option.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import silvics
    >>> results = silvics.compare(models="tune(gini, max_depth=(1, 3))", folds=2)
    >>> figure = silvics.plots.option_scores(results)
    """
    tuned = tuned_options(results)
    wanted = [(m, o) for m, o in tuned if model in (None, m) and option in (None, o)]
    if not wanted:
        raise ValueError(f"This plot needs an option of a tune(...) model. These have {tuned}.")
    figure = Plot(6.2 if len(wanted) == 1 else 11, 3.4 * math.ceil(len(wanted) / 2))
    for axes, (name, varied) in zip(figure.panels(len(wanted), across=2), wanted):
        _draw(axes, [r for r in results.records if r.model == name and r.tuning], varied)
        axes.set_title(literal(results.labels[name]), fontsize=FONT_SIZE + 1, loc="left")
    return figure


def _draw(axes: Axes, records: list[Record], option: str) -> None:
    searches = [record.tuning for record in records if record.tuning]
    shown = ScoreColumn(**searches[0]["metric"])
    of_candidates = [candidate[option] for candidate in searches[0]["candidates"]]
    values = list({repr(value): value for value in of_candidates}.values())
    # A row for each candidate and a column for each fold, signed so that the best is the highest.
    signed = shown.direction * pd.DataFrame([each["scores"] for each in searches], dtype=float).T
    best = signed.groupby(np.array(list(map(repr, of_candidates))), sort=False).max().T
    datasets = np.array([record.dataset for record in records])
    lines = best.groupby(datasets, sort=False).mean() * shown.direction * shown.scale
    places = _places(axes, values)
    order, is_crowded = np.argsort(places), len(lines) > len(COLOURS)
    for number, (_, line) in enumerate(lines.iterrows()):
        colour = GREY if is_crowded else COLOURS[number]
        axes.plot(places[order], line.iloc[order], color=colour, marker="o", markersize=3)
    if is_crowded:
        mean = axes.plot(places[order], lines.mean().iloc[order], color=INK, linewidth=2.5)
        axes.legend(mean, [f"mean of {len(lines)} data sets"], frameon=False, fontsize=FONT_SIZE)
    else:
        axes.legend(axes.lines, map(literal, lines.index), frameon=False, fontsize=FONT_SIZE)
    axes.set_xlabel(literal(option), size=FONT_SIZE)
    axes.set_ylabel(f"{literal(shown.title)}, inner folds", size=FONT_SIZE)


def _places(axes: Axes, values: list[Any]) -> Floats:
    """Numbers lie on a scale, and other values in their given order."""
    places = np.arange(len(values), dtype=float)
    if all(type(value) in (int, float) and math.isfinite(value) for value in values):
        places = np.array(values, dtype=float)
        if 0 < places.min() < places.max() / _LOG_RATIO:
            axes.set_xscale("log")
            axes.xaxis.set_minor_locator(NullLocator())
        if len(values) > _MOST_TICKS:
            return places
    axes.set_xticks(places, [literal(f"{v:g}" if type(v) is float else str(v)) for v in values])
    return places
