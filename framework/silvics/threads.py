"""Run kernels, which release the GIL, on several threads."""

import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_T = TypeVar("_T")
_R = TypeVar("_R")


def thread_count(n_jobs: int | None) -> int:
    """Threads for an `n_jobs`: -1 is all cores and -2 all but one.

    As in scikit-learn, None is one thread, or the `n_jobs` of a `joblib.parallel_config`.
    """
    if n_jobs is None and "joblib" in sys.modules:  # or else nobody has configured it
        _, n_jobs = sys.modules["joblib"].parallel.get_active_backend()
    if n_jobs is None:
        return 1
    if not hasattr(n_jobs, "__index__") or n_jobs == 0:
        raise ValueError(f"n_jobs must be a number of threads, or -1 for all cores, not {n_jobs!r}")
    if n_jobs > 0:
        return int(n_jobs)
    import joblib

    return max(int(joblib.cpu_count()) + 1 + n_jobs, 1)


def map_threads(
    function: Callable[[_T], _R],
    items: Sequence[_T],
    n_jobs: int | None,
    stop: threading.Event | None = None,
) -> list[_R]:
    """`[function(item) for item in items]` on `n_jobs` threads, the caller's among them.

    After an error or Ctrl-C no further item starts, and `stop` is set for long ones to look at.
    No thread outlives the call, so the process may fork afterwards. `Executor.map` would leave the
    caller idle, and report errors by position, not by time; joblib polls every 10 ms.
    """
    n_threads = min(thread_count(n_jobs), len(items))
    if n_threads <= 1:
        return [function(item) for item in items]
    stop = stop or threading.Event()
    waiting = list(enumerate(items))[::-1]
    results: dict[int, _R] = {}
    failures: list[BaseException] = []

    def work() -> None:
        while not stop.is_set():
            try:
                position, item = waiting.pop()
            except IndexError:
                return
            try:
                results[position] = function(item)
            except BaseException as failure:
                failures.append(failure)
                stop.set()

    with ThreadPoolExecutor(n_threads - 1) as executor:
        try:
            others = [executor.submit(work) for _ in range(n_threads - 1)]
            work()
            for other in others:
                other.result()
        except BaseException:
            stop.set()
            raise
    if failures:
        raise failures[0]
    return [results[position] for position in range(len(items))]
