"""Score several folds' predictions together, where one fold is too small for its own score.

A fold without a positive row has no recall, and the RMSE of one row is its absolute error. The
mean of such scores does not estimate the metric, however many folds there are.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import attrs
import numpy as np

from silvics.arrays import Array
from silvics.experiment.designs import Fold
from silvics.experiment.outputs import Outputs, Truth
from silvics.experiment.records import Record
from silvics.experiment.scorers import MetricExit, Scorer, scores_of

Place: TypeAlias = tuple[int, int]
"""A repeat, and a fold in it."""

#: In regression. The mean RMSE of folds of n rows is too low by about 1 / 4n, and R² by more.
FEWEST_ROWS = 20
_MOST_JACKKNIFE_BLOCKS = 20


def fold_groups(truth: Truth, folds: Iterable[Fold]) -> list[list[Place]]:
    """The folds to score together: none, those of each repeat, or if that is too few, all."""
    targets: dict[Place, Array] = {}
    repeats: dict[int, list[Place]] = defaultdict(list)
    for fold in folds:
        y = truth.y[fold.test[truth.weights[fold.test] > 0]]
        targets[fold.repeat, fold.number] = y if truth.dataset.regression else np.unique(y)
        repeats[fold.repeat].append((fold.repeat, fold.number))
    n_tested = len(np.unique(np.concatenate(list(targets.values()))))

    def suffice(places: list[Place]) -> bool:
        y = np.concatenate([targets[place] for place in places])
        if truth.dataset.regression:
            return len(y) >= FEWEST_ROWS and bool(np.ptp(y) > 0)
        return len(np.unique(y)) == n_tested

    if len(targets) == 1 or all(suffice([place]) for place in targets):
        return []
    return list(repeats.values()) if all(map(suffice, repeats.values())) else [list(targets)]


def pooled_records(
    records: Sequence[Record], truth: Truth, scorers: Sequence[Scorer]
) -> list[Record]:
    """A model's records of one group of folds, each with the scores of the whole group."""
    outputs = [record.outputs for record in records if record.outputs]
    try:
        scores = scores_of(scorers, truth.tested(outputs), records[0].dataset)
        values = _jackknife(outputs, truth, scorers, scores)
    except MetricExit as error:
        return [attrs.evolve(each, scores={}, outputs=None, error=str(error)) for each in records]
    return [
        attrs.evolve(
            record,
            scores=record.scores | scores,
            jackknife=record.jackknife | dict.fromkeys(scores) | values.get(position, {}),
            outputs=None,
        )
        for position, record in enumerate(records)
    ]


def _jackknife(
    outputs: Sequence[Outputs],
    truth: Truth,
    scorers: Sequence[Scorer],
    scores: Mapping[str, float | None],
) -> dict[int, dict[str, float | None]]:
    """The pseudo-value of each score for each block of folds. A block is one fold, if they are few.

    With s[b] the score without block b, it is score + (B - 1) (mean(s) - s[b]). For a mean over
    rows that is the block's own score, so the same tests and intervals apply.
    """
    n_blocks = min(len(outputs), _MOST_JACKKNIFE_BLOCKS)
    if n_blocks < 2:
        return {}
    block_of = np.random.default_rng(0).permutation(len(outputs)) % n_blocks
    without: list[dict[str, float | None]] = []
    with warnings.catch_warnings(action="ignore"):  # a rare class may leave with its block
        for block in range(n_blocks):
            rest = [each for each, its in zip(outputs, block_of) if its != block]
            without.append(scores_of(scorers, truth.tested(rest), ""))
    values: dict[int, dict[str, float | None]] = defaultdict(dict)
    for name, score in scores.items():
        each = np.array([block.get(name) for block in without], float)
        # If the score depends on one block, the other blocks would show far too small an error.
        if score is not None and not np.isnan(each).any():
            for block, value in enumerate((score + (n_blocks - 1) * (each.mean() - each)).tolist()):
                values[block][name] = value
    return values
