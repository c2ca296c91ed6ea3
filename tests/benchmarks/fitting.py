"""Fit times beside scikit-learn and oneDAL, with accuracy and node counts."""

import functools
import time
import warnings

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from silvics import EnsembleClassifier, SlowCriterionWarning, TreeClassifier
from tests.benchmarks import pages
from tests.benchmarks.timing import LARGE, Table, few_of, geometric_mean, n_rows, seconds, split

SIZES = (8, 16, 32, 64, 100)


def gini_in_loops(counts):
    impurity = total = 0.0
    for branch in range(counts.shape[0]):
        size = squares = 0.0
        for label in range(counts.shape[1]):
            size += counts[branch, label]
            squares += counts[branch, label] ** 2
        impurity += size - squares / size
        total += size
    return -impurity / total


def gini_in_arrays(counts):
    sizes = counts.sum(axis=1)
    shares = counts / sizes[:, None]
    return -(sizes * (1 - (shares**2).sum(axis=1))).sum() / sizes.sum()


def make_forest(library, criterion, n_jobs, n_trees=100):
    if library == "silvics":
        pool = f"random_forest(n_trees={n_trees})"
        return EnsembleClassifier(criterion, pool, n_jobs=n_jobs, random_state=0)
    forest = RandomForestClassifier
    if library == "onedal":
        from sklearnex.ensemble import RandomForestClassifier as forest
    return forest(n_trees, criterion=criterion, n_jobs=n_jobs, random_state=0)


def fit_seconds(model, X, y):
    with warnings.catch_warnings(action="ignore"):
        model.fit(X[:50], y[:50])  # so that no time goes to loading or compiling
    return seconds(lambda: model.fit(X, y), 0.5)


@functools.cache
def fitted(library, name, n_jobs=1, criterion="gini"):
    """A 100-tree forest on a real set, and its fit time."""
    X, _, y, _ = split(name)
    model = make_forest(library, criterion, n_jobs)
    return model, fit_seconds(model, X, y)


def n_nodes(model):
    if hasattr(model, "trees_"):
        return sum(tree.n_nodes for tree in model.trees_)
    return sum(each.tree_.node_count for each in getattr(model, "estimators_", [model]))


def quality(models, X, y):
    """The accuracies, then the node counts."""
    accuracies = " / ".join(f"{100 * model.score(X, y):.1f}" for model in models)
    return accuracies, " / ".join(f"{n_nodes(model):,}" for model in models)


def forests(names):
    table = Table(
        "Fitting a forest",
        *("rows", "seconds", "scikit-learn ×", "oneDAL ×", "oneDAL, two threads ×"),
        *("two threads over one ×", "accuracy", "nodes"),
    )
    for name in names:
        models, (ours, sklearn, onedal) = zip(
            *(fitted(library, name) for library in ("silvics", "sklearn", "onedal"))
        )
        ours_on_two, onedal_on_two = (fitted(each, name, 2)[1] for each in ("silvics", "onedal"))
        ratios = sklearn / ours, onedal / ours, onedal_on_two / ours_on_two, ours / ours_on_two
        judged = quality(models, *split(name)[1::2])
        table.row(name, n_rows(name), ours, *ratios, *judged, averaged=n_rows(name) >= LARGE)
    table.close()
    table.report("Fit a forest, against scikit-learn", "scikit-learn ×")
    table.report("Fit a forest, against oneDAL", "oneDAL ×")
    table.report("The same on two threads", "oneDAL, two threads ×")


def against_fastforest(names):
    """It grows few trees on samples of each node's rows, and takes every core."""
    from fastforest import FastForestClassifier

    table = Table("Against fastforest", "mean accuracy", "milliseconds")
    models = {"fastforest, by default": FastForestClassifier(seed=0)}
    models |= {f"Silvics, {n} trees": make_forest("silvics", "gini", -1, n) for n in SIZES}
    splits, results = [split(name) for name in names if n_rows(name) >= LARGE], []
    for title, model in models.items():
        times, accuracies = [], []
        for X, X_test, y, y_test in splits:
            times.append(seconds(lambda: model.fit(X, y), 0.1))
            accuracies.append(100 * np.mean(model.predict(X_test) == y_test))
        results.append((np.mean(accuracies), geometric_mean(times)))
        table.row(title, f"{results[-1][0]:.2f}", 1000 * results[-1][1], averaged=False)
    (their_accuracy, their_time), *ours = results
    as_accurate = [
        f"{their_time / time:.1f}×, with {n} trees"
        for n, (accuracy, time) in zip(SIZES, ours)
        if accuracy >= their_accuracy
    ]
    work = "Fit a forest as accurate as fastforest's, on two threads"
    gap, ratio = their_accuracy - ours[-1][0], their_time / ours[-1][1]
    short = f"{SIZES[-1]} trees fall {gap:.2f} points short, at {ratio:.1f}×"
    pages.report(work, as_accurate[0] if as_accurate else short)


def other_forests(names):
    table = Table("Extra trees and monotonic forests", "extra trees ×", "monotonic ×")
    for name in few_of(names):
        X, _, y, _ = split(name)
        extra = EnsembleClassifier(pool="extra_trees", random_state=0)
        times = [fit_seconds(each, X, y) for each in (extra, ExtraTreesClassifier(random_state=0))]
        # Two classes, and the four features that go most with them are constrained in that sense.
        y = y <= np.median(y) - 0.5 if np.median(y) else y == 0
        correlation = (X - X.mean(axis=0)).T @ y / (X.std(axis=0) + 1e-9)
        directions = np.sign(correlation).astype(int) * (
            abs(correlation) >= np.sort(abs(correlation))[-4]
        )
        ours = EnsembleClassifier(TreeClassifier(monotonic_cst=directions), random_state=0)
        theirs = RandomForestClassifier(monotonic_cst=directions, random_state=0)
        times += [fit_seconds(each, X, y) for each in (ours, theirs)]
        table.row(name, times[1] / times[0], times[3] / times[2])
    table.close()
    table.report("Fit extra trees, against scikit-learn", "extra trees ×")
    table.report("Fit a forest with monotonic constraints, against scikit-learn", "monotonic ×")


def trees(names):
    table = Table(
        "One tree",
        *("ms", "gini ×", "entropy ×", "gaigigr ×", "accuracy", "nodes"),
    )
    for name in names:
        X, X_test, y, y_test = split(name)
        ours = [TreeClassifier(criterion) for criterion in ("gini", "entropy", "gaigigr")]
        theirs = [DecisionTreeClassifier(criterion=c, random_state=0) for c in ("gini", "entropy")]
        times = np.array([fit_seconds(model, X, y) for model in ours + theirs])
        nodes = f"{ours[0].tree_.n_nodes:,} / {n_nodes(theirs[0]):,}"
        accuracy = " / ".join(f"{100 * m.score(X_test, y_test):.1f}" for m in (ours[0], theirs[0]))
        ratios = times[[3, 4, 4]] / times[:3]
        table.row(name, 1000 * times[0], *ratios, accuracy, nodes, averaged=n_rows(name) >= LARGE)
    table.close()


def users_criteria(names):
    table = Table(
        "A user's Gini: a forest against scikit-learn's own; and, where it cannot compile, one "
        "tree's fit time over the time inside the function",
        *("plain loops ×", "array expressions ×", "uncompiled ×"),
    )
    for name in names:
        theirs = fitted("sklearn", name)[1]
        ratios = [
            theirs / fitted("silvics", name, 1, f)[1] for f in (gini_in_loops, gini_in_arrays)
        ]
        X, _, y, _ = split(name)
        table.row(name, *ratios, _overhead(X[:3000], y[:3000]), averaged=n_rows(name) >= LARGE)
    table.close()


def _overhead(X, y):
    inside = {"seconds": 0.0}

    def uncompilable(counts):
        start = time.perf_counter()
        score = gini_in_arrays(counts)
        inside["seconds"] += time.perf_counter() - start
        return score

    with warnings.catch_warnings(action="ignore", category=SlowCriterionWarning):
        TreeClassifier(uncompilable).fit(X[:50], y[:50])
        inside["seconds"] = 0.0
        return seconds(lambda: TreeClassifier(uncompilable).fit(X, y), 1e-9) / inside["seconds"]
