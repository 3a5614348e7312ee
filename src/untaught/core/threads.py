"""Runs serial, GIL-free kernels over fixed blocks of work on a pool of threads.

Callers cut their work by its shape alone and merge the results in order, so no answer depends on
the number of threads. Numba's own `prange` is avoided: it does not survive a fork under OpenMP,
nor concurrent calls under its workqueue.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Lock
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
_blas_lock = Lock()
_blas_holds: list[Any] = []


def thread_count() -> int:
    """The threads that this caller may use: its own limit, or else the usable cores."""
    return _limit.get() or _default_count()


@contextmanager
def limit_threads(count: int | None) -> Iterator[None]:
    """Use at most `count` threads inside the block. `None` changes nothing."""
    token = _limit.set(count or _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread: with more, it rounds differently, and its idle threads spin."""
    with _blas_lock:
        _blas_holds.append(None if _blas_holds else _blas().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _blas_lock:
            # The limit is global, so only the last caller to leave lifts it.
            if limit := _blas_holds.pop():
                limit.restore_original_limits()


def spans(total: int, size: int) -> list[slice]:
    """Cut `range(total)` into slices of `size`; the last may be shorter."""
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


def run_blocks(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return `[work(item) for item in items]`, computed in parallel.

    The calling thread works too, so Ctrl-C takes effect as soon as the running items end: keep
    each one well under a tenth of a second. A call from inside `work` runs serially.
    """
    helpers = min(thread_count(), len(items)) - 1 if len(items) > 1 else 0
    if not helpers:
        return [work(item) for item in items]

    waiting = list(range(len(items)))[::-1]
    results: dict[int, Result] = {}

    def drain() -> None:
        try:
            with limit_threads(1):
                while True:
                    try:
                        index = waiting.pop()
                    except IndexError:
                        return
                    results[index] = work(items[index])
        finally:
            waiting.clear()

    futures = [_pool().submit(drain) for _ in range(helpers)]
    try:
        drain()
    finally:
        started = [future for future in futures if not future.cancel()]
        wait(started)
    for future in started:
        future.result()
    return [results[index] for index in range(len(items))]


@cache
def _default_count() -> int:
    # joblib and Dask set this in their workers, to keep libraries from oversubscribing cores.
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked) > 0:
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (SciPy brings a BLAS of its own, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@cache
def _pool() -> ThreadPoolExecutor:
    # Threads start on demand, so the ceiling costs nothing.
    return ThreadPoolExecutor(256, thread_name_prefix="untaught")


if hasattr(os, "register_at_fork"):
    # A child inherits the pool but not its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)
