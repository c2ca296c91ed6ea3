"""What a reader wants first: the scores, the costs, the ranking, and what failed."""

from collections.abc import Callable

import attrs

from silvics.experiment.records import noise_suffix
from silvics.experiment.scoreboard import Scoreboard
from silvics.report import choices, ensemble_tables, tables
from silvics.report.document import Heading, Part, Tabular


def at_each_noise(results: Scoreboard, parts_of: Callable[[Scoreboard], list[Part]]) -> list[Part]:
    """The parts for the results, or for each of their levels of label noise in turn."""
    if not results.manifest.noise:
        return parts_of(results)
    parts: list[Part] = []
    for share, level in results.by_noise().items():
        suffix = noise_suffix(share)
        for part in parts_of(level):
            if isinstance(part, Heading):
                parts.append(Heading(part.text + suffix))
            elif isinstance(part, Tabular):
                parts.append(attrs.evolve(part, title=part.title.removesuffix(suffix) + suffix))
            else:
                parts.append(part)
    return parts


def summary(results: Scoreboard, metric: str, *, totals: bool = False) -> list[Part]:
    """The main tables. `totals` gives the first its mean and rank rows, so that it stands alone."""
    return at_each_noise(results, lambda level: _summary(level, metric, totals))


def _summary(results: Scoreboard, metric: str, totals: bool) -> list[Part]:
    parts: list[Part] = [
        tables.by_dataset(results, metric, totals=totals),
        tables.overview(results, metric),
    ]
    if ranking := results.ranking(metric):
        parts.append(ranking.describe())
    if results.manifest.sizes:
        parts += ensemble_tables.size_table(results)
    parts += [*ensemble_tables.correlation_tables(results), *choices.choices_table(results)]
    return [*parts, *tables.notes(results), *tables.legend(results), *tables.failures(results)]
