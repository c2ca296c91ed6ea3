"""Shortlist a pool, select from it, and search for the number of trees to keep."""

import math
import numbers
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import attrs
import numpy as np

from silvics.arrays import Floats, Ints
from silvics.data.table import Table
from silvics.ensemble.evidence import Evidence
from silvics.ensemble.pool import Pool
from silvics.ensemble.rules import DynamicRule
from silvics.ensemble.stages import Combined, combine, is_dynamic, judged_proba, select_trees
from silvics.protocols import TIE, AnySelector, Combiner

#: A count or a share of the candidates, a range of either to search, or "auto".
Keep: TypeAlias = float | str | tuple[float, float] | list[float]
#: The shares of the candidates that `keep="auto"` tries.
AUTO_SHARES = np.arange(2, 13) / 20


class Selection(NamedTuple):
    """The kept members, where they were in the whole pool, and their score if one was needed."""

    kept: Ints
    pool: Pool  #: with the combiner's values and weights; or the trees that it put in their places
    dynamic: DynamicRule | None = None
    score: float = math.nan

    @classmethod
    def of(cls, kept: Ints, combined: Combined) -> "Selection":
        """What a model is to hold: no member of weight 0, and nothing of the evidence."""
        pool, rule = combined
        if rule is not None:
            rule = attrs.evolve(rule, rehearsal=None)
        elif not pool.weights.all():
            weighted = np.flatnonzero(pool.weights)
            kept, pool = kept[weighted], pool.only(weighted)
        return cls(kept, pool.without_training_rows(), rule)


#: Judges a selection, given what it predicts for the rows of a table. Higher is better.
Score = Callable[[Selection, Floats, Table], float]


def is_search(keep: Keep) -> bool:
    """Whether `keep` leaves the number of trees to be chosen by score."""
    return isinstance(keep, str | tuple | list)


def _are_counts(*ends: object) -> bool:
    return all(isinstance(end, numbers.Integral) for end in ends)


def _is_range(low: object, high: object) -> bool:
    if not (isinstance(low, numbers.Real) and isinstance(high, numbers.Real)):
        return False
    return 0 < float(low) <= float(high) <= (math.inf if _are_counts(low, high) else 1)


def check_keep(keep: object) -> None:
    if isinstance(keep, tuple | list):
        sound = len(keep) == 2 and _is_range(*keep)
    else:
        sound = keep == "auto" if isinstance(keep, str) else _is_range(keep, keep)
    if not sound:
        raise ValueError(
            "keep must be a number of trees, a share of them, a range of either to search, such as "
            f"(0.1, 0.6), or 'auto'; got {keep!r}"
        )


def sizes_for(keep: Keep, n_trees: int) -> list[int]:
    """The numbers of trees that `keep` allows, ascending."""
    check_keep(keep)
    if isinstance(keep, str):
        return sorted({max(round(share * n_trees), 1) for share in AUTO_SHARES.tolist()})
    low, high = keep if isinstance(keep, tuple | list) else (keep, keep)
    if not _are_counts(low, high):
        low, high = (max(math.floor(share * n_trees + 0.5), 1) for share in (low, high))
    if low > n_trees:
        raise ValueError(f"keep={keep!r} asks for more trees than the {n_trees} to choose from")
    return list(range(int(low), min(int(high), n_trees) + 1))


@attrs.frozen
class Chooser:
    """A selector and a combiner at work on one pool."""

    #: What the selector and an additive combiner see.
    evidence: Evidence
    #: What estimates accuracy, and so what a dynamic combiner sees. It may be `evidence`.
    judge: Evidence
    selector: AnySelector | None  #: None keeps every candidate
    combiner: Combiner | None  #: None keeps the pool's rule

    def shortlisted(self, size: int | None) -> "Chooser":
        """The same choice among the most accurate trees only."""
        if size is None or size >= self.evidence.n_trees:
            return self
        if self.evidence.table.n_targets > 1:
            raise ValueError("shortlist ranks the trees by their accuracy, and so takes one target")
        best = np.sort(np.argsort(-self.evidence.accuracy, kind="stable")[:size])

        def narrowed(evidence: Evidence) -> Evidence:
            return evidence.shared(("shortlist", best.tobytes()), lambda: evidence.only(best))

        evidence, judge = narrowed(self.evidence), narrowed(self.judge)
        return Chooser(evidence, judge, self.selector, self.combiner)

    def chosen(self, sizes: Sequence[int]) -> list[Ints]:
        """For each size, the positions among the candidates of the trees to keep."""
        if self.selector is None:
            return [np.arange(self.evidence.n_trees)]
        return select_trees(self.selector, self.evidence, sizes)

    def selections(self, sizes: Sequence[int], score: Score | None = None) -> Iterator[Selection]:
        """The selection of each size. Each rule is fitted, and scored, only when it is reached."""
        shown = self.judge if is_dynamic(self.combiner) else self.evidence
        for kept in self.chosen(sizes):
            combined = combine(self.combiner, shown, kept)
            selection = Selection.of(shown.positions[kept], combined)
            if score is not None:
                predicted = judged_proba(combined, self.judge, kept)
                selection = selection._replace(score=score(selection, predicted, self.judge.table))
            yield selection

    def best(self, sizes: Sequence[int], score: Score) -> tuple[Selection, dict[int, float]]:
        """The selection that scores best, the smallest in a tie, and the score of each size."""
        selections = self.selections(sizes, score)
        best = next(selections)
        scores = {sizes[0]: best.score}
        for size, selection in zip(sizes[1:], selections):
            scores[size] = selection.score
            best = selection if selection.score > best.score + TIE else best
        return best, scores

    def choose(self, keep: Keep, score: Score) -> tuple[Selection, dict[int, float]]:
        """The selection that `keep` asks for, and the score of each size if they were searched."""
        sizes = sizes_for(keep, self.evidence.n_trees)
        if self.selector is not None and is_search(keep):
            return self.best(sizes, score)
        return next(self.selections(sizes)), {}
