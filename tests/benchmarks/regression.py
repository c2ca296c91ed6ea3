"""Regression forests beside scikit-learn's and oneDAL's."""

import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import train_test_split

from silvics import EnsembleRegressor
from tests import datasets
from tests.benchmarks.fitting import fit_seconds
from tests.benchmarks.timing import Table


def own_squared_error(sums):
    weight = total = explained = 0.0
    for branch in sums:
        weight += branch[0]
        total += branch[1]
        explained += branch[1] ** 2 / branch[0]
    return (explained - total**2 / weight) / weight


def split(path):
    frame = pd.read_csv(path)
    X = pd.get_dummies(frame.drop(columns="target")).to_numpy(float).copy(order="C")
    return train_test_split(X, frame["target"].to_numpy(float), test_size=0.2, random_state=0)


def regression(_):
    from sklearnex.ensemble import RandomForestRegressor as OneDal

    table = Table(
        "Fitting a regression forest",
        *("rows", "seconds", "scikit-learn ×", "oneDAL ×", "a user's criterion ×", "R²"),
    )
    for path in sorted((datasets.FOLDER / "regression").glob("*.csv")):
        X, X_test, y, y_test = split(path)
        models = [
            kind(n_jobs=1, random_state=0)
            for kind in (EnsembleRegressor, RandomForestRegressor, OneDal)
        ]
        ours, sklearn, onedal = (fit_seconds(model, X, y) for model in models)
        own = fit_seconds(EnsembleRegressor(own_squared_error, random_state=0), X, y)
        scores = " / ".join(f"{model.score(X_test, y_test):.3f}" for model in models)
        ratios = sklearn / ours, onedal / ours, sklearn / own
        table.row(path.stem, len(y) + len(y_test), ours, *ratios, scores)
    table.close()
    table.report("Fit a regression forest, against scikit-learn", "scikit-learn ×")
    table.report("Fit a regression forest, against oneDAL", "oneDAL ×")
