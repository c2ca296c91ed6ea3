"""Yu and Wang's experiment: does clustering on WJD pick a better ensemble than its rivals?"""

from collections.abc import Iterator, Mapping

import attrs

from silvics import Claim, Dataset, Experiment, Results, Section, Study
from silvics_plugins.wjd import diverse_pools

SELECTORS = {
    "wjd": "cluster(measure=wjd)",
    "rcjac": "cluster(measure=rcjac)",
    "kappa": "cluster(measure=kappa)",
    "mdm": "mdm",
    "random": "random",
}
TREE = "tree=tree(nominal_split=multiway)"  # however many values a feature has
VALIDATIONS = ("training", "auto")  # the paper's, and rows that the trees have not seen
ALIKE = 0.01  # our reading of "is like": within one point of accuracy


@attrs.frozen
class Pool:
    """One of the paper's two pools of 100 unpruned trees."""

    name: str
    options: str
    keep: tuple[float, float]
    vote: str


@attrs.frozen
class Table:
    """One of the paper's four tables, and what the paper reads from it."""

    pool: Pool
    combiner: str
    beats: tuple[str, ...]
    is_like: tuple[str, ...]
    beats_all_on: int  # of its six data sets

    @property
    def title(self) -> str:
        return f"{self.pool.name} with {self.combiner.partition('(')[0]}"

    def models(self, validation: str) -> dict[str, tuple[str, str]]:
        """Each column's name in the results, and its spec."""
        pool = self.pool
        rest = f"keep={pool.keep}, combiner={self.combiner}, validation={validation}"
        return {
            column: (
                f"{self.title}, {validation}: {column}",
                f"ensemble({pool.options}, selector={selector}, {rest})",
            )
            for column, selector in SELECTORS.items()
        } | {"all": (f"{pool.name}: all", f"ensemble({pool.options}, combiner={pool.vote})")}


BAGGING = Pool("Bagging", f"{TREE}, pool=bagging, shortlist=50", (0.1, 0.6), "majority")
ADABOOST = Pool("AdaBoost", f"{TREE}, pool=adaboost", (0.1, 0.8), "weighted")
LCA = "lca(ties=first)"
TABLES = (
    Table(BAGGING, BAGGING.vote, beats=("kappa", "rcjac"), is_like=("mdm",), beats_all_on=3),
    Table(BAGGING, LCA, beats=("kappa", "rcjac", "mdm"), is_like=(), beats_all_on=5),
    Table(ADABOOST, ADABOOST.vote, beats=("mdm", "kappa"), is_like=("rcjac",), beats_all_on=4),
    Table(ADABOOST, LCA, beats=("kappa", "rcjac", "mdm"), is_like=(), beats_all_on=4),
)


def plan(datasets: list[Dataset], seed: int) -> dict[str, Experiment]:
    """One experiment holds all the paper's tables, so that they all share each fold's pools."""
    models = dict(
        model
        for validation in VALIDATIONS
        for table in TABLES
        for model in table.models(validation).values()
    )
    return {
        "cross-validation": Experiment(datasets, models, folds=10, seed=seed),
        "diverse-pools": diverse_pools.plan(datasets, seed),
    }


def analyse(datasets: list[Dataset], results: Mapping[str, Results]) -> Iterator[Section]:
    for validation in VALIDATIONS:
        for table in TABLES:
            columns = {name: column for column, (name, _) in table.models(validation).items()}
            scores = (results["cross-validation"].select(columns), "accuracy")
            ours = Claim.beats("WJD beats random selection", "wjd", ["random"], scores)
            if validation == "training":
                yield Section(table.title, [scores], list(_claims(table, scores)), [ours])
            else:
                yield Section(f"{table.title}, validated on held-out rows", [scores], [], [ours])
    yield from diverse_pools.analyse(results["diverse-pools"])


def _claims(table: Table, scores: tuple[Results, str]) -> Iterator[Claim]:
    yield Claim.beats(f"WJD beats {', '.join(table.beats)}", "wjd", table.beats, scores)
    for rival in table.is_like:
        yield Claim.matches(f"WJD is like {rival}", "wjd", rival, scores, within=ALIKE)
    text = f"WJD beats the vote of all on {table.beats_all_on} sets in 6"
    yield Claim.leads(text, "wjd", "all", scores, share=table.beats_all_on / 6)


STUDY = Study(
    title="Ensemble selection by clustering on the weighted Jaccard distance",
    citation="After the experiments of Yu Kai and Wang Lihong.",
    plan=plan,
    analyse=analyse,
    showcase={
        "bagging": "ensemble(pool=bagging)",
        **{
            f"bagging, 20 by {name}": f"ensemble(pool=bagging, selector={SELECTORS[name]}, keep=20)"
            for name in ("wjd", "kappa", "random")
        },
    },
)
