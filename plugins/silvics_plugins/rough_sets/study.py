"""Jiang and Fei's example: does POSPPD grow smaller trees than other rough-set criteria and ID3?"""

from collections.abc import Iterator, Mapping

import pandas as pd

from silvics import Claim, Dataset, Experiment, Results, Section, Study

RIVALS = ("positive_region", "rough_boundary", "entropy")
# Rough sets are defined on nominal features, so numeric ones are discretised, inside each fold.
MODELS = {
    name: f"tree(criterion={name}, nominal_split=multiway, discretiser=mdl)"
    for name in ("posppd", *RIVALS)
}
SIZES = {"leaves": "fewer leaves", "mean_leaf_depth": "shallower leaves"}

# The paper's third example, with a character for each of its fifteen rows.
EXAMPLE = {
    "a1": "111222233444444",
    "a2": "111112223334444",
    "a3": "112222233333444",
    "a4": "121122113313333",
    "class": "111111222232333",
}


def plan(datasets: list[Dataset], seed: int) -> dict[str, Experiment]:
    table = pd.DataFrame({name: list(values) for name, values in EXAMPLE.items()})
    example = (table.drop(columns="class"), table["class"])
    return {
        "cross-validation": Experiment(datasets, MODELS, folds=10, seed=seed),
        "example": Experiment({"example": example}, MODELS, test=example, seed=seed),
    }


def analyse(datasets: list[Dataset], results: Mapping[str, Results]) -> Iterator[Section]:
    example, folds = results["example"], results["cross-validation"]
    yield Section(
        "The paper's example",
        [(example, metric) for metric in SIZES],
        [
            Claim.leads(
                f"POSPPD has {words} than {rival}", "posppd", rival, (example, metric), share=1
            )
            for metric, words in SIZES.items()
            for rival in RIVALS
        ],
    )
    qualities = SIZES | {"accuracy": "higher accuracy"}
    yield Section(
        "Other data",
        [(folds, metric) for metric in qualities],
        questions=[
            Claim.beats(f"POSPPD has {words} than {rival}", "posppd", [rival], (folds, metric))
            for metric, words in qualities.items()
            for rival in RIVALS
        ],
    )


STUDY = Study(
    title="POSPPD, a rough-set split criterion",
    citation="After the examples of Jiang Huiping and Fei Yaoping (2011).",
    plan=plan,
    analyse=analyse,
    showcase={name: name for name in ("positive_region", "posppd")},
)
