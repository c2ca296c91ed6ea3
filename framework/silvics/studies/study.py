"""A study is a paper's experiments and claims. Plugins announce studies; this runs them."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from silvics.experiment.datasets import Datasets, bundled_datasets, gather
from silvics.experiment.fingerprints import digest_of
from silvics.experiment.runner import Progress
from silvics.files import Dataset
from silvics.registry import forbid_exit, resolve
from silvics.report import tables
from silvics.report.document import Cell, Details, Heading, Part, Picture, Tabular
from silvics.report.pages import notebook_html
from silvics.report.results import Results
from silvics.report.terminal import plain_text
from silvics.studies.claims import Claim, Scores
from silvics.studies.comparison import Experiment


@attrs.frozen
class Section:
    """One finding of a study: some tables, and the claims that they bear on.

    Parameters
    ----------
    title : str
    scores : list of (Results, metric), optional
        Each gives a table with a row for each data set.
    claims : list of Claim, optional
        Those that the paper makes.
    questions : list of Claim, optional
        Those that it does not make, but that are worth testing.
    note : str, optional
        A paragraph above the tables.
    drawings : dict, optional
        SVG text by caption, for the HTML page.
    leagues : list of (Results, metric), optional
        Each gives a table with a row for each model, in the order of their mean ranks.

    Examples
    --------
    >>> import silvics
    >>> results = silvics.compare(models=["gini", "entropy"], folds=2)
    >>> section = silvics.Section("Size", [(results, "leaves")])
    """

    title: str
    scores: Sequence[Scores] = ()
    claims: Sequence[Claim] = ()
    questions: Sequence[Claim] = ()
    note: str = ""
    drawings: Mapping[str, str] = attrs.field(factory=dict)
    leagues: Sequence[Scores] = ()


@attrs.frozen
class Study:
    """A paper's experiments and claims, which `reproduce` runs and judges.

    Parameters
    ----------
    title, citation : str
    plan : function(datasets, seed)
        Returns a dict of `Experiment` by name. The first is the main one.
    analyse : function(datasets, results)
        Gets a dict of `Results` under the same names, and returns a list of `Section`.
    data : function, optional
        Returns the data sets to use if the user brings none.
    showcase : dict, optional
        The method and its baselines, as specs by name, for a comparison that names no model.

    Examples
    --------
    >>> from silvics import Experiment, Section, Study
    >>> study = Study(
    ...     "Gini",
    ...     "An example",
    ...     plan=lambda datasets, seed: {"main": Experiment(datasets, "gini", seed=seed)},
    ...     analyse=lambda datasets, results: [Section("Size", [(results["main"], "leaves")])],
    ... )
    """

    title: str
    citation: str
    plan: Callable[[list[Dataset], int], Mapping[str, Experiment]]
    analyse: Callable[[list[Dataset], Mapping[str, Results]], Iterable[Section]]
    data: Callable[[], Datasets] = bundled_datasets
    showcase: Mapping[str, str] = attrs.field(factory=dict)


@attrs.frozen(repr=False)
class Findings:
    """What came of running a study."""

    study: Study
    results: Mapping[str, Results]
    sections: Sequence[Section]

    @property
    def claims(self) -> list[Claim]:
        """Every claim of the paper, with its verdict."""
        return [claim for section in self.sections for claim in section.claims]

    @property
    def failures(self) -> dict[tuple[str, str], str]:
        """The error of each (data set, model) that failed in any experiment."""
        return {key: why for each in self.results.values() for key, why in each.failures.items()}

    def summary(self) -> list[Part]:
        """The tables and the verdicts."""
        parts = [part for section in self.sections for part in _tabulated(section)]
        return [*parts, *self._remarks(), *self._tally()]

    def write_report(self, folder: str | os.PathLike[str]) -> None:
        """Write report.html, tables.md and tables.tex."""
        from silvics.report import chapters  # it loads matplotlib

        parts: list[Part] = [self.study.citation, *self._tally(), *self._remarks()]
        shown: list[Part] = []  # sections that share a pool would repeat its plots
        for section in self.sections:
            pictures: list[Part] = [chapters.score_picture(*scores) for scores in section.scores]
            for results, _ in section.scores:
                fresh = [each for each in chapters.ensemble_pictures(results) if each not in shown]
                pictures, shown = pictures + fresh, shown + fresh
            pictures += [Picture(caption, svg) for caption, svg in section.drawings.items()]
            parts += _tabulated(section)
            if pictures:
                parts.append(Details("Plots", pictures))
            parts += [chapters.league_details(*scores) for scores in section.leagues]
        parts.append(Heading("Setup"))
        parts += [Details(name, tables.setup(results)) for name, results in self.results.items()]
        chapters.write(Path(folder), self.study.title, parts)

    def __repr__(self) -> str:
        return plain_text(self.summary())

    def _repr_html_(self) -> str:
        return notebook_html(self.summary())

    def _remarks(self) -> list[Tabular]:
        every = self.results.values()
        return [table for each in every for table in (*tables.notes(each), *tables.failures(each))]

    def _tally(self) -> list[str]:
        if not self.claims:
            return []
        counts = Counter(claim.verdict for claim in self.claims)
        return [
            f"The paper's claims: {counts['holds']} upheld, {counts['does not hold']} refuted, "
            f"{counts['cannot be told apart']} undecided on these data."
        ]


class Reproduction:
    """A study that is ready to run on some data."""

    def __init__(
        self, study: str | Study, datasets: Datasets | None = None, *, seed: int = 0, **reading: Any
    ) -> None:
        self.study: Study = resolve("study", study)
        with forbid_exit("study", self.study):
            self.datasets = gather(self.study.data() if datasets is None else datasets, **reading)
            self.experiments: Mapping[str, Experiment] = self.study.plan(self.datasets, seed)

    @property
    def digest(self) -> str:
        """A hash that only the same study on the same data has."""
        return digest_of([experiment.digest for experiment in self.experiments.values()])

    @property
    def suitable_jobs(self) -> int:
        """What suits the main experiment."""
        return next(iter(self.experiments.values())).suitable_jobs

    def run(
        self,
        out: str | os.PathLike[str] | None = None,
        *,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Progress = lambda done, total: None,
    ) -> Findings:
        """Run the main experiment in the folder `out`, and each other one in a folder inside it."""
        results: dict[str, Results] = {}
        for name, experiment in self.experiments.items():
            folder = Path(out, name) if out is not None and results else out
            results[name] = experiment.run(
                folder, jobs=jobs, scheduler=scheduler, progress=progress
            )
        with forbid_exit("study", self.study):
            return Findings(self.study, results, list(self.study.analyse(self.datasets, results)))


def reproduce(
    study: str | Study,
    datasets: Datasets | None = None,
    *,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **reading: Any,
) -> Findings:
    """Run a paper's experiments, and judge each of its claims.

    Parameters
    ----------
    study : str or Study
        One of `available("study")`, or your own.
    datasets : optional
        As for `compare`. By default, the study's own data.
    seed, out, jobs, scheduler, **reading
        As for `compare`.

    Returns
    -------
    Findings
        With the `claims` and their verdicts, and each experiment's `results` by name.

    Examples
    --------
    >>> import silvics
    >>> findings = silvics.reproduce("gaigigr")  # doctest: +SKIP
    >>> [claim.verdict for claim in findings.claims]  # doctest: +SKIP
    """
    reproduction = Reproduction(study, datasets, seed=seed, **reading)
    findings = reproduction.run(out, jobs=jobs, scheduler=scheduler)
    if out is not None:
        findings.write_report(out)
    for results in findings.results.values():
        results.warn_of_failures()
    return findings


def _tabulated(section: Section) -> list[Part]:
    parts: list[Part] = [Heading(section.title), *filter(None, [section.note])]
    parts += [tables.by_dataset(*scores, totals=True) for scores in section.scores]
    parts += [tables.league(*scores) for scores in section.leagues]
    for title, claims in (
        ("The paper's claims", section.claims),
        ("Beyond the paper", section.questions),
    ):
        rows = [[Cell(c.text), Cell(c.verdict, best=True), Cell(c.grounds)] for c in claims]
        if rows:
            parts.append(Tabular(title, ["Claim", "Verdict", "Grounds"], rows, numeric=False))
    return parts
