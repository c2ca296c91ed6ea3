"""The paper's question, asked of pools whose members really differ."""

from collections.abc import Iterator, Mapping

import attrs
import numpy as np

from silvics import (
    Claim,
    Dataset,
    EnsembleClassifier,
    Experiment,
    Grower,
    Pool,
    Results,
    Section,
    Table,
    resolve,
)

MEASURES = ("wjd", "rcjac", "kappa", "disagreement", "double_fault")
SELECTORS = {name: f"cluster(measure={name})" for name in MEASURES}
SELECTORS |= {name: name for name in ("random", "top", "greedy")}
HELD_OUT = 0.25  # most members are perfect on their own rows, and so all alike there


@attrs.frozen
class MixedTrees:
    """Thirty trees each of a random, a rotation and an oblique forest."""

    def generate(self, table: Table, grower: Grower, seed: int) -> Pool:
        pools = [
            resolve("pool", f"{kind}_forest(n_trees=30)").generate(table, grower, seed + offset)
            for offset, kind in enumerate(("random", "rotation", "oblique"))
        ]
        return Pool(tree for pool in pools for tree in pool.trees)


@attrs.frozen
class MixedModels:
    """Three each of five kinds of model. Those of scikit-learn see no row weights."""

    def generate(self, table: Table, grower: Grower, seed: int) -> Pool:
        from sklearn.compose import make_column_transformer
        from sklearn.impute import SimpleImputer
        from sklearn.linear_model import LogisticRegression
        from sklearn.naive_bayes import GaussianNB
        from sklearn.neighbors import KNeighborsClassifier
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import OneHotEncoder, StandardScaler

        nominal = table.schema.nominal
        coder = make_column_transformer(
            (make_pipeline(SimpleImputer(), StandardScaler()), np.flatnonzero(~nominal)),
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), np.flatnonzero(nominal)),
        )
        X = coder.fit_transform(table.values)
        models = [
            *(LogisticRegression(C=C, max_iter=1000) for C in (0.01, 0.3, 10)),
            *(KNeighborsClassifier(min(k, len(table))) for k in (1, 5, 25)),
            *(GaussianNB(var_smoothing=share) for share in (1e-4, 1e-2, 1)),
        ]
        pools = ("random_forest", "rotation_forest", "gradient_boosting")
        return Pool(
            [
                *(make_pipeline(coder, model.fit(X, table.y)) for model in models),
                *(Pool([grower.grow(table.weights, seed, max_depth=d)]) for d in (2, 5, None)),
                *(resolve("pool", f"{p}(n_trees=20)").generate(table, grower, seed) for p in pools),
            ]
        )


#: Each pool, and how many of its members are kept.
POOLS = {"Mixed trees": (MixedTrees(), 10), "Mixed models": (MixedModels(), 5)}


def plan(datasets: list[Dataset], seed: int) -> Experiment:
    models = {}
    for title, (pool, keep) in POOLS.items():
        models[f"{title}: all"] = EnsembleClassifier(pool=pool, validation=HELD_OUT)
        for name, selector in SELECTORS.items():
            models[f"{title}: {name}"] = EnsembleClassifier(
                pool=pool, selector=selector, keep=keep, validation=HELD_OUT
            )
    return Experiment(datasets, models, folds=5, seed=seed)


def analyse(results: Results) -> Iterator[Section]:
    for title in POOLS:
        columns: Mapping[str, str] = {f"{title}: {name}": name for name in (*SELECTORS, "all")}
        scores = (results.select(columns), "accuracy")
        questions = [
            Claim.beats(f"{name} beats random selection", name, ["random"], scores)
            for name in SELECTORS
            if name != "random"
        ]
        yield Section(title, [scores], [], questions)
