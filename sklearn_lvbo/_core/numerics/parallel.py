"""Blocks of rows spread over threads, without oversubscribing BLAS."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np
from joblib import effective_n_jobs
from threadpoolctl import ThreadpoolController

T = TypeVar("T")

_lock = threading.Lock()
_holders = 0
_limit = ExitStack()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def count_threads(n_jobs: int | None) -> int:
    """None means as many as BLAS may use, which joblib lowers inside its workers."""
    if n_jobs is not None:
        return effective_n_jobs(n_jobs)
    return min((library.num_threads for library in _blas().lib_controllers), default=1)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS to one thread. The limit is process-wide, so the last holder lifts it."""
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_blas().limit(limits=1))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


def blocks(n: int, size: int) -> list[slice]:
    """Consecutive slices of at most ``size`` rows that cover ``n``."""
    size = max(1, size)
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


class Workers:
    """Maps a function over row blocks, in order, so results never depend on the threads."""

    def __init__(self, n_threads: int = 1) -> None:
        self._executor = ThreadPoolExecutor(n_threads) if n_threads > 1 else None

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        if self._executor is not None:
            self._executor.shutdown(cancel_futures=True)

    def map(self, function: Callable[[slice], T], n: int, size: int) -> Iterator[T]:
        """Yield ``function(rows)`` for each block of ``size`` rows."""
        state = np.geterr()  # a new thread does not inherit it

        def run(rows: slice) -> T:
            with np.errstate(**state):
                return function(rows)

        with single_threaded_blas():
            mapper = map if self._executor is None or n <= size else self._executor.map
            yield from mapper(run, blocks(n, size))

    def each(self, function: Callable[[Any], T], items: Sequence[Any]) -> Iterator[T]:
        """Yield ``function(item)`` for each item."""
        return self.map(lambda one: function(items[one.start]), len(items), 1)


SERIAL = Workers()
