"""Shapes of data that the real sets lack."""

import numpy as np
import pandas as pd
import scipy.sparse

from tests.benchmarks.fitting import fit_seconds, make_forest, quality
from tests.benchmarks.timing import Table, seconds


def noisy(n_rows, n_features, n_classes=2):
    """Normal features, of which the first ten decide the class, with noise."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, n_features))
    scores = X[:, :10] @ random.normal(size=(10, n_classes))
    return X, (scores + 0.5 * random.normal(size=scores.shape)).argmax(axis=1)


def mostly_zeros():
    X, y = noisy(20_000, 500)
    X[:, 10:] *= np.random.default_rng(1).random((len(X), 490)) < 0.02
    X[:, :10] *= np.abs(X[:, :10]) > 1.5
    return X, y


def sparse():
    X, y = mostly_zeros()
    return scipy.sparse.csr_matrix(X), y


def word_counts():
    """60 draws of a Zipf law a row, of which every tenth is shifted by the class."""
    random = np.random.default_rng(0)
    n_rows, n_words, length = 5_000, 20_000, 60
    y, law = random.integers(4, size=n_rows), 1 / np.arange(1, n_words + 1)
    words = random.choice(n_words, (n_rows, length), p=law / law.sum())
    words[:, ::10] = (words[:, ::10] + 500 * (1 + y[:, None])) % n_words
    cells = np.repeat(np.arange(n_rows), length), words.ravel()
    return scipy.sparse.csr_matrix((np.ones(words.size), cells), (n_rows, n_words)), y


def missing():
    X, y = noisy(50_000, 20)
    X[np.random.default_rng(1).random(X.shape) < 0.3] = np.nan
    return X, y


def many_values():
    X, y = noisy(50_000, 10)
    X[:, 0] = np.random.default_rng(1).permutation(10_000)[X[:, 0].argsort().argsort() // 5]
    return X, y


SHAPES = {
    "1,000,000 × 20": (lambda: noisy(1_020_000, 20), 2),
    "2,000 × 5,000": (lambda: noisy(2_500, 5_000), 20),
    "100 classes": (lambda: noisy(25_000, 20, 100), 5),
    "mostly zeros": (mostly_zeros, 10),
    "mostly zeros, as CSR": (sparse, 10),
    "word counts, 4,000 × 20,000": (word_counts, 100),
    "30% missing": (missing, 10),
    "10,000 nominal values": (many_values, 10),
}


def generated(_):
    table = Table(
        "Generated data",
        *("trees", "fit seconds", "fit ×", "predict ×", "accuracy", "nodes"),
    )
    for name, (make, n_trees) in SHAPES.items():
        X, y = make()
        n_test = min(len(y) // 5, 20_000)
        fits, predictions, judged = [], [], []
        for library in ("silvics", "sklearn"):
            model, given = make_forest(library, "gini", 1, n_trees), X
            if make is many_values and library == "silvics":
                given = pd.DataFrame(X).astype({0: "category"})
            fits.append(fit_seconds(model, given[n_test:], y[n_test:]))
            predictions.append(seconds(lambda m=model, X=given[:n_test]: m.predict_proba(X)))
            judged.append(quality([model], given[:n_test], y[:n_test]))
        ratios = fits[1] / fits[0], predictions[1] / predictions[0]
        table.row(name, n_trees, fits[0], *ratios, *map(" / ".join, zip(*judged)), averaged=False)
