"""Forests of several targets, beside scikit-learn's."""

import time

import numpy as np
from sklearn import ensemble

import silvics
from tests.benchmarks.timing import Table, seconds, split

#: A real set, and how many of its columns become further targets.
CASES = (("vehicle", 2), ("segment", 5), ("satimage", 12), ("magic", 3))


def _with_targets(name, n_targets, kind):
    """The last columns as numbers, as labels of yes and no, or as classes beside the set's own."""
    X, X_test, y, y_test = split(name)
    rows, labels = np.vstack([X, X_test]), np.append(y, y_test)
    rows, targets = rows[:, :-n_targets].copy(), rows[:, -n_targets:]
    quantiles = targets.argsort(axis=0).argsort(axis=0) / len(targets)
    if kind == "labels":
        targets = (targets > np.median(targets, axis=0)).astype(int)
    elif kind == "classes":
        targets = np.column_stack([labels, (4 * quantiles[:, 1:]).astype(int)])
    return rows[: len(X)], rows[len(X) :], targets[: len(X)], targets[len(X) :]


def several_targets(names, n_trees=100):
    table = Table(
        f"Fitting {n_trees} trees on one thread. R² or accuracy: Silvics / scikit-learn",
        *("targets", "seconds", "scikit-learn ×", "score"),
    )
    for name, n_targets in (case for case in CASES if case[0] in names):
        for kind in ("numbers", "labels", "classes"):
            X, X_test, y, y_test = _with_targets(name, n_targets, kind)
            forest = "RandomForestRegressor" if kind == "numbers" else "RandomForestClassifier"
            times, scores = [], []
            for library in (silvics, ensemble):
                model = getattr(library, forest)(n_trees, n_jobs=1, random_state=0)
                times.append(seconds(lambda: model.fit(X, y), 0.5, time.process_time))
                hits = model.predict(X_test) == y_test
                scores.append(model.score(X_test, y_test) if kind == "numbers" else hits.mean())
            shown = " / ".join(f"{score:.3f}" for score in scores)
            table.row(f"{name}, {kind}", n_targets, times[0], times[1] / times[0], shown)
    table.close()
