"""Classifiers whose behaviour a test can see or choose."""

import time
from pathlib import Path

import numba
from sklearn.naive_bayes import GaussianNB

MODELS = """
import silvics
from sklearn.naive_bayes import GaussianNB

class Mine(GaussianNB):
    "Bayes, by another name."

@silvics.hookimpl
def silvics_models():
    return {"mine": Mine, "ready": GaussianNB(var_smoothing=9), "made": lambda: Mine()}
"""


class Logged(GaussianNB):
    """Adds a line to the file `log` at each fit, and is interrupted at line `interrupt_at`."""

    def __init__(self, log=None, interrupt_at=None, seconds=0, priors=None, var_smoothing=1e-9):
        super().__init__(priors=priors, var_smoothing=var_smoothing)
        self.log, self.interrupt_at, self.seconds = log, interrupt_at, seconds

    def fit(self, X, y):
        with Path(self.log).open("a") as file:
            file.write("fit\n")
        if count_fits(self.log) == self.interrupt_at:
            raise KeyboardInterrupt
        time.sleep(self.seconds)
        return super().fit(X, y)


class Broken(GaussianNB):
    def fit(self, X, y):
        raise ZeroDivisionError("no luck")


class Compiling(GaussianNB):
    """Spends half a second of each fit inside numba's compiler."""

    def fit(self, X, y):
        with numba.core.event.trigger_event("numba:compiler_lock"):
            time.sleep(0.5)
        return super().fit(X, y)


def count_fits(log):
    return Path(log).read_text().count("\n") if Path(log).exists() else 0
