"""`Results`: a scoreboard that can show itself."""

import os
from pathlib import Path

import pandas as pd

from silvics.experiment.scoreboard import Scoreboard
from silvics.report import choices, ensemble_tables
from silvics.report.document import Part
from silvics.report.latex import latex
from silvics.report.markdown import markdown
from silvics.report.pages import html, notebook_html
from silvics.report.summary import summary
from silvics.report.terminal import plain_text


class Results(Scoreboard):
    """Every model's scores on every fold, with their statistics, tables and report.

    Get one from `compare`, or from `Results.load`. Printing it shows the main tables.

    The first model is the baseline. A model counts on a data set only if it finished all the
    folds. Where a method takes a `metric`, that is a column of `scores`. Tables default to the
    first metric that was asked for, and statistics to accuracy, or in regression to RMSE.

    Parameters
    ----------
    manifest : Manifest
        What was run, as in experiment.json.
    records : list of Record
        What came of each model on each fold, as in journal.jsonl.

    Attributes
    ----------
    scores : DataFrame
        A row for each model on each fold, as in results.csv.
    datasets, models : list of str
        Their names.
    failures : dict
        The error of each (data set, model) that failed.

    Examples
    --------
    >>> import silvics
    >>> results = silvics.compare(models=["sklearn(DummyClassifier)", "gini"], folds=3)
    >>> results.wins("gini", "sklearn(DummyClassifier)")
    (3, 0, 0)
    """

    @property
    def choices(self) -> pd.DataFrame:
        """A row for each fold of each tuned model, and a column for each option that it chose."""
        return choices.choices(self)

    def accuracy_by_size(self) -> pd.DataFrame:
        """For each data set, ensemble and size: `accuracy`, its `margin`, and `random`'s."""
        return ensemble_tables.accuracy_by_size(self)

    def diversity_correlations(self) -> pd.DataFrame:
        """For each data set, ensemble and measure: the `correlation` with accuracy, ± `margin`."""
        return ensemble_tables.diversity_correlations(self)

    def summary(self) -> list[Part]:
        """The main tables, for a terminal or a notebook."""
        return summary(self, self._leading(None))

    def to_markdown(self, metric: str | None = None) -> str:
        """The main tables, as Markdown."""
        return markdown(summary(self, self._leading(metric), totals=True))

    def to_latex(self, metric: str | None = None) -> str:
        """The main tables, as LaTeX for the booktabs package."""
        return latex(summary(self, self._leading(metric), totals=True))

    def to_html(self, metric: str | None = None) -> str:
        """The whole report, as one self-contained page."""
        from silvics.report import chapters  # it loads matplotlib

        return html(chapters.TITLE, chapters.comparison(self, self._leading(metric)))

    def write_report(self, folder: str | os.PathLike[str], metric: str | None = None) -> None:
        """Write report.html, tables.md and tables.tex."""
        from silvics.report import chapters

        parts = chapters.comparison(self, self._leading(metric))
        chapters.write(Path(folder), chapters.TITLE, parts)

    def __repr__(self) -> str:
        return plain_text(self.summary())

    def _repr_html_(self) -> str:
        return notebook_html(self.summary())

    def _leading(self, metric: str | None) -> str:
        return metric or self.manifest.shown[0]
