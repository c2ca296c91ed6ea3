"""Quinlan's two criteria: information gain, and its ratio to the split information."""

import attrs

from silvics import (
    TIE,
    Components,
    Floats,
    Split,
    SplitCriterion,
    gain,
    hookimpl,
    split_information,
)


@attrs.frozen
class Entropy:
    """Information gain, as in ID3."""

    citation = "Quinlan (1986), Induction of decision trees"
    convex = True
    symmetric = True
    several_targets = True

    def score(self, counts: Floats) -> float:
        return gain(counts)


@attrs.frozen
class GainRatio(Entropy):
    """The best gain ratio among the features with at least the mean gain."""

    def choose(self, splits: list[Split], n_features: int) -> int | None:
        mean_gain = sum([split.score for split in splits]) / n_features
        chosen, best = -1, 0.0
        for position, split in enumerate(splits):
            ratio = split.score / max(split_information(split.counts, split.missing), TIE)
            if split.score >= mean_gain - TIE and ratio > best + TIE:
                chosen, best = position, ratio
        return chosen if chosen >= 0 else None


@hookimpl
def silvics_criteria() -> Components[SplitCriterion]:
    return {"entropy": Entropy, "gain_ratio": GainRatio}
