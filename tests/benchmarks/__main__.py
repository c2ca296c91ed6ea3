"""Time Silvics beside its peers, in one run: `python -m tests.benchmarks [PART...]`."""

import argparse
import os
import platform
import subprocess
import sys
from importlib.metadata import version

from tests import datasets
from tests.benchmarks import (
    accuracy,
    devices,
    dynamic,
    explaining,
    fitting,
    forests,
    generated,
    many_values,
    predicting,
    reading,
    regression,
    scaling,
    several_targets,
    shrinking,
)
from tests.benchmarks.timing import n_rows

PEERS = (
    "scikit-learn",
    "scikit-learn-intelex",
    "ydf",
    "snapml",
    "tl2cgen",
    "onnxruntime",
    "scipy",
    "numba",
)


def run_apart(module, *packages):
    """Run a part in an environment that uv makes for it, since its peers have pins of their own."""
    needs = [*(f"--with={package}" for package in packages), "--with-editable", "."]
    run = [sys.executable, "-m", "uv", "run", "-q", "--no-project", "--isolated", *needs]
    subprocess.run([*run, "python", "-Wignore", "-m", f"tests.benchmarks.{module}"], check=True)


def deslib(_):
    print("\n## LCA against DESlib\n", flush=True)
    run_apart("deslib_peer", "deslib==0.3.7", "scikit-learn==1.6.1")


def peer_criteria(_):
    run_apart("criteria_peers", "causalml==0.18.0", "empulse==0.13.1")


def catalogue(_):
    print("\n## Every other method\n", flush=True)
    subprocess.run([sys.executable, "-m", "tests.benchmarks.catalogue"], check=True)


PARTS = {
    "forest": fitting.forests,
    "threads": fitting.forests_on_two_threads,
    "tree": fitting.trees,
    "criteria": fitting.users_criteria,
    "peer-criteria": peer_criteria,
    "regression": regression.regression,
    "several-targets": several_targets.several_targets,
    "extra-trees": forests.extra_trees,
    "quantiles": forests.quantiles,
    "importances": forests.importances,
    "predict": predicting.predictions,
    "nominal": predicting.nominal_steps,
    "explain": explaining.explaining,
    "wjd": predicting.wjd,
    "shrink-time": shrinking.time_taken,
    "c": devices.c_sizes,
    "deslib": deslib,
    "generated": generated.generated,
    "read": reading.reading,
    "small": scaling.small_work,
    "growth": scaling.growth,
    "memory": scaling.memory,
    "catalogue": catalogue,
    "many-values": many_values.many_values,
    "accuracy": accuracy.default_forest,
    "dynamic": dynamic.dynamic_rules,
    "shrink": shrinking.by_trees,
    "budget": shrinking.by_budget,
}
ON_EVERY_SET = ("accuracy", "budget", "c", "dynamic", "many-values", "shrink")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--sets", nargs="+", help="names of real data sets, in place of the usual")
    given = parser.parse_args()
    if unknown := set(given.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    every = sorted(given.sets or datasets.names(), key=n_rows)
    timed = [name for name in every if given.sets or name == "iris" or n_rows(name) >= 1000]
    if not every:
        print(
            f"Skipping the real sets: none at {datasets.FOLDER}. Set SILVICS_DATA to their folder."
        )
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print(", ".join(f"{name} {version(name)}" for name in ("silvics", *PEERS)))
    for part in given.parts or PARTS:
        if every or part not in ON_EVERY_SET:
            PARTS[part](every if part in ON_EVERY_SET else timed)


if __name__ == "__main__":
    main()
