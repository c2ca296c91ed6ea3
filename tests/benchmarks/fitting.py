"""Fit times beside scikit-learn and oneDAL, with accuracy and node counts."""

import functools
import time
import warnings

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from silvics import EnsembleClassifier, SlowCriterionWarning, TreeClassifier
from tests.benchmarks.timing import LARGE, Table, n_rows, seconds, split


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
    return seconds(lambda: model.fit(X, y))


@functools.cache
def fitted(library, name, criterion="gini", n_jobs=1):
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
        "A 100-tree forest on one thread. Accuracy and nodes: Silvics / scikit-learn / oneDAL",
        *("rows", "seconds", "scikit-learn ×", "entropy ×", "oneDAL ×", "accuracy", "nodes"),
    )
    for name in names:
        models, (ours, sklearn, onedal) = zip(
            *(fitted(library, name) for library in ("silvics", "sklearn", "onedal"))
        )
        entropy = fitted("sklearn", name, "entropy")[1] / fitted("silvics", name, "entropy")[1]
        ratios = sklearn / ours, entropy, onedal / ours
        judged = quality(models, *split(name)[1::2])
        table.row(name, n_rows(name), ours, *ratios, *judged, averaged=n_rows(name) >= LARGE)
    table.close()


def forests_on_two_threads(names):
    table = Table(
        "The same on two threads", "seconds", "scikit-learn ×", "oneDAL ×", "one thread ×"
    )
    for name in names:
        ours, *others = (
            fitted(each, name, n_jobs=2)[1] for each in ("silvics", "sklearn", "onedal")
        )
        others.append(fitted("silvics", name)[1])
        table.row(name, ours, *(each / ours for each in others), averaged=n_rows(name) >= LARGE)
    table.close()


def trees(names):
    table = Table(
        "One tree on all features, against scikit-learn's. Accuracy and nodes: gini, ours / theirs",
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
        ratios = [theirs / fitted("silvics", name, f)[1] for f in (gini_in_loops, gini_in_arrays)]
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
