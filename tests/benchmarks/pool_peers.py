"""Boosting beside XGBoost, the rotation forest beside aeon's, and Caruana beside AutoGluon's.

    python -m tests.benchmarks.pool_peers [boosting] [rotation] [caruana]

All times are CPU seconds on one thread.
"""

import sys
import time

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

import silvics
from tests import datasets
from tests.benchmarks import regression
from tests.benchmarks.timing import Table, seconds, split

BOOSTED = ("adult", "credit-g", "magic", "phoneme", "satimage", "segment", "spambase")
BOOSTED_NUMBERS = ("computer-activity", "concrete", "power-plant")
ROTATED = ("ionosphere", "phoneme", "qsar-biodeg", "satimage", "segment", "sonar", "vehicle")


def race(table, name, ours, theirs, parts):
    X, X_test, y, y_test = parts
    own, other = (
        seconds(lambda model=model: model.fit(X, y), clock=time.process_time)
        for model in (ours, theirs)
    )
    scores = " / ".join(f"{model.score(X_test, y_test):.3f}" for model in (ours, theirs))
    table.row(name, len(y), own, other / own, scores)


def boosting():
    from xgboost import XGBClassifier, XGBRegressor

    title = "100 rounds of depth 6. Accuracy or R²: Silvics / XGBoost's exact method"
    table = Table(title, "rows", "seconds", "XGBoost ×", "score")
    pool = "gradient_boosting(n_trees=100, held_out=0)"
    settings = {"n_estimators": 100, "learning_rate": 0.1, "tree_method": "exact", "n_jobs": 1}
    for name in BOOSTED:
        ours = silvics.EnsembleClassifier(pool=pool, random_state=0)
        race(table, name, ours, XGBClassifier(**settings), split(name))
    for name in BOOSTED_NUMBERS:
        ours = silvics.EnsembleRegressor(pool=pool, random_state=0)
        parts = regression.split(datasets.FOLDER / "regression" / f"{name}.csv")
        race(table, name, ours, XGBRegressor(**settings), parts)
    table.close()


def rotation():
    from aeon.classification.sklearn import RotationForestClassifier

    title = "A rotation forest of 50 entropy trees. Accuracy: Silvics / aeon"
    table = Table(title, "rows", "seconds", "aeon ×", "accuracy")
    for name in ROTATED:
        ours = silvics.EnsembleClassifier("entropy", "rotation_forest(n_trees=50)", random_state=0)
        race(table, name, ours, RotationForestClassifier(50, random_state=0), split(name))
    table.close()


def caruana(n_members=1000, n_rows=50_000, rounds=25):
    from autogluon.core.metrics import get_metric
    from autogluon.core.models.greedy_ensemble.ensemble_selection import EnsembleSelection

    title = f"{rounds} rounds among {n_members} members on {n_rows} rows. Loss: Silvics / AutoGluon"
    table = Table(title, "seconds", "AutoGluon ×", "loss")
    random = np.random.default_rng(0)
    signal, sizes = 2 * random.normal(size=n_rows), random.uniform(1, 3, (n_members, 1))
    y = (random.random(n_rows) < expit(signal)).astype(int)
    numbers = expit(signal + sizes * random.normal(size=(n_members, n_rows)))
    tasks = {
        "squared_error": ("regression", "mean_squared_error", numbers, y.astype(float)),
        "log_loss": ("binary", "log_loss", np.stack([1 - numbers, numbers], axis=2), y),
    }
    for loss, (task, metric, predictions, truth) in tasks.items():
        start, combiner = time.process_time(), f"caruana(rounds={rounds}, loss={loss})"
        evidence = silvics.Evidence.of_predictions(predictions, truth)
        weights = silvics.select(evidence, combiner=combiner)
        middle, scorer = time.process_time(), get_metric(metric, task)
        theirs = EnsembleSelection(rounds, task, scorer).fit(list(numbers), truth).weights_
        own, other = middle - start, time.process_time() - middle
        losses = (scorer.error(truth, each @ numbers / each.sum()) for each in (weights, theirs))
        table.row(loss, own, other / own, " / ".join(f"{each:.5f}" for each in losses))
    table.close()


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in sys.argv[1:] or ("boosting", "rotation", "caruana"):
            {"boosting": boosting, "rotation": rotation, "caruana": caruana}[part]()
