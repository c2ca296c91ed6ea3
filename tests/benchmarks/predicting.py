"""Prediction times beside the peers', and the WJD matrix beside SciPy."""

import pickle
import shutil
import tempfile
from pathlib import Path

import numpy as np
import scipy.sparse
from joblib import cpu_count

import silvics
from tests import datasets
from tests.benchmarks import pages
from tests.benchmarks.fitting import fitted, make_forest, n_nodes
from tests.benchmarks.timing import LARGE, Table, few_of, n_rows, queries, seconds, split

PEERS = ("scikit-learn", "oneDAL", "ONNX Runtime", "YDF", "Snap ML", "tl2cgen")
MOST_NODES_TO_COMPILE = 45_000  # tl2cgen takes minutes for a larger forest
N_BATCHES = 24


def onnx_sessions(forest, X):
    import onnxruntime
    from skl2onnx import to_onnx

    graph = to_onnx(forest, X[:1].astype(np.float32), options={"zipmap": False}).SerializeToString()
    for n_threads in (1, 2):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = n_threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        yield onnxruntime.InferenceSession(graph, options)


def ydf_forest(X, y):
    """YDF's own forest, with trees as large as the others'."""
    import ydf

    ydf.verbose(0)
    learner = ydf.RandomForestLearner(
        label="y",
        num_trees=100,
        max_depth=-1,
        min_examples=1,
        winner_take_all=False,
        compute_oob_performances=False,
    )
    return learner.train({"x": X.astype(np.float32), "y": y})


def compiled_by_tl2cgen(forest, folder):
    """Its predictors for one thread and for two."""
    import tl2cgen
    import treelite

    library = Path(folder, "forest.so")
    model = treelite.sklearn.import_model(forest)
    tl2cgen.export_lib(model, "gcc", library, params={"parallel_comp": 16}, nthread=2)
    predictors = [tl2cgen.Predictor(library, nthread=n) for n in (1, min(2, cpu_count()))]
    return lambda rows, n_jobs: predictors[n_jobs - 1].predict(tl2cgen.DMatrix(rows))


def _peers(name, folder):
    """For each library, its function of the rows and the number of threads; None if it has none."""
    import snapml

    X, _, y, _ = split(name)
    (theirs, _), (onedal, _) = fitted("sklearn", name), fitted("onedal", name)
    sessions, ydf = list(onnx_sessions(theirs, X)), ydf_forest(X, y)
    snap = snapml.RandomForestClassifier(100, max_features="sqrt", random_state=0).fit(X, y)
    can_compile = shutil.which("gcc") and n_nodes(theirs) <= MOST_NODES_TO_COMPILE
    return (
        _on_threads(theirs),
        _on_threads(onedal),
        lambda rows, n: sessions[n - 1].run(None, {"X": rows.astype(np.float32)}),
        lambda rows, n: ydf.predict({"x": rows.astype(np.float32)}, num_threads=n),
        _on_threads(snap),
        compiled_by_tl2cgen(theirs, folder) if can_compile else None,
    )


def _batch_seconds(predict, rows, size, n_jobs=1):
    """For one batch. Small ones are many and differ, so that no branch predictor learns them."""
    if predict is None:
        return np.nan
    batches = [rows[at : at + size] for at in range(0, len(rows), size)][:N_BATCHES]
    return seconds(lambda: [predict(batch, n_jobs) for batch in batches], 0.1) / len(batches)


def _times(name):
    """For each size of batch, the seconds that Silvics and each peer take; then on two threads."""
    rows, (ours, _) = queries(name), fitted("silvics", name)
    with tempfile.TemporaryDirectory() as folder:
        libraries = _on_threads(ours), *_peers(name, folder)
        on_two = np.array([_batch_seconds(each, rows, len(rows), 2) for each in libraries])
        return {
            size: np.array([_batch_seconds(each, rows, size) for each in libraries])
            for size in (len(rows), 256, 64, 16, 1)
        }, on_two


def _on_threads(forest):
    """`set_params` would take longer than a small batch, so it is called only for a change."""

    def predict(rows, n_jobs):
        if forest.n_jobs != n_jobs:
            forest.set_params(n_jobs=n_jobs)
        return forest.predict_proba(rows)

    return predict


def _first_batch(name):
    """Seconds for a fresh copy of the forest, which has yet to lay its trees out."""
    copies = [pickle.loads(pickle.dumps(fitted("silvics", name)[0])) for _ in range(6)]
    rows = queries(name)
    return seconds(lambda: copies.pop().predict_proba(rows), 0.5)


def predictions(names):
    times = {name: _times(name) for name in few_of(names)}
    table = Table(
        "Predicting 20,000 rows",
        *("ms", "first call ms", *(f"{peer} ×" for peer in PEERS), "fastest ×"),
        "fastest, two threads ×",
    )
    for name, (by_size, on_two) in times.items():
        ours, *peers = by_size[20_000]
        ratios = *(peers / ours), np.nanmin(peers) / ours, np.nanmin(on_two[1:]) / on_two[0]
        table.row(name, 1000 * ours, 1000 * _first_batch(name), *ratios)
    table.close()
    table.report("Predict 20,000 rows, against each set's fastest peer", "fastest ×")

    sizes = {1: "1 row", 16: "16 rows", 64: "64 rows", 256: "256 rows"}
    columns = [f"{title} {unit}" for title in sizes.values() for unit in ("µs", "×")]
    table = Table("Predicting small batches", *columns, "fastest peer at 16 rows")
    for name, (by_size, _) in times.items():
        pairs = [(1e6 * by_size[n][0], np.nanmin(by_size[n][1:]) / by_size[n][0]) for n in sizes]
        table.row(name, *np.ravel(pairs), PEERS[np.nanargmin(by_size[16][1:])])
    table.close()
    for title in sizes.values():
        table.report(f"Predict {title}, against each set's fastest peer", f"{title} ×")
    _one_row_of_a_frame(names)


def _one_row_of_a_frame(names):
    if "credit-g" in names:
        X, y = datasets.load("credit-g")
        forest = make_forest("silvics", "gini", 1).fit(X, y)
        rows = [X.iloc[at : at + 1] for at in range(200)]
        each = seconds(lambda: [forest.predict_proba(row) for row in rows]) / len(rows)
        pages.report(
            "Predict 1 row of a pandas frame with 20 columns, 13 nominal", f"{1e6 * each:.0f} µs"
        )


def _seconds_per_step(X, y):
    """For 20,000 rows at once, and in batches of 64, without the time to encode them."""
    evidence = silvics.evidence(make_forest("silvics", "gini", 1).fit(X, y), X, y)
    pool, rows = (
        evidence.pool,
        evidence.table.take(np.random.default_rng(0).integers(len(y), size=20_000)),
    )
    n_steps = sum(tree.depths[ends].sum() for tree, ends in zip(pool.trees, pool.apply(rows)))
    batches = [rows.take(slice(at, at + 64)) for at in range(0, len(rows), 64)]
    works = lambda: pool.predict_proba(rows), lambda: [*map(pool.predict_proba, batches)]
    return np.array([seconds(work, 0.5) for work in works]) / n_steps


def nominal_steps(names):
    table = Table(
        "The time for a step in a forest with nominal splits, over that with the values as numbers",
        *("20,000 rows ×", "64 rows ×"),
    )
    for name in names:
        X, y = datasets.load(name)
        codes = {
            each: X[each].astype("category").cat.codes for each in X.select_dtypes(exclude="number")
        }
        if codes:
            table.row(name, *_seconds_per_step(X, y) / _seconds_per_step(X.assign(**codes), y))
    table.close()


def wjd_by_sparse_product(forest, X):
    """From the product of the sparse row-by-leaf indicator matrix with its transpose."""
    nodes = forest.apply(X)
    n, n_trees = nodes.shape
    counts = [tree.n_nodes for tree in forest.trees_]
    leaves = (nodes + np.cumsum([0, *counts[:-1]])).ravel()
    starts = np.arange(0, len(leaves) + 1, n_trees)
    indicator = scipy.sparse.csr_array((np.ones(len(leaves)), leaves, starts), (n, sum(counts)))
    overlaps = (indicator.T @ indicator).tocoo()
    tree = np.repeat(np.arange(n_trees), counts)
    label = np.concatenate([each.labels for each in forest.trees_])
    size, n_classes = indicator.sum(axis=0), len(forest.classes_)
    same = label[overlaps.row] == label[overlaps.col]
    a, b, shared = overlaps.row[same], overlaps.col[same], overlaps.data[same]
    terms = size[a] * size[b] * shared / (size[a] + size[b] - shared)
    cells = (tree[a] * n_trees + tree[b]) * n_classes + label[a]
    cross = np.bincount(cells, terms, n_trees**2 * n_classes).reshape(n_trees, n_trees, n_classes)
    own = np.einsum("ttc->tc", cross)
    rows = np.bincount(tree * n_classes + label, size, n_trees * n_classes).reshape(n_trees, -1)
    squares = (own[:, None] + own[None] - 2 * cross).clip(0)
    return ((rows[:, None] + rows[None]) / (2 * n) * np.sqrt(squares) / n).sum(axis=2)


def wjd(names):
    table = Table(
        "The WJD matrix of 100 trees on their training rows, up to 20,000",
        *("ms", "SciPy ×", "two threads ×"),
    )
    for name in names:
        forest, X, expected = fitted("silvics", name)[0], split(name)[0][:20_000], []
        # Its first run, on memory that is new to the process, can take twice as long as the next.
        theirs = seconds(lambda: expected.append(wjd_by_sparse_product(forest, X)), budget=20)
        np.testing.assert_allclose(silvics.diversity(forest, X), expected[0], atol=1e-7)
        one, two = (seconds(lambda: silvics.diversity(forest, X, n_jobs=n)) for n in (1, 2))
        table.row(name, 1000 * one, theirs / one, one / two, averaged=n_rows(name) >= LARGE)
    table.close()
