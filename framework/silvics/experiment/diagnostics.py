"""What a report shows of an ensemble: accuracy by size, and how the trees of its pool differ."""

from collections.abc import Callable, Mapping, Sequence

import attrs
import numpy as np
import pandas as pd
from scipy import stats

from silvics.arrays import Floats, Ints
from silvics.data.encoding import encode_table
from silvics.ensemble.evidence import Evidence
from silvics.ensemble.stages import select_trees
from silvics.estimators.base import Classifier
from silvics.estimators.ensemble import EnsembleClassifier
from silvics.estimators.tree import TreeClassifier
from silvics.experiment.datasets import row_weights, take
from silvics.experiment.records import PoolDiversity
from silvics.files import Dataset
from silvics.protocols import AnyMeasure, AnySelector
from silvics.registry import declared, defaults, describe, resolve

N_SUBSETS, SUBSET_SIZE = 200, 10
_SIZES = (1, 2, 3, 5, 10, 20, 30, 50, 100, 200)
_RANDOM_DRAWS = 5
_MOST_TREES_DRAWN = 200


def is_ensemble(model: object) -> bool:
    """Whether it is one of our classifiers of many members."""
    return isinstance(model, Classifier) and not isinstance(model, TreeClassifier)


def selector_of(model: object) -> AnySelector | None:
    """The selector of one of our ensembles, or None if `model` selects no trees."""
    return model._selector() if isinstance(model, EnsembleClassifier) else None


def size_curve(
    selector: AnySelector | None, candidates: Evidence, test: Dataset, sizes: Sequence[int]
) -> dict[str, list[float]]:
    """Accuracy on `test` by the number of trees kept: by `selector`, if any, and by chance."""
    accuracy, everything = _vote_accuracy(candidates, test), np.arange(candidates.n_trees)
    sizes = [size for size in sizes or _SIZES if size < candidates.n_trees]

    def curve(by: AnySelector, evidence: Evidence) -> list[float]:
        chosen = select_trees(by, evidence, sizes) if sizes else []
        return [accuracy(kept) for kept in (*chosen, everything)]

    def by_chance() -> list[float]:
        baseline = resolve("selector", defaults.BASELINE_SELECTOR)
        seeds = range(candidates.seed + 1, candidates.seed + 1 + _RANDOM_DRAWS)
        draws = [curve(baseline, attrs.evolve(candidates, seed=seed)) for seed in seeds]
        return list(map(float, np.mean(draws, axis=0)))

    selected = random = candidates.shared("random curve", by_chance)
    if selector is not None:
        selected = candidates.shared(("curve", repr(selector)), lambda: curve(selector, candidates))
    return {"sizes": [*sizes, candidates.n_trees], "selected": selected, "random": random}


def diversity_correlations(
    measures: Mapping[str, AnyMeasure | str], candidates: Evidence, test: Dataset
) -> dict[str, float | None]:
    """Spearman's correlation of each measure with test accuracy, over random sub-ensembles.

    A sub-ensemble's diversity is the mean distance between its trees, as a selector sees them.
    """
    size = min(SUBSET_SIZE, max(candidates.n_trees // 2, 2))
    random = np.random.default_rng(candidates.seed)
    subsets = [np.sort(random.permutation(candidates.n_trees)[:size]) for _ in range(N_SUBSETS)]
    accuracy = _vote_accuracy(candidates, test)
    accuracies = candidates.shared("subsets", lambda: [accuracy(kept) for kept in subsets])
    correlations: dict[str, float | None] = {}
    for name, measure in measures.items():
        distances, pairs = candidates.distances(measure), ~np.eye(size, dtype=bool)
        diversities = [distances[np.ix_(kept, kept)][pairs].mean() for kept in subsets]
        both = np.round([diversities, accuracies], 12)  # equal sums must tie
        varies = np.ptp(both, axis=1).all()
        correlations[name] = float(stats.spearmanr(*both).statistic) if varies else None
    return correlations


def _vote_accuracy(candidates: Evidence, test: Dataset) -> Callable[[Ints], float]:
    """Gives the accuracy on `test` of any of the trees, voting as their pool does."""
    table, weights = candidates.table, row_weights(test)
    query = candidates.shared(
        "test", lambda: candidates.on(encode_table(test.X, table.schema, table.classes))
    )
    truth = pd.Index(table.classes).get_indexer(test.y.to_numpy())

    def accuracy(kept: Ints) -> float:
        votes = query.proba(candidates.as_in_whole(kept), kept)
        return float(np.average(votes.argmax(axis=1) == truth, weights=weights))

    return accuracy


def pool_diversity(model: Classifier, candidates: Evidence, test: Dataset) -> PoolDiversity:
    """The candidates' distances as the selector saw them, and their kappas and errors on `test`."""
    if candidates.n_trees > _MOST_TREES_DRAWN:
        candidates = candidates.only(np.arange(_MOST_TREES_DRAWN))
    table, measure = candidates.table, measure_of(model) or defaults.MEASURE
    known = take(test, np.flatnonzero(test.y.isin(table.classes)))
    rows = encode_table(known.X, table.schema, table.classes, known.y, row_weights(known))
    query = candidates.on(rows)
    selected = getattr(model, "selected_", candidates.positions)
    return {
        "measure": describe("measure", resolve("measure", measure)),
        "distances": candidates.distances(measure).round(6).tolist(),
        "kappas": pairwise_kappas(query).round(3).tolist(),
        "errors": (1 - query.accuracy).round(4).tolist(),
        "kept": np.flatnonzero(np.isin(candidates.positions, selected)).tolist(),
    }


def measure_of(model: object) -> AnyMeasure | str | None:
    """The diversity measure that the model's selector uses, if it has one."""
    measure: AnyMeasure | str | None = declared(selector_of(model), "measure")
    return measure


def pairwise_kappas(evidence: Evidence) -> Floats:
    """Cohen's kappa `[tree, tree]` of the predicted labels."""
    return 1 - evidence.distances(defaults.AGREEMENT)
