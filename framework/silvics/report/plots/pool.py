"""Plots of how the trees of one ensemble differ."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.cluster import hierarchy
from sklearn.base import BaseEstimator

from silvics.arrays import Ints
from silvics.estimators.diversity import diversity, evidence
from silvics.experiment.diagnostics import pairwise_kappas
from silvics.registry import defaults, describe, resolve
from silvics.report.plots.canvas import COLOURS, FONT_SIZE, GREY, INK, Plot, literal


def diversity_map(
    forest: BaseEstimator, X: Any, measure: Any = defaults.MEASURE, *, y: Any = None
) -> Figure:
    """A heat map of the distances between trees, under their average-linkage dendrogram.

    Parameters
    ----------
    forest : fitted ensemble
        Ours or scikit-learn's.
    X : array or frame
        The rows to measure on.
    measure : name, spec, instance or function, default="wjd"
    y : array, optional
        The labels, for a measure that needs them.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import silvics
    >>> X, y = [[0], [1], [2], [3]], [0, 0, 1, 1]
    >>> forest = silvics.EnsembleClassifier(random_state=0).fit(X, y)
    >>> figure = silvics.plots.diversity_map(forest, X)
    """
    name = describe("measure", resolve("measure", measure))
    return draw_distances(diversity(forest, X, measure, y=y), name)


def kappa_error(forest: BaseEstimator, X: Any, y: Any) -> Figure:
    """A point for each pair of trees: their agreement (Cohen's kappa) against their mean error.

    Parameters
    ----------
    forest : fitted ensemble
        Ours or scikit-learn's.
    X, y : array or frame
        The rows to measure on, and their labels.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import silvics
    >>> X, y = [[0], [1], [2], [3]], [0, 0, 1, 1]
    >>> forest = silvics.EnsembleClassifier(random_state=0).fit(X, y)
    >>> figure = silvics.plots.kappa_error(forest, X, y)
    """
    seen = evidence(forest, X, y)
    return draw_kappas(pairwise_kappas(seen), 1 - seen.accuracy)


def draw_distances(distances: ArrayLike, measure: str, kept: Sequence[int] = ()) -> Figure:
    """The heat map of a matrix, with the `kept` trees marked if they are not all."""
    matrix = np.array(distances, dtype=float)
    count = len(matrix)
    pairs = (matrix + matrix.T)[_pairs(count)] / 2
    merges = hierarchy.linkage(pairs - min(pairs.min(), 0), "average")
    tree = hierarchy.dendrogram(merges, no_plot=True)
    order = tree["leaves"]
    figure = Plot(6.2, 6.2)
    above, axes = figure.subplots(2, sharex=True, height_ratios=(1, 4))
    places = (np.array(tree["icoord"]) - 5) / 10  # SciPy puts leaf i at 10 i + 5
    above.add_collection(
        LineCollection(list(np.dstack([places, tree["dcoord"]])), color=INK, lw=0.6)
    )
    above.autoscale_view()
    above.set_axis_off()
    np.fill_diagonal(matrix, np.nan)  # its zeros would use up most of the colours
    image = axes.imshow(matrix[np.ix_(order, order)], aspect="auto", interpolation="none")
    scale = figure.colorbar(image, ax=axes)
    scale.set_label(f"Distance ({literal(measure)})", size=FONT_SIZE)
    scale.ax.tick_params(labelsize=FONT_SIZE)
    marked = np.flatnonzero(np.isin(order, kept) & (len(kept) < count))
    axes.set_xticks(marked, [""] * len(marked))
    axes.tick_params(color=COLOURS[1], length=6, width=2)
    axes.set_yticks([])
    axes.set_xlabel(
        f"{count} trees" + "; the marked ones are kept" * bool(len(marked)), size=FONT_SIZE
    )
    return figure


def draw_kappas(kappas: ArrayLike, errors: ArrayLike, kept: Sequence[int] = ()) -> Figure:
    """The kappa-error plot, with the pairs of `kept` trees marked if they are not all."""
    rates = 100 * np.asarray(errors)
    first, second = _pairs(len(rates))
    points = np.column_stack(
        [np.asarray(kappas)[first, second], (rates[first] + rates[second]) / 2]
    )
    figure = Plot(6.2, 3.8)
    (axes,) = figure.panels(1)
    # Thousands of points are lighter as an image than as shapes.
    style: dict[str, Any] = {"s": 9, "linewidths": 0, "rasterized": True}
    axes.scatter(*points.T, color=GREY, alpha=0.5, label="all pairs", **style)
    if 1 < len(kept) < len(rates):
        both_kept = np.isin(first, kept) & np.isin(second, kept)
        axes.scatter(*points[both_kept].T, color=COLOURS[1], label="pairs of kept trees", **style)
        figure.legend(loc="outside upper right", ncols=2, frameon=False, fontsize=FONT_SIZE)
    axes.set_xlabel("Agreement of the two trees (kappa)", size=FONT_SIZE)
    axes.set_ylabel("Their mean error (%)", size=FONT_SIZE)
    return figure


def _pairs(n_trees: int) -> tuple[Ints, ...]:
    if n_trees < 2:
        raise ValueError("This plot compares trees, so it needs an ensemble of at least two.")
    return np.triu_indices(n_trees, 1)
