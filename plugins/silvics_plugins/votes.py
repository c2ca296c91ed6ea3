"""The fixed ways to combine trees: count their votes, weigh them, or average their shares."""

import attrs
import numpy as np

from silvics import AdditiveRule, Combiner, Components, Evidence, Floats, Ints, hookimpl


def hard_votes(evidence: Evidence, kept: Ints) -> list[Floats]:
    """For each kept tree, each node's vote: 1 for its heaviest class."""

    def one_hot(tree: int) -> Floats:
        labels = evidence.trees[tree].labels
        return np.equal.outer(labels, np.arange(evidence.n_classes)).astype(float)

    made: dict[int, Floats] = evidence.shared(hard_votes, dict)
    made.update({tree: one_hot(tree) for tree in kept.tolist() if tree not in made})
    return [made[tree] for tree in kept.tolist()]


@attrs.frozen
class Majority:
    """The share of the trees that vote for each class."""

    def fit(self, evidence: Evidence, kept: Ints) -> AdditiveRule:
        return AdditiveRule(hard_votes(evidence, kept))


@attrs.frozen
class Weighted:
    """The share of the votes, each weighted as its pool says."""

    def fit(self, evidence: Evidence, kept: Ints) -> AdditiveRule:
        return AdditiveRule(hard_votes(evidence, kept), evidence.pool.weights[kept])


@attrs.frozen
class Average:
    """The mean of the members' class shares, or of their numbers."""

    task = "any"
    several_targets = True

    def fit(self, evidence: Evidence, kept: Ints) -> AdditiveRule:
        weight = 1.0 if evidence.pool.link is None else evidence.pool.weights[kept].mean()
        return AdditiveRule(weights=np.full(len(kept), weight))


@hookimpl
def silvics_combiners() -> Components[Combiner]:
    return {"average": Average, "majority": Majority, "weighted": Weighted}
