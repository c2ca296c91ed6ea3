"""Small pools whose behaviour a test dictates, or that are grown on generated rows."""

import functools

import numpy as np
import pandas as pd
from hypothesis import strategies as st

import silvics
from silvics import Evidence, Feature, Pool, Schema, Table, Tree


def scripted(labels, y, weights=None, n_classes=None):
    """Evidence in which tree t predicts `labels[t][row]`. The rows lie in order on a line."""
    labels = np.array(labels)
    n_rows = labels.shape[1]
    n_classes = n_classes or max(labels.max(), max(y)) + 1
    table = Table(
        Schema((Feature("x"),)),
        np.arange(n_rows, dtype=float)[:, None],
        np.arange(n_classes),
        np.array(y, np.int32),
        None if weights is None else np.array(weights, float),
    )
    return Evidence(Pool([_comb(np.eye(n_classes)[each]) for each in labels]), table)


def _comb(leaves):
    """A tree that parts off one row after another: node 2r + 1 is the leaf of row r."""
    nodes = np.arange(2 * len(leaves) - 1)
    inner = (nodes % 2 == 0) & (nodes < nodes[-1])
    return Tree.numeric(
        feature=np.where(inner, 0, -1),
        threshold=np.where(inner, nodes / 2 + 0.5, np.nan),
        missing_go_to_left=np.zeros(len(nodes)),
        first_child=np.where(inner, nodes + 1, 0),
        n_children=2 * inner,
        counts=[leaves[n // 2 :].sum(axis=0) if inner[n] else leaves[n // 2] for n in nodes],
    )


@st.composite
def small_evidence(draw):
    """With so few rows and classes, ties, twins, perfect trees and absent classes are common."""
    n_rows, n_classes = draw(st.integers(1, 8)), draw(st.integers(1, 4))
    rows = functools.partial(st.lists, min_size=n_rows, max_size=n_rows)
    outputs = rows(st.integers(0, n_classes - 1))
    y = draw(outputs)
    labels = draw(st.lists(outputs | st.just(y), min_size=1, max_size=7))
    weights = draw(st.none() | rows(st.sampled_from([0.1, 0.7, 1, 2, 30])))
    return scripted(labels, y, weights, n_classes + draw(st.integers(0, 1)))


def messy(n_rows, seed, n_classes=3):
    """Noisy rows of numbers, some missing or infinite, and of nominal values."""
    random = np.random.default_rng(seed)
    numbers = random.normal(size=(n_rows, 3)) * [1, 100, 0.01]
    codes = random.integers(4, size=(n_rows, 2))
    signal = numbers[:, 0] + numbers[:, 1] / 100 + (codes[:, 0] == 1) + random.normal(size=n_rows)
    numbers[random.random(n_rows) < 0.15, 0] = np.nan
    numbers[random.random(n_rows) < 0.05, 2] = np.inf
    X = pd.DataFrame(numbers, columns=list("abc"))
    X["d"], X["e"] = np.array(list("pqrs"))[codes.T]
    return X, np.digitize(signal, np.linspace(-1, 1, n_classes - 1))


def grown(n_trees=9, n_rows=150, seed=0, n_classes=3, **tree):
    """A forest's evidence on weighted rows that it has not seen."""
    forest = silvics.EnsembleClassifier(
        silvics.TreeClassifier(**tree), f"random_forest(n_trees={n_trees})", random_state=seed
    ).fit(*messy(200, seed, n_classes))
    weights = np.random.default_rng(seed).uniform(0.5, 3, n_rows)
    return silvics.evidence(forest, *messy(n_rows, seed + 1, n_classes), sample_weight=weights)
