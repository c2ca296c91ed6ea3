"""CPU seconds of each selector and measure on a fresh pool's evidence, and the peak memory.

    python -m tests.benchmarks.catalogue [--trees 500] [--rows 20000] [--classes 26] [--depth N]

Selectors order the whole pool. The pool's end nodes are found beforehand and are not timed.
"""

import argparse
import time
import tracemalloc

import attrs
from sklearn.datasets import make_classification

import silvics

SELECTORS = [
    *("top", "random", "mdm", "orientation", "greedy", "reduce_error", "complementariness"),
    *("drep", "kappa_pairs", "epic"),
]
MEASURES = ["kappa", "disagreement", "q_statistic", "correlation", "double_fault"]


def generated_evidence(n_trees, n_rows, n_classes, depth):
    n_grown_on = min(n_rows, 10_000)
    X, y = make_classification(
        n_grown_on + n_rows, 16, n_informative=10, n_classes=n_classes, class_sep=2, random_state=0
    )
    forest = silvics.EnsembleClassifier(
        silvics.TreeClassifier(max_depth=depth), f"random_forest(n_trees={n_trees})", random_state=0
    ).fit(X[:n_grown_on], y[:n_grown_on])
    return silvics.evidence(forest, X[n_grown_on:], y[n_grown_on:])


def run(name, evidence):
    if name in MEASURES:
        return evidence.distances(name)
    return silvics.resolve("selector", name).select(evidence, [evidence.n_trees])


def measure(name, evidence):
    evidence = attrs.evolve(evidence)
    tracemalloc.start()
    assert evidence.nodes.size
    start = time.process_time()
    run(name, evidence)
    seconds, (_, peak) = time.process_time() - start, tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return seconds, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for option, default in {"trees": 500, "rows": 20_000, "classes": 26, "depth": None}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    options = parser.parse_args()
    small = generated_evidence(5, 500, options.classes, options.depth)
    evidence = generated_evidence(options.trees, options.rows, options.classes, options.depth)
    for name in SELECTORS + MEASURES:
        run(name, small)  # compiles
        seconds, peak = measure(name, evidence)
        print(f"{name:20}{seconds:8.2f} s{peak / 1e6:8.0f} MB")


if __name__ == "__main__":
    main()
