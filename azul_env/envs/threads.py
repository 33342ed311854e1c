"""Running a few jobs at once, on Python threads that outlive neither a fork nor a pickle."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

T = TypeVar("T")


class Threads:
    """The caller's own thread, and as many others as it takes to run every job at once."""

    def __init__(self) -> None:
        self._pool: ThreadPoolExecutor | None = None
        self._process = 0

    def map(self, function: Callable[[Any], T], jobs: Sequence[Any]) -> list[T]:
        if len(jobs) == 1:
            return [function(jobs[0])]
        if self._pool is None or self._process != os.getpid():  # a fork leaves the threads behind
            self._pool, self._process = ThreadPoolExecutor(len(jobs) - 1, "azul"), os.getpid()
        others = [self._pool.submit(function, job) for job in jobs[1:]]
        try:
            return [function(jobs[0]), *(future.result() for future in others)]
        except BaseException:
            wait(others)  # so that no thread is still writing when the caller goes on
            raise

    def close(self) -> None:
        if self._pool is not None and self._process == os.getpid():
            self._pool.shutdown()
        self._pool = None

    def __reduce__(self) -> tuple[type["Threads"], tuple[()]]:
        return Threads, ()
