import threading

import joblib
import pytest

from silvics.threads import map_threads, thread_count


def test_n_jobs_counts_as_in_scikit_learn(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    assert list(map(thread_count, (None, 1, 3, -1, -2, -99))) == [1, 1, 3, 8, 7, 1]


def test_none_follows_joblibs_configuration_and_a_number_does_not():
    with joblib.parallel_config(n_jobs=3):
        assert (thread_count(None), thread_count(2)) == (3, 2)
    assert thread_count(None) == 1


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_any_other_n_jobs_is_named(n_jobs):
    with pytest.raises(ValueError, match=f"n_jobs .* not {n_jobs!r}"):
        thread_count(n_jobs)


@pytest.mark.parametrize("n_items", [0, 1, 50])
def test_results_keep_their_order(n_items):
    assert map_threads(str, range(n_items), 4) == list(map(str, range(n_items)))


def test_items_run_side_by_side_and_no_thread_outlives_the_call():
    meeting = threading.Barrier(3, timeout=30)
    threads = map_threads(lambda _: (meeting.wait(), threading.current_thread())[1], range(3), 3)
    assert [each for each in threads if each.is_alive()] == [threading.current_thread()]


@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt])
def test_the_first_failure_stops_the_rest_and_is_the_one_raised(failure):
    started, stop, meeting = [], threading.Event(), threading.Barrier(2, timeout=30)

    def work(item):
        started.append(item)
        meeting.wait()
        if item == 0:
            raise failure
        stop.wait(30)
        raise InterruptedError

    with pytest.raises(failure):
        map_threads(work, range(100), 2, stop)
    assert sorted(started) == [0, 1]
