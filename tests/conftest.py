import os
import re
import signal
from collections import namedtuple

import pytest
from hypothesis import HealthCheck, settings

from tests import datasets

settings.register_profile(
    "silvics",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("SILVICS_EXAMPLES", "40")),
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("silvics")

Outcome = namedtuple("Outcome", "status out err")
SOMETHING_IS_MISSING = re.compile("could not import|not installed|there is no|no real data")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return refusing_skips((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return refusing_skips((yield))


def refusing_skips(report):
    """With SILVICS_SKIP_NOTHING set, as in CI, a missing tool, package or data folder fails."""
    is_strict = os.environ.get("SILVICS_SKIP_NOTHING") and not hasattr(report, "wasxfail")
    if is_strict and report.skipped and SOMETHING_IS_MISSING.search(reason := report.longrepr[2]):
        report.outcome, report.longrepr = "failed", f"{reason}, and SILVICS_SKIP_NOTHING is set"
    return report


@pytest.fixture(scope="session")
def data_folder():
    """The folder of real data sets. A test that needs it is skipped where it is absent."""
    if not datasets.FOLDER.is_dir():
        pytest.skip(f"no real data at {datasets.FOLDER}; set SILVICS_DATA to its folder")
    return datasets.FOLDER


@pytest.fixture(scope="session")
def dataset(data_folder):
    """`dataset("iris")` gives X and y of a clean real data set."""
    return datasets.load


@pytest.fixture
def hears_ctrl_c():
    """A process that a script starts in the background would ignore it."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.fixture
def cli(capsys):
    """`cli("plugins", "gini")` runs the command in this process."""
    from silvics.cli import main

    def run(*arguments):
        status = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code or 0
        return Outcome(status, *capsys.readouterr())

    return run
