"""What the folds of one data set are like, and what a reader must be told of them."""

import hashlib
import warnings

import attrs
import numpy as np

from silvics.experiment.datasets import duplicate_codes
from silvics.experiment.designs import BySplitter, CrossValidation, Design, GivenTest
from silvics.experiment.outputs import Truth
from silvics.experiment.pooling import FEWEST_ROWS, Place, fold_groups
from silvics.files import Dataset

#: A smaller share of test rows with duplicates moves no score by much.
_NOTABLE_DUPLICATES = 0.05


@attrs.frozen(eq=False)
class FoldSummary:
    """The folds of a data set, without their rows."""

    truth: Truth
    n_folds: int
    digest: str
    group_of: dict[Place, list[Place]]
    """If folds are scored together, the folds that each is scored with."""
    gap: int | None
    """If a splitter always trains on rows before the test rows, the fewest that lie between."""
    notes: list[str]

    @classmethod
    def of(cls, dataset: Dataset, design: Design, seed: int) -> "FoldSummary":
        truth, codes, rows = Truth(dataset), duplicate_codes(dataset), hashlib.sha256()
        gaps, n_duplicates, n_tested = [], 0, 0
        for fold in design.split(dataset, seed):
            rows.update(np.concatenate([fold.train, [-1], fold.test], dtype=np.int64).data)
            gaps.append(int(fold.test.min() - fold.train.max()) - 1)
            n_duplicates += np.isin(codes[fold.test], codes[fold.train], kind="table").sum()
            n_tested += len(fold.test)
        if isinstance(design, CrossValidation) and len(gaps) < design.folds * design.repeats:
            reason = f"{dataset.name} has too few rows or groups for {design.folds} folds"
            warnings.warn(f"{reason}, so it gets {len(gaps) // design.repeats}.", stacklevel=1)
        is_given, notes = isinstance(design, GivenTest), []
        groups = [] if is_given else fold_groups(truth, design.split(dataset, seed))
        if groups:
            rows.update(b"pooled")
            notes.append(_pooling_note(dataset.regression, len(groups)))
        if (share := n_duplicates / n_tested) >= _NOTABLE_DUPLICATES:
            notes.append(_duplicates_note(share, is_given))
        gap = min(gaps) if isinstance(design, BySplitter) and min(gaps) >= 0 else None
        group_of = {place: group for group in groups for place in group}
        return cls(truth, len(gaps), rows.hexdigest(), group_of, gap, notes)


def _pooling_note(regression: bool, n_groups: int) -> str:
    why, means = "lack a class", "Accuracy and log loss stay"
    if regression:
        why, means = f"have under {FEWEST_ROWS} rows or one target value", "MAE stays"
    whose = "each repeat's" if n_groups > 1 else "all folds'"
    return (
        f"Some folds {why}, so {whose} predictions are pooled and scored together. {means} by fold."
    )


def _duplicates_note(share: float, is_given: bool) -> str:
    note = (
        f"{share:.0%} of the test rows have a copy (the same features) among the training rows. "
        "If rows were duplicated or resampled, the scores are too high."
    )
    advice = " --group-duplicates (group_duplicates=True) keeps copies in one fold."
    return note if is_given else note + advice
