"""Accuracy: the default ensemble beside scikit-learn's forest, and what shrinking loses."""

import numpy as np
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import KFold, train_test_split

import silvics
from silvics.experiment.sharing import SharedPools
from tests import datasets
from tests.benchmarks.fitting import fitted
from tests.benchmarks.timing import Table, seconds, split

SHRUNK = """car credit-g diabetes eeg-eye-state glass heart-statlog ionosphere kr-vs-kp magic
optdigits pendigits phoneme qsar-biodeg satimage segment sonar spambase splice tic-tac-toe vehicle
vowel waveform wine-quality yeast"""
SIZES = (5, 10, 20)
SEEDS = (0, 1, 2)
METHODS = {
    "random": ("random", None),
    "cluster (WJD)": ("cluster", None),
    "mdm": ("mdm", None),
    "greedy": ("greedy", None),
    "mimic": ("mimic", None),
    "mimic + distil": ("mimic", "distil"),
}


def _folds(n_rows, seed):
    """Five folds of a small set. A large one is judged well enough by one fifth."""
    if n_rows >= 3000:
        return [train_test_split(np.arange(n_rows), test_size=0.2, random_state=seed)]
    return KFold(5, shuffle=True, random_state=seed).split(np.arange(n_rows))


def _default_accuracy(name):
    (frame, y), (X, _) = datasets.load(name), datasets.load_numeric(name)
    scores = []
    for seed in range(30 if len(y) < 100 else 3 if len(y) < 3000 else 1):  # tiny sets are noisy
        for train, test in _folds(len(y), seed):
            ours = silvics.EnsembleClassifier(random_state=seed).fit(frame.iloc[train], y[train])
            theirs = RandomForestClassifier(random_state=seed).fit(X[train], y[train])
            scores.append([ours.score(frame.iloc[test], y[test]), theirs.score(X[test], y[test])])
    return ours.model_.schema.nominal.any(), *(100 * np.mean(scores, axis=0))


def default_forest(names):
    table = Table("Accuracy of the default forests", "Silvics", "scikit-learn", "difference")
    results = np.array(Parallel(-1)(delayed(_default_accuracy)(name) for name in names))
    groups = {"all numeric": results[:, 0] == 0, "all nominal and mixed": results[:, 0] == 1}
    groups = {name: rows for name, rows in groups.items() if rows.any()}
    means = [results[rows].mean(axis=0) for rows in groups.values()]
    for name, (_, ours, theirs) in zip([*names, *groups], [*results, *means]):
        table.row(name, f"{ours:.2f}", f"{theirs:.2f}", f"{ours - theirs:+.2f}")


def _losses(name, seed):
    """Points lost `[size, method]` in cutting scikit-learn's forest on its training rows."""
    X, y = datasets.load_numeric(name)
    losses = []
    for train, test in _folds(len(y), seed):
        forest = RandomForestClassifier(random_state=seed).fit(X[train], y[train])
        whole, shared = forest.score(X[test], y[test]), SharedPools()

        def loss(size, selector, combiner, seed=seed):
            model = silvics.EnsembleClassifier(
                pool=forest, selector=selector, keep=size, combiner=combiner, random_state=seed
            )
            shared.fit(model, X[train], y[train])
            return 100 * (whole - model.score(X[test], y[test]))

        def default_loss(size, seed=seed):
            small = silvics.shrink(forest, X[train], keep=size, random_state=seed)
            return 100 * (whole - small.score(X[test], y[test]))

        losses.append(
            [[*(loss(n, *each) for each in METHODS.values()), default_loss(n)] for n in SIZES]
        )
    return np.mean(losses, axis=0)


def shrinking(names):
    names = [name for name in names if name in SHRUNK.split()]
    runs = Parallel(-1)(delayed(_losses)(name, seed) for name in names for seed in SEEDS)
    losses = np.reshape(runs, (len(names), len(SEEDS), len(SIZES), -1))
    table = Table("Accuracy points lost from 100 trees to 10", *METHODS, "shrink")
    for name, lost in zip(names, losses.mean(axis=1)):
        table.row(name, *(f"{each:.2f}" for each in lost[SIZES.index(10)]))
    by_seed = losses.mean(axis=0)
    for size, mean, spread in zip(SIZES, by_seed.mean(axis=0), by_seed.std(axis=0, ddof=1)):
        errors = spread / np.sqrt(len(SEEDS))
        table.row(f"mean, {size} trees", *(f"{m:.2f} ± {e:.2f}" for m, e in zip(mean, errors)))


def shrinking_time(names):
    table = Table(
        "Seconds to shrink scikit-learn's forest, and to fit it", "shrink", "fit", "fit ×"
    )
    for name in names:
        forest, fitting = fitted("sklearn", name)
        taken = seconds(lambda: silvics.shrink(forest, split(name)[0], keep=10))
        table.row(name, taken, fitting, fitting / taken)
    table.close()
