"""Time Silvics beside its peers, in one run: `python -m tests.benchmarks [PART...]`."""

import argparse
import os
import platform
import re
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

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
    pages,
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
    "fastforest",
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


def pools(_):
    run_apart("pool_peers", "aeon==1.7.0", "autogluon.core==1.6.3", "xgboost-cpu")


def catalogue(_):
    print("\n## Every other method\n", flush=True)
    subprocess.run([sys.executable, "-m", "tests.benchmarks.catalogue"], check=True)


PARTS = {
    "forest": fitting.forests,
    "fastforest": fitting.against_fastforest,
    "other-forests": fitting.other_forests,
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
    "background": explaining.against_a_background,
    "wjd": predicting.wjd,
    "shrink-time": shrinking.time_taken,
    "c": devices.c_sizes,
    "deslib": deslib,
    "generated": generated.generated,
    "read": reading.reading,
    "first-run": scaling.first_runs,
    "small": scaling.small_work,
    "growth": scaling.growth,
    "memory": scaling.memory,
    "pools": pools,
    "catalogue": catalogue,
    "many-values": many_values.many_values,
    "accuracy": accuracy.default_forest,
    "dynamic": dynamic.dynamic_rules,
    "shrink": shrinking.by_trees,
    "budget": shrinking.by_budget,
}
#: The parts behind the first table of docs/performance.md.
HEADLINE = ("forest", "regression", "fastforest", "other-forests", "predict", "growth", "first-run")
ON_EVERY_SET = ("accuracy", "budget", "c", "dynamic", "many-values", "shrink")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    known = f"headline, which is {', '.join(HEADLINE)}; or any of {', '.join(PARTS)}"
    parser.add_argument("parts", nargs="*", metavar="PART", help=known)
    parser.add_argument("--write", action="store_true", help="put the results in the manual")
    parser.add_argument("--sets", nargs="+", help="names of real data sets, in place of the usual")
    given = parser.parse_args()
    parts = [each for part in given.parts for each in (HEADLINE if part == "headline" else [part])]
    if unknown := set(parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    every = sorted(given.sets or datasets.names(), key=n_rows)
    timed = [name for name in every if given.sets or name == "iris" or n_rows(name) >= 1000]
    if not every:
        print(
            f"Skipping the real sets: none at {datasets.FOLDER}. Set SILVICS_DATA to their folder."
        )
    os.environ.pop("OMP_NUM_THREADS", None)  # or tl2cgen would refuse two threads
    print(machine())
    for part in parts or PARTS:
        if every or part not in ON_EVERY_SET:
            start = time.perf_counter()
            PARTS[part](every if part in ON_EVERY_SET else timed)
            print(f"\n{part} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
            if given.write:
                pages.write(machine())
    print("\n## In short\n", *(f"{work}: {text}" for work, text in pages.FIGURES.items()), sep="\n")


def machine():
    processor, facts = platform.processor(), Path("/proc/cpuinfo")
    if facts.exists() and (named := re.search("model name\\s*: (.*)", facts.read_text())):
        processor = named[1]
    versions = ", ".join(f"{name} {version(name)}" for name in PEERS)
    system = f"{platform.system()} and Python {platform.python_version()}"
    return f"{os.cpu_count()} cores ({processor}), under {system}, with {versions}"


if __name__ == "__main__":
    main()
