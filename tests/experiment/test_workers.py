import subprocess
import sys

import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB

from silvics import Experiment
from tests.experiment.rivals import Logged

distributed = pytest.importorskip("distributed")
IRIS = load_iris(return_X_y=True)


@pytest.fixture
def cluster(request):
    """A scheduler in this process, and two `dask worker` processes, all on loopback."""
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address=None, silence_logs=50,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as local:  # fmt: skip
        command = [sys.executable, "-m", "dask", "worker", local.scheduler_address]
        command += ["--host=127.0.0.1", "--nthreads=1", "--no-nanny", "--no-dashboard"]
        command += ["--dashboard-address=127.0.0.1:0"]
        options = {"cwd": request.config.rootpath, "stderr": subprocess.DEVNULL}
        workers = [subprocess.Popen(command, **options) for _ in range(2)]
        try:
            local.wait_for_workers(2, timeout=120)
            yield local.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_that_loses_a_worker_gives_the_scores_of_one_process(cluster, tmp_path):
    address, workers = cluster

    def kill_one_midway(done, total):
        if done == 4:
            workers[0].kill()

    slow = Logged(str(tmp_path / "log"), seconds=0.05)
    results = Experiment(IRIS, {"bayes": slow}, repeats=2).run(
        scheduler=address, progress=kill_one_midway
    )
    alone = Experiment(IRIS, {"bayes": GaussianNB()}, repeats=2).run()
    assert workers[0].wait(timeout=10) != 0
    times = ["fit_seconds", "predict_seconds"]
    pd.testing.assert_frame_equal(
        results.scores.drop(columns=times), alone.scores.drop(columns=times)
    )
