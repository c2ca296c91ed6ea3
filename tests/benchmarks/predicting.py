"""Prediction times beside scikit-learn, ONNX Runtime and YDF, and the WJD matrix beside SciPy."""

import numpy as np
import scipy.sparse

import silvics
from tests.benchmarks.fitting import fitted
from tests.benchmarks.timing import LARGE, Table, n_rows, queries, seconds, split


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


def _times(name):
    """Seconds for 20,000 rows by each library on one thread and on two, and for one row."""
    X, _, y, _ = split(name)
    rows, (ours, _), (theirs, _) = queries(name), fitted("silvics", name), fitted("sklearn", name)
    sessions, ydf = list(onnx_sessions(theirs, X)), ydf_forest(X, y)

    def batch(n_jobs):
        work = [
            lambda: ours.set_params(n_jobs=n_jobs).predict_proba(rows),
            lambda: theirs.set_params(n_jobs=n_jobs).predict_proba(rows),
            lambda: sessions[n_jobs - 1].run(None, {"X": rows.astype(np.float32)}),
            lambda: ydf.predict({"x": rows.astype(np.float32)}, num_threads=n_jobs),
        ]
        return np.array([seconds(each, 0.5) for each in work])

    two, one = batch(2), batch(1)
    singles = [row[None] for row in rows[:1000]]
    narrow = [{"X": row.astype(np.float32)} for row in singles]
    alone = seconds(lambda: [ours.predict_proba(row) for row in singles])
    return one, two, (alone, seconds(lambda: [sessions[0].run(None, row) for row in narrow]))


def predictions(names):
    table = Table(
        "predict_proba of a 100-tree forest on 20,000 rows, and on one",
        *("ms", "scikit-learn ×", "ONNX Runtime ×", "YDF ×", "fastest ×"),
        *("fastest, two threads ×", "one thread ×", "one row µs", "ONNX Runtime ×"),
    )
    for name in names:
        one, two, (alone, in_onnx) = _times(name)
        ratios = (
            *(one[1:] / one[0]),
            one[1:].min() / one[0],
            two[1:].min() / two[0],
            one[0] / two[0],
        )
        large = n_rows(name) >= LARGE
        table.row(name, 1000 * one[0], *ratios, 1000 * alone, in_onnx / alone, averaged=large)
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
