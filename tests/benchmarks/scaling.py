"""Small work, start-up, growth with the number of rows, and memory."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

import silvics
from tests import datasets
from tests.benchmarks import pages
from tests.benchmarks.fitting import fit_seconds, make_forest
from tests.benchmarks.generated import noisy
from tests.benchmarks.timing import Table, seconds

# Linux starts the peak afresh when 5 is written to clear_refs.
_PEAK = """
import re, pathlib, silvics
from tests.benchmarks.fitting import *
from tests.benchmarks.generated import noisy
def megabytes(field):
    status = pathlib.Path("/proc/self/status").read_text()
    return int(re.search(field + r":\\s*(\\d+)", status)[1]) / 1024
X, y = noisy({n_rows}, {n_features}, {n_classes})
model = {model}
def work(X, y):
    {work}
work(X[:500], y[:500])
pathlib.Path("/proc/self/clear_refs").write_text("5")
before = megabytes("VmRSS")
work(X, y)
print(megabytes("VmHWM") - before)
"""
_DATA = """
import silvics, sklearn.datasets
from sklearn.ensemble import RandomForestClassifier
X, y = sklearn.datasets.load_breast_cancer(return_X_y=True)
"""
_FIRST_RUNS = {
    "Fit a first forest and predict": "silvics.RandomForestClassifier().fit(X, y).predict(X)",
    "A first `shrink`": "silvics.shrink(RandomForestClassifier().fit(X, y), X, keep=10)",
}


def _python(*arguments, **environment):
    command, environment = [sys.executable, *map(str, arguments)], os.environ | environment
    return subprocess.run(
        command, env=environment, check=True, capture_output=True, text=True
    ).stdout


def first_runs(_):
    """Whole processes, first with an empty compile cache and then with the one that it leaves."""
    table = Table("The first run", "first, seconds", "later, seconds", "first over the import")
    importing = seconds(lambda: _python("-c", "import sklearn.ensemble"), 4)
    table.row("`import sklearn.ensemble`", importing, importing, 1.0)
    for work, code in _FIRST_RUNS.items():
        with tempfile.TemporaryDirectory() as folder:
            first, later = (
                seconds(lambda: _python("-c", _DATA + code, NUMBA_CACHE_DIR=folder), 1e-9)
                for _ in range(2)
            )
        table.row(work, first, later, first / importing)
        measured = f"{first:.0f} s, or {first / importing:.0f} imports; then {later:.1f} s"
        pages.report(f"{work}, with compiling", measured)


def small_work(_):
    table = Table("Small work", "Silvics s", "peer s", "peer")
    X, y = load_iris(return_X_y=True)
    trees = silvics.TreeClassifier().fit(X, y), DecisionTreeClassifier()
    times = [seconds(lambda tree=tree: cross_val_score(tree, X, y, cv=10)) for tree in trees]
    table.row("10-fold tree on iris", *times, "scikit-learn")
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder, "iris.csv"), Path(folder, "iris.silvics")
        load_iris(as_frame=True).frame.to_csv(data, index=False)
        fit = ("-m", "silvics", "fit", data, "--model", "gini", "--out", out)
        first = seconds(lambda: _python(*fit, NUMBA_CACHE_DIR=folder), 1e-9)
        warm = seconds(lambda: _python(*fit, NUMBA_CACHE_DIR=folder), 5)
    importing = seconds(lambda: _python("-c", "import sklearn.ensemble"), 4)
    table.row("silvics fit, warm", warm, importing, "import sklearn.ensemble")
    table.row("silvics fit, first run", first, "", "")
    with tempfile.TemporaryDirectory() as folder:
        compare = ("-m", "silvics", "compare", "--out", Path(folder, "results"))
        first = seconds(lambda: _python(*compare, NUMBA_CACHE_DIR=folder), 1e-9)
    table.row("silvics compare, first run", first, "", "")
    table.row("silvics --help", seconds(lambda: _python("-m", "silvics", "--help")), "", "")
    if "magic" in datasets.names():
        X, y = datasets.load_numeric("magic")
        times = [fit_seconds(tree, X, y) for tree in (silvics.TreeClassifier("posppd"), trees[1])]
        table.row("posppd on magic", *times, "scikit-learn's gini")


def growth(_):
    table = Table("Ten times the rows", "fit ×", "predict ×")
    X, y = noisy(1_000_000, 20)
    forest = make_forest("silvics", "gini", 1, 32).fit(X[:10_000], y[:10_000])

    def times(n):
        model = make_forest("silvics", "gini", 1, 10)
        fit = seconds(lambda: model.fit(X[:n], y[:n]), 5)
        return np.array([fit, seconds(lambda: forest.predict_proba(X[:n]))])

    before = times(10_000)
    for n in (100_000, 1_000_000):
        after = times(n)
        table.row(f"{n // 10:,} to {n:,}", *(ratios := after / before))
        before = after
    work = "From 100,000 rows to a million: the time to fit, and to predict"
    pages.report(work, "{:.1f} and {:.1f} times as long".format(*ratios))


def _peak(n_rows, n_features, model, work="model.fit(X, y)", n_classes=2):
    return float(_python("-c", _PEAK.format(**locals())))


def memory(_):
    if not Path("/proc/self/clear_refs").exists():
        print("\nSkipping memory: it is measured through Linux's /proc.")
        return
    table = Table("Peak megabytes beyond the data", "Silvics", "scikit-learn")
    for shape, n_trees in [((200_000, 20), 10), ((2_000, 5_000), 10)]:
        models = [f"make_forest({each!r}, 'gini', 1, {n_trees})" for each in ("silvics", "sklearn")]
        table.row(
            f"{n_trees} trees, {shape[0]:,} × {shape[1]:,}", *(_peak(*shape, m) for m in models)
        )
    models = [f"make_forest({each!r}, 'gini', 1)" for each in ("silvics", "sklearn")]
    table.row("100 trees, 300 classes", *(_peak(20_000, 20, m, n_classes=300) for m in models))
    trees = "TreeClassifier()", "DecisionTreeClassifier()"
    table.row("1 tree, 200,000 × 20", *(_peak(200_000, 20, tree) for tree in trees))
    forest = "make_forest('silvics', 'gini', 2).fit(X[:50_000], y[:50_000])"
    for selector, combiner in [("cluster", None), ("mimic", "distil")]:
        work = f"silvics.shrink(model, X, y, 10, {selector=}, {combiner=}, n_jobs=2)"
        table.row(f"{selector}, 1,000,000 rows", _peak(1_000_000, 20, forest, work), "")
