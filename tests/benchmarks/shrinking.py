"""What shrinking loses: by the number of trees, and under a budget beside models trained afresh."""

import attrs
import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

import silvics
from silvics.ensemble.selection import Chooser
from silvics.estimators.fitted import model_of
from silvics.registry.defaults import SHRINK_COMBINER
from tests import datasets
from tests.benchmarks.accuracy import folds
from tests.benchmarks.fitting import fitted
from tests.benchmarks.timing import Table, seconds, split

SEEDS = (0, 1, 2)
SHRUNK = """car credit-g diabetes eeg-eye-state glass heart-statlog ionosphere kr-vs-kp magic
optdigits pendigits phoneme qsar-biodeg satimage segment sonar spambase splice tic-tac-toe vehicle
vowel waveform wine-quality yeast"""
SIZES = (5, 10, 20)
METHODS = {
    "random": ("random", None),
    "cluster (WJD)": ("cluster", None),
    "mdm": ("mdm", None),
    "greedy": ("greedy", None),
    "mimic": ("mimic", None),
    "mimic + distil": ("mimic", "distil"),
    "shrink": ("mimic", SHRINK_COMBINER),
}
BUDGETED = """bank-marketing eeg-eye-state kr-vs-kp magic optdigits pendigits phoneme satimage
spambase splice waveform wine-quality"""
SHARES = (0.1, 0.03, 0.01, 0.003)
RIVALS = ("shrink", "shrink, link", "retrained forest", "LightGBM")
NODES = (300, 3000)
TEACHERS = ("LightGBM", "CatBoost")


def losses(name, seed, sizes=SIZES, methods=tuple(METHODS)):
    """Points lost `[size, method]` in cutting scikit-learn's forest on its training rows."""
    X, y = datasets.load_numeric(name)
    X, lost = X.astype(np.float32), []  # as the forest sees it
    for train, test in folds(len(y), seed):
        forest = RandomForestClassifier(random_state=seed).fit(X[train], y[train])
        # One evidence, so that the methods share their synthetic rows.
        evidence = attrs.evolve(silvics.evidence(forest, X[train], y[train]), seed=seed)
        rows, whole = evidence.table.with_values(X[test]), forest.score(X[test], y[test])
        for selector, combiner in map(METHODS.get, methods):
            stages = silvics.resolve("selector", selector), None
            if combiner:
                stages = stages[0], silvics.resolve("combiner", combiner)
            for small in Chooser(evidence, evidence, *stages).selections(sizes):
                proba = small.pool.predict_proba(rows)
                lost.append(100 * (whole - np.mean(forest.classes_[proba.argmax(1)] == y[test])))
    return np.reshape(lost, (-1, len(methods), len(sizes))).mean(axis=0).T


def _each_set_and_seed(job, names):
    runs = Parallel(-1)(delayed(job)(name, seed) for name in names for seed in SEEDS)
    return np.reshape(runs, (len(names), len(SEEDS), *np.shape(runs[0])))


def _mean_and_error(by_seed):
    errors = by_seed.std(axis=0, ddof=1) / np.sqrt(len(by_seed))
    return [f"{mean:.2f} ± {error:.2f}" for mean, error in zip(by_seed.mean(axis=0), errors)]


def by_trees(names):
    names = [name for name in names if name in SHRUNK.split()]
    lost = _each_set_and_seed(losses, names)
    table = Table("Accuracy points lost from 100 trees to 10", *METHODS)
    for name, own in zip(names, lost.mean(axis=1)):
        table.row(name, *(f"{each:.2f}" for each in own[SIZES.index(10)]))
    for at, size in enumerate(SIZES):
        table.row(f"mean, {size} trees", *_mean_and_error(lost.mean(axis=0)[:, at]))


def _forests(max_nodes, seed):
    for n_trees in (1, 3, 8, 20):
        if (n_leaves := (max_nodes // n_trees + 1) // 2) > 1:
            yield RandomForestClassifier(n_trees, max_leaf_nodes=n_leaves, random_state=seed)


def _boosters(max_nodes, n_classes, seed):
    from lightgbm import LGBMClassifier

    trees_per_round = 1 if n_classes == 2 else n_classes
    for n_leaves in (4, 8, 24, 64):
        if n_rounds := min(max_nodes // (trees_per_round * (2 * n_leaves - 1)), 200):
            yield LGBMClassifier(
                n_estimators=n_rounds,
                num_leaves=n_leaves,
                learning_rate=np.clip(10 / n_rounds, 0.05, 0.5),
                reg_lambda=1.0,  # without it, so high a rate diverges on a rare class
                random_state=seed,
                n_jobs=1,
                verbose=-1,
            )


def _best_of(models, X, y, seed):
    """The one that is most accurate on a fifth of the training rows, fitted to them all."""
    X_fit, X_val, y_fit, y_val = train_test_split(X, y, test_size=0.2, random_state=seed)
    return max(models, key=lambda each: clone(each).fit(X_fit, y_fit).score(X_val, y_val)).fit(X, y)


def _parts(name, seed):
    X, y = datasets.load_numeric(name)
    y = np.unique(y, return_inverse=True)[1]
    return train_test_split(X, y, test_size=0.3, random_state=seed, stratify=y)


def _scores(model, X, y):
    """The accuracy in points, and the log loss."""
    proba = model.predict_proba(X)
    # A forest can give the true class 0. As scikit-learn does, count that as its epsilon.
    of_truth = proba[np.arange(len(y)), y].clip(np.finfo(float).eps)
    return 100 * np.mean(proba.argmax(axis=1) == y), -np.log(of_truth).mean()


def _n_nodes(model):
    return sum(tree.n_nodes for tree in model_of(model).trees)


def budget_losses(name, seed, shares=SHARES, rivals=RIVALS):
    """The points lost, the log loss and the share of the budget used, `[share, rival, 3]`."""
    X, X_test, y, y_test = _parts(name, seed)
    forest = RandomForestClassifier(random_state=seed).fit(X, y)
    whole, results = _scores(forest, X_test, y_test)[0], []
    for share in shares:
        size = int(share * _n_nodes(forest))
        for rival in rivals:
            if rival.startswith("shrink"):
                link = rival.endswith("link")
                model = silvics.shrink(forest, X, y, max_nodes=size, link=link, random_state=seed)
                used = _n_nodes(model) / size
            else:
                boosts = rival == "LightGBM"
                shapes = _boosters(size, y.max() + 1, seed) if boosts else _forests(size, seed)
                model, used = _best_of(shapes, X, y, seed), np.nan
            accuracy, log_loss = _scores(model, X_test, y_test)
            results.append((whole - accuracy, log_loss, used))
    return np.reshape(results, (len(shares), len(rivals), 3))


def by_budget(names):
    names = [name for name in names if name in BUDGETED.split()]
    results = _each_set_and_seed(budget_losses, names)
    titles = "Accuracy points lost", "Log loss", "Share of the budget used"
    for title, values in zip(titles, np.moveaxis(results, -1, 0)):
        table = Table(f"{title} at 1% of the nodes", *RIVALS)
        for name, own in zip(names, values.mean(axis=1)):
            table.row(name, *(f"{each:.2f}" for each in own[SHARES.index(0.01)]))
        for at, share in enumerate(SHARES):
            table.row(f"mean, {share:.1%}", *_mean_and_error(values.mean(axis=0)[:, at]))
    _by_teacher(names)


def _teacher(kind, seed):
    if kind == "LightGBM":
        from lightgbm import LGBMClassifier

        return LGBMClassifier(random_state=seed, n_jobs=1, verbose=-1)
    from catboost import CatBoostClassifier

    return CatBoostClassifier(
        random_seed=seed, thread_count=1, verbose=0, allow_writing_files=False
    )


def teacher_scores(name, seed, teachers=TEACHERS, retrains=True):
    """`[model, size, 2]`: each teacher and then LightGBM retrained, whole and at each size."""
    X, X_test, y, y_test = _parts(name, seed)
    results = []
    for kind in teachers:
        whole = _teacher(kind, seed).fit(X, y)
        small = [silvics.shrink(whole, X, y, max_nodes=n, random_state=seed) for n in NODES]
        results.append([_scores(model, X_test, y_test) for model in (whole, *small)])
    if retrains:
        small = [_best_of(_boosters(n, y.max() + 1, seed), X, y, seed) for n in NODES]
        results.append([(np.nan, np.nan), *(_scores(model, X_test, y_test) for model in small)])
    return np.array(results)


def _by_teacher(names):
    results = _each_set_and_seed(teacher_scores, names).mean(axis=0)
    for title, values in zip(("Accuracy", "Log loss"), np.moveaxis(results, -1, 0)):
        table = Table(f"{title} of boosted models", "whole", *(f"{n} nodes" for n in NODES))
        for at, model in enumerate(
            (*(f"{kind}, shrunk" for kind in TEACHERS), "LightGBM, retrained")
        ):
            table.row(model, *_mean_and_error(values[:, at]))


def time_taken(names):
    table = Table(
        "Seconds to shrink scikit-learn's forest, and to fit it", "shrink", "fit", "fit ×"
    )
    for name in names:
        forest, fitting = fitted("sklearn", name)
        taken = seconds(lambda: silvics.shrink(forest, split(name)[0], keep=10))
        table.row(name, taken, fitting, fitting / taken)
    table.close()
