import importlib
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import attrs
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB

from silvics import EnsembleClassifier, Experiment, compare, load_plugin_file
from silvics.experiment.evaluation import evaluate
from silvics.registry import discovery
from tests.experiment.rivals import MODELS, Compiling, Logged, count_fits

distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")  # which comes with it
IRIS = load_iris(return_X_y=True)
TIMES = ["fit_seconds", "predict_seconds"]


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


def test_a_cluster_that_loses_a_worker_gives_the_scores_of_one_process(
    cluster, tmp_path, monkeypatch
):
    monkeypatch.setattr(discovery, "_installed", None)
    address, workers = cluster

    def kill_one_midway(done, total):
        if done == 4:
            workers[0].kill()

    slow = Logged(str(tmp_path / "log"), seconds=0.05)
    (plugin := tmp_path / "models.py").write_text(MODELS)
    load_plugin_file(plugin)
    mixed = {"mixed": "ensemble(pool=[mine, mine(var_smoothing=1)], selector=top, keep=1)"}
    results = Experiment(IRIS, {"bayes": slow} | mixed).run(
        scheduler=address, progress=kill_one_midway
    )
    alone = Experiment(IRIS, {"bayes": GaussianNB()} | mixed).run()
    assert workers[0].wait(timeout=10) != 0
    pd.testing.assert_frame_equal(
        results.scores.drop(columns=TIMES), alone.scores.drop(columns=TIMES)
    )


def test_workers_never_answer_with_other_code_than_the_users(tmp_path, monkeypatch):
    source = "FIRST = {}\n\ndef pick(evidence, size):\n    return range(FIRST, FIRST + size)\n"
    (tmp_path / "edited.py").write_text(source.format(0))
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("edited")
    monkeypatch.setitem(sys.modules, "edited", module)

    def run(jobs):
        model = EnsembleClassifier(pool="bagging(n_trees=20)", selector=module.pick, keep=1)
        return Experiment(IRIS, {"mine": model}, folds=4).run(jobs=jobs)

    before = run(jobs=2).scores["leaves"]
    (tmp_path / "edited.py").write_text(source.format(10))
    importlib.reload(module)
    after = run(jobs=2).scores["leaves"]
    assert after.equals(run(jobs=1).scores["leaves"])
    assert not after.equals(before)

    module.FIRST = 5
    assert "another version of edited.pick" in run(jobs=2).failures["data", "mine"]


# Here it finds the workers of the test above still running.
def test_the_seed_alone_decides_the_scores_whatever_the_jobs():
    models = ["ensemble(pool=bagging(n_trees=5), selector=random, keep=2)"]
    models.append(RandomForestClassifier(3))

    def scores(**settings):
        return compare(IRIS, models, folds=4, **settings).scores.drop(columns=TIMES)

    pd.testing.assert_frame_equal(scores(jobs=2), scores(jobs=1))
    assert not scores(seed=1)["log_loss"].equals(scores()["log_loss"])


def one_task(model, plugins, **changes):
    experiment = Experiment(IRIS, "gini")
    dataset, task = next(experiment.tasks(done=set()))
    learner = attrs.evolve(experiment.models[0], build=lambda: model)
    (record,), _ = evaluate(
        dataset, attrs.evolve(task, models=[learner], plugins=plugins, **changes)
    )
    return record


def test_a_worker_that_lacks_a_plugin_file_uses_the_source_sent_with_the_task(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(discovery, "_installed", None)
    source = b"""
import silvics

@silvics.hookimpl
def silvics_selectors():
    return {"first": lambda evidence, size: range(size)}
"""
    model = EnsembleClassifier(pool="bagging(n_trees=3)", selector="first", keep=2)
    assert one_task(model, {tmp_path / "elsewhere.py": source}).scores["trees"] == 2


def test_a_worker_with_other_code_for_a_component_gives_no_score():
    record = one_task(GaussianNB(), {}, code={"the criterion 'gini'": "another hash"}, sender=0)
    assert "another version of the criterion 'gini'" in record.error


def test_a_task_is_not_let_off_the_time_that_another_thread_spends_compiling(tmp_path):
    def fit_seconds(model):
        (outcome,) = [evaluate(*work) for work in Experiment(IRIS, model, test=IRIS).tasks(set())]
        return outcome.records[0].scores["fit_seconds"]

    models = [Logged(str(tmp_path / "log"), seconds=0.8), Compiling(), Compiling()]
    with ThreadPoolExecutor(3) as threads:
        slow, *compiling = threads.map(fit_seconds, models)
    assert slow >= 0.8
    assert all(0 < seconds < 0.5 for seconds in compiling)


@pytest.mark.skipif(sys.platform == "win32", reason="an orphan keeps its parent's id there")
def test_workers_end_when_their_run_is_killed(tmp_path, request):
    log = str(tmp_path / "log")
    script = (
        "import silvics, tests.experiment.rivals as rivals\n"
        f"model = rivals.Logged({log!r}, seconds=600)\n"
        "silvics.compare(([[0], [1]] * 4, [0, 1] * 4), model, folds=2, jobs=2)"
    )
    run = psutil.Popen([sys.executable, "-c", script], cwd=request.config.rootpath)
    while count_fits(log) == 0 and run.poll() is None:
        time.sleep(0.1)
    children = run.children()
    run.kill()

    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + 60
    while (left := list(filter(is_alive, children))) and time.monotonic() < deadline:
        time.sleep(0.1)
    for process in left:
        process.kill()
    assert run.wait() != 0
    assert len(children) >= 2
    assert not left
