"""The protocol on which `blend` meets CatBoost and LightGBM.

    python -m tests.benchmarks.blending FOLDER

writes the data sets. As `--plugin`, this file names the rivals, with their defaults, on one thread.
"""

import re
import sys
from pathlib import Path

import pandas as pd

import silvics

FEWEST_ROWS, MOST_ROWS = 100, 3000


@silvics.hookimpl
def silvics_models():
    from catboost import CatBoostClassifier, CatBoostRegressor
    from lightgbm import LGBMClassifier, LGBMRegressor

    quiet = {"thread_count": 1, "verbose": 0, "allow_writing_files": False}
    return {
        "catboost": CatBoostClassifier(**quiet),
        "catboost_regressor": CatBoostRegressor(**quiet),
        "lightgbm": LGBMClassifier(n_jobs=1, verbose=-1),
        "lightgbm_regressor": LGBMRegressor(n_jobs=1, verbose=-1),
    }


def write_sets(source, folder):
    """In alphabetical order, the sets go in turn to the tuning half and to the reporting half."""
    for kind, task in (("clean", "classes"), ("regression", "numbers")):
        paths = sorted((source / kind).glob("*.csv"))
        frames = {path.name: pd.read_csv(path, dtype=str, keep_default_na=False) for path in paths}
        names = [name for name, frame in frames.items() if len(frame) >= FEWEST_ROWS]
        for position, name in enumerate(names):
            half = folder / task / ("tuning", "reporting")[position % 2]
            half.mkdir(parents=True, exist_ok=True)
            rows = frames[name].sample(min(len(frames[name]), MOST_ROWS), random_state=0)
            # LightGBM refuses punctuation, which is all that tells some of spambase's names apart.
            rows.columns = [re.sub(r"\W", lambda sign: f"_{ord(sign[0])}", each) for each in rows]
            rows.sort_index().to_csv(half / name, index=False)


if __name__ == "__main__":
    from tests import datasets

    write_sets(datasets.FOLDER, Path(sys.argv[1]))
