"""Extra trees, quantiles and importances beside their peers, on one thread."""

import time

import numpy as np
from sklearn import ensemble
from sklearn.inspection import permutation_importance

import silvics
from tests import datasets
from tests.benchmarks import regression, timing
from tests.benchmarks.timing import Table


def seconds(work):
    return timing.seconds(work, clock=time.process_time)


def fit_seconds(model, X, y):
    return seconds(lambda: model.fit(X, y))


def regression_sets(names):
    """Those that are named, or if none is, all of them."""
    paths = sorted((datasets.FOLDER / "regression").glob("*.csv"))
    named = [path for path in paths if path.stem in names]
    return [(path.stem, *regression.split(path)) for path in named or paths]


def both_tasks(names):
    """A name, "Classifier" or "Regressor", and the split rows of each set."""
    for name in sorted(set(names) & set(datasets.names())):
        yield name, "Classifier", *timing.split(name)
    for name, *rows in regression_sets(names):
        yield name, "Regressor", *rows


def extra_trees(names):
    table = Table(
        "100 extra trees. Accuracy or R²: Silvics / scikit-learn",
        *("rows", "seconds", "scikit-learn ×", "score"),
    )
    for name, task, X, X_test, y, y_test in both_tasks(names):
        models = [
            getattr(each, f"ExtraTrees{task}")(random_state=0) for each in (silvics, ensemble)
        ]
        ours, theirs = (fit_seconds(model, X, y) for model in models)
        scores = " / ".join(f"{model.score(X_test, y_test):.3f}" for model in models)
        table.row(name, len(y), ours, theirs / ours, scores)
    table.close()


def quantiles(names):
    from quantile_forest import RandomForestQuantileRegressor as Peer

    for options in ({}, {"min_samples_leaf": 5, "max_samples_leaf": None}):
        table = Table(
            f"Quantile forests {options}. 90% intervals: Silvics / quantile-forest",
            *("rows", "fit seconds", "fit ×", "predict ×", "coverage", "width"),
        )
        for name, X, X_test, y, y_test in regression_sets(names):
            kinds = (silvics.RandomForestQuantileRegressor, Peer)
            models = [kind(random_state=0, **options) for kind in kinds]
            fit = [fit_seconds(model, X, y) for model in models]
            predict = [seconds(lambda: m.predict(X_test, [0.05, 0.5, 0.95])) for m in models]
            bounds = [model.predict(X_test, [0.05, 0.95]).T for model in models]
            covered = (f"{np.mean((a <= y_test) & (y_test <= b)):.3f}" for a, b in bounds)
            widths = (f"{np.mean(b - a):.4g}" for a, b in bounds)
            ratios = fit[1] / fit[0], predict[1] / predict[0]
            table.row(name, len(y), fit[0], *ratios, " / ".join(covered), " / ".join(widths))
        table.close()


def importances(names):
    table = Table(
        "oob_importances, and permutation_importance of scikit-learn's forest on as many rows",
        *("rows", "features", "seconds", "×", "one repeat ×"),
    )
    for name, task, X, _, y, _ in both_tasks(names):
        forest = getattr(silvics, f"RandomForest{task}")(random_state=0).fit(X, y)
        plain = silvics.to_sklearn(forest)
        ours = seconds(lambda: silvics.oob_importances(forest, X, y))
        theirs = [seconds(lambda: permutation_importance(plain, X, y, n_repeats=n)) for n in (5, 1)]
        table.row(name, *X.shape, ours, *(each / ours for each in theirs))
    table.close()
