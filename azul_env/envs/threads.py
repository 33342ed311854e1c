"""Sharing jobs between Python threads that outlive neither a fork nor a pickle."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

T = TypeVar("T")
_TAKEN = object()


class Threads:
    """`count` threads, the caller's among them. Each does its own jobs, then any still waiting."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._pool: ThreadPoolExecutor | None = None
        self._process = 0

    def map(self, function: Callable[[Any], T], jobs: Sequence[Any]) -> list[T]:
        if self._count == 1:
            return [function(job) for job in jobs]
        if self._pool is None or self._process != os.getpid():  # a fork leaves the threads behind
            self._pool, self._process = ThreadPoolExecutor(self._count - 1, "azul"), os.getpid()
        waiting, results = dict(enumerate(jobs)), dict[int, T]()

        def work(thread: int) -> None:
            first = len(jobs) * thread // self._count
            for index in [*range(first, len(jobs)), *reversed(range(first))]:
                if (job := waiting.pop(index, _TAKEN)) is not _TAKEN:
                    results[index] = function(job)

        others = [self._pool.submit(work, thread) for thread in range(1, self._count)]
        try:
            work(0)
            for future in others:
                future.result()
        except BaseException:
            wait(others)  # so that no thread is still writing when the caller goes on
            raise
        return [results[index] for index in range(len(jobs))]

    def close(self) -> None:
        if self._pool is not None and self._process == os.getpid():
            self._pool.shutdown()
        self._pool = None

    def __reduce__(self) -> tuple[type["Threads"], tuple[int]]:
        return Threads, (self._count,)
