"""Check `uplift` against causalml and `cost` against empulse, and time their forests.

`python -m tests.benchmarks peer-criteria` runs this in an environment of its own. The times are CPU
seconds to fit 100 trees on one thread, each on a bootstrap sample with the square root of the
features at a node. The features and classes are real; the costs, arms and effects are made up.
"""

import time

import numpy as np
from causalml.inference.tree import UpliftRandomForestClassifier, UpliftTreeClassifier
from empulse.models import CSForestClassifier, CSTreeClassifier

import silvics
from silvics import EnsembleClassifier, EnsembleRegressor, TreeClassifier, TreeRegressor
from tests import datasets
from tests.benchmarks.timing import Table, seconds, split

SETS = ["phoneme", "spambase", "magic", "bank-marketing"]
COSTS = "costs=((1, 0, amount),)"  # a missed positive costs its amount, and a false alarm 1
#: causalml's nearest to `uplift`: squared distance, with neither shrinkage nor normalisation.
EUCLIDEAN = {"control_name": "0", "evaluationFunction": "ED", "n_reg": 0, "normalization": False}
#: With this, empulse's forest too splits only where the cost falls. By default it goes on.
LEAST_FALL = 1e-9


def with_amounts(X, y, seed):
    return X, y, {"amount": np.random.default_rng(seed).lognormal(1.5, 0.7, len(y))}


def with_trial(X, y, seed):
    """The treatment helps the rows of class 1 and harms the others."""
    random = np.random.default_rng(seed)
    treated = random.integers(0, 2, len(y))
    outcome = random.random(len(y)) < 0.3 + treated * np.where(y == 1, 0.3, -0.1)
    return X, outcome.astype(int), {"treatment": treated}


def check():
    X = np.random.default_rng(0).normal(size=(4000, 5)).astype(np.float32)
    y = (X[:, 0] * X[:, 1] + X[:, 2] + X[:, 3] ** 2 > 2).astype(int)
    limits = {"max_depth": 3, "min_samples_leaf": 100}
    _, _, extra = with_amounts(X, y, 1)
    ours = TreeClassifier(f"cost({COSTS}, smooth=false)", **limits).fit(X, y, extra=extra)
    theirs = CSTreeClassifier(**limits).fit(X, y, fn_cost=extra["amount"], fp_cost=1.0)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    print(f"cost: empulse's decision in all {len(X):,} rows, with {ours.get_n_leaves()} leaves")
    _, y, extra = with_trial(X, y, 1)
    ours = TreeRegressor("uplift", **limits).fit(X, y, extra=extra)
    theirs = UpliftTreeClassifier(**EUCLIDEAN, **limits)
    theirs.fit(X, treatment=extra["treatment"].astype(str), y=y)
    np.testing.assert_allclose(ours.predict(X), np.diff(theirs.predict(X))[:, 0], atol=1e-12)
    print(f"uplift: causalml's effect in all {len(X):,} rows, with {ours.get_n_leaves()} leaves")


def cpu_seconds(work):
    return seconds(work, clock=time.process_time)


def quality(metric, models, X, y, extra):
    each = (
        silvics.Predictions(y, model.predict(X).ravel(), np.ones(len(y)), np.arange(2), extra=extra)
        for model in models
    )
    return " / ".join(f"{silvics.resolve('metric', metric).score(said):.3f}" for said in each)


def costs(min_samples_leaf):
    table = Table(
        f"`cost`, min_samples_leaf={min_samples_leaf}. Savings: Silvics / empulse / its defaults",
        *("rows", "seconds", "empulse ×", "its defaults ×", "savings"),
    )
    for name in SETS:
        X, X_test, y, y_test = split(name)
        rare = np.bincount(y).argmin()
        X, y, extra = with_amounts(X, (y == rare).astype(int), 1)
        tree = TreeClassifier(f"cost({COSTS}, smooth=false)", min_samples_leaf=min_samples_leaf)
        forest = EnsembleClassifier(tree, random_state=0)
        settings = {"min_samples_leaf": min_samples_leaf, "random_state": 0}
        peers = [CSForestClassifier(min_impurity_decrease=m, **settings) for m in (LEAST_FALL, 0.0)]
        ours = cpu_seconds(lambda: forest.fit(X, y, extra=extra))
        theirs = [
            cpu_seconds(lambda: peer.fit(X, y, fn_cost=extra["amount"], fp_cost=1.0))
            for peer in peers
        ]
        test = with_amounts(X_test, (y_test == rare).astype(int), 2)
        savings = quality(f"savings({COSTS})", [forest, *peers], *test)
        table.row(name, len(y), ours, *(each / ours for each in theirs), savings)
    table.close()


def uplifts(max_depth, min_samples_leaf):
    limits = {"max_depth": max_depth, "min_samples_leaf": min_samples_leaf, "max_features": "sqrt"}
    table = Table(
        f"`uplift`, {max_depth=}, {min_samples_leaf=}. Qini: Silvics / causalml",
        *("rows", "seconds", "causalml ×", "Qini"),
    )
    for name in SETS:
        X, X_test, y, y_test = split(name)
        X, y, extra = with_trial(X, y, 1)
        forest = EnsembleRegressor(TreeRegressor("uplift", **limits), random_state=0)
        peer = UpliftRandomForestClassifier(
            n_estimators=100, n_jobs=1, random_state=0, **EUCLIDEAN, **limits
        )
        arms = extra["treatment"].astype(str)
        ours = cpu_seconds(lambda: forest.fit(X, y, extra=extra))
        theirs = cpu_seconds(lambda: peer.fit(X, treatment=arms, y=y))
        qini = quality("qini", [forest, peer], *with_trial(X_test, y_test, 2))
        table.row(name, len(y), ours, theirs / ours, qini)
    table.close()


if __name__ == "__main__":
    check()
    if datasets.names():
        costs(min_samples_leaf=1)
        costs(min_samples_leaf=20)
        uplifts(max_depth=5, min_samples_leaf=100)  # causalml's defaults
