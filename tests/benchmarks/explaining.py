"""`explain` beside shap and woodelf, on the very same scikit-learn forests."""

import time

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from silvics import EnsembleClassifier, EnsembleRegressor, explain
from tests.benchmarks.timing import Table, queries, seconds, split

FORESTS = {
    "10 trees of depth 4": ({"n_estimators": 10, "max_depth": 4}, 2000),
    "100 whole trees": ({"n_estimators": 100}, 64),
}

#: The forest, the number of rows to explain, and the number of background rows.
BACKGROUNDS = {
    "10 trees of depth 6": ({"n_estimators": 10, "max_depth": 6}, 1000, 100),
    "10 trees of depth 6, at scale": ({"n_estimators": 10, "max_depth": 6}, 50_000, 1000),
    "3 trees of depth 10": ({"n_estimators": 3, "max_depth": 10}, 2000, 1000),
    "2 whole trees": ({"n_estimators": 2}, 500, 100),
    "5 whole trees": ({"n_estimators": 5}, 1, 100),
}
PAIRS_FOR_SHAP = 50_000  # its time is in proportion to the rows, so it is given only some


def against_a_background(names):
    import shap
    from woodelf import WoodelfExplainer

    def cpu(work):
        return seconds(work, budget=0.1, clock=time.process_time)

    for title, (options, n_rows, n_background) in BACKGROUNDS.items():
        table = Table(
            f"SHAP values of {n_rows} rows against {n_background}, under {title}, on one thread. "
            "The forest regresses on the class, since woodelf takes one output",
            *("ms", "shap ×", "woodelf ×", "the faster ×"),
        )
        for name in names:
            X, _, y, _ = split(name)
            forest = RandomForestRegressor(max_features="sqrt", random_state=0, **options).fit(X, y)
            ours = EnsembleRegressor(pool=forest).fit(X, y)
            rows, others = (
                X[np.random.default_rng(0).integers(len(X), size=n_rows)],
                X[:n_background],
            )
            own = cpu(lambda: explain(ours, rows, background=others))
            peer = shap.TreeExplainer(forest, shap.maskers.Independent(others, len(others)))
            some = rows[: PAIRS_FOR_SHAP // len(others)]
            times = [
                cpu(lambda: peer.shap_values(some, check_additivity=False)) * n_rows / len(some)
            ]
            frames = [pd.DataFrame(each).add_prefix("x") for each in (others, rows)]
            peer = WoodelfExplainer(forest, frames[0])
            times.append(cpu(lambda: peer.shap_values(frames[1], verbose=False)))
            table.row(name, 1000 * own, *(each / own for each in times), min(times) / own)
        table.close()


def explaining(names):
    import shap

    for title, (options, n_rows) in FORESTS.items():
        table = Table(
            f"SHAP values of {n_rows} rows under {title}, on one thread. 'Afresh' includes reading "
            "the forest, for both; the other times leave that out",
            *("nodes", "ms a row", "shap ×", "afresh ×", "one row ×", "largest gap"),
        )
        for name in names:
            X, _, y, _ = split(name)
            forest, rows = RandomForestClassifier(random_state=0, **options), queries(name, n_rows)
            ours = EnsembleClassifier(pool=forest.fit(X, y)).fit(X, y)
            peer, found = shap.TreeExplainer(forest), []
            theirs = seconds(lambda: found.append(peer.shap_values(rows, check_additivity=False)))
            gap = float(np.abs(explain(ours, rows)[0] - found[0]).max())
            own = seconds(lambda: explain(ours, rows))
            afresh = seconds(lambda: shap.TreeExplainer(forest)) + theirs
            afresh /= seconds(lambda: explain(forest, rows))
            one = seconds(lambda: peer.shap_values(rows[:1], check_additivity=False))
            one /= seconds(lambda: explain(ours, rows[:1]))
            n_nodes = sum(tree.n_nodes for tree in ours.trees_)
            table.row(name, n_nodes, 1000 * own / n_rows, theirs / own, afresh, one, gap)
        table.close()
