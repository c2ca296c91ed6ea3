"""Time things, and print the times as Markdown tables."""

import functools
import time

import numpy as np
from numba.core.event import install_timer
from sklearn.model_selection import train_test_split

from tests import datasets
from tests.benchmarks import pages

LARGE = 1000  # ratios are geometric means over the real sets of this many rows or more


def seconds(work, budget=1.0, clock=time.perf_counter):
    """The least time of up to five runs. Work that takes longer than `budget` runs once.

    A run in which a kernel was compiled or loaded does not count.
    """
    times = []
    while sum(times) < budget and len(times) < 5:
        compiling, start = [], clock()
        with install_timer("numba:compiler_lock", compiling.append):
            work()
        times += [] if compiling else [clock() - start]
    return min(times)


@functools.cache
def split(name):
    """X_train, X_test, y_train, y_test of a real set, one-hot coded so that all get the same."""
    X, y = datasets.load_numeric(name)
    X = np.where(np.isnan(X), np.nanmedian(X, axis=0), X)  # not every peer takes missing values
    return train_test_split(X, np.unique(y, return_inverse=True)[1], test_size=0.2, random_state=0)


def n_rows(name):
    return sum(map(len, split(name)[2:]))


def few_of(names):
    """Eight sets, spread over the sizes from 1,000 to 20,000 rows, for work that takes longer."""
    middling = [name for name in names if LARGE <= n_rows(name) < 20_000]
    positions = np.unique(np.linspace(0, len(middling) - 1, min(8, len(middling))).round())
    return [middling[int(at)] for at in positions]


def queries(name, n=20_000):
    X = split(name)[1]
    return X[np.random.default_rng(0).integers(len(X), size=n)]


class Table:
    """Prints each row as it comes. Columns whose titles end in × are ratios, and are averaged."""

    def __init__(self, title, *columns):
        self.columns, self.ratios = columns, []
        self.lines = pages.TABLES[title] = []
        print(f"\n## {title}\n")
        self.line("Data", columns)
        self.lines.append("|---|" + "---:|" * len(columns))
        print(self.lines[-1])

    def line(self, name, cells):
        self.lines.append(f"| {' | '.join([name, *cells])} |")
        print(f"| {name:24} | " + " | ".join(f"{cell:>8}" for cell in cells) + " |", flush=True)

    def row(self, name, *values, averaged=True):
        self.line(name, [_shown(value) for value in values])
        if averaged:
            self.ratios.append(values)

    def close(self):
        summaries = {"geometric mean": geometric_mean, "least": np.nanmin}
        for name, summary in summaries.items() if self.ratios else ():
            cells = zip(self.columns, zip(*self.ratios))
            self.line(name, [_shown(summary(x)) if title[-1] == "×" else "" for title, x in cells])

    def report(self, work, column):
        """Give the manual's short table the mean and the least of a column of ratios."""
        if ratios := [row[self.columns.index(column)] for row in self.ratios]:
            pages.report(work, f"{geometric_mean(ratios):.1f}×; least {np.nanmin(ratios):.1f}×")


def geometric_mean(values):
    return np.exp(np.nanmean(np.log(values)))


def _shown(value):
    if value != value:  # not measured
        return ""
    if isinstance(value, float):
        return f"{value:.3g}" if value < 1000 else f"{value:,.0f}"
    return f"{value:,}" if isinstance(value, int) else value
