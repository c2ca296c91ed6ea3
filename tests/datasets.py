"""Real data for tests and benchmarks, from the folder that SILVICS_DATA names."""

import os
from pathlib import Path

import pandas as pd

FOLDER = Path(os.environ.get("SILVICS_DATA", Path(__file__).parents[2] / "shared" / "data"))


def names():
    return sorted(path.stem for path in (FOLDER / "clean").glob("*.csv"))


def load(name):
    frame = pd.read_csv(FOLDER / "clean" / f"{name}.csv", keep_default_na=False, na_values=[""])
    return frame.drop(columns="class"), frame["class"]


def load_numeric(name):
    """The data set as a float matrix, with nominal columns one-hot coded for the peers."""
    X, y = load(name)
    return pd.get_dummies(X).to_numpy(dtype=float).copy(order="C"), y.to_numpy()
