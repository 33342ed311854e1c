"""Sharing jobs between Python threads that outlive neither a fork nor a pickle.

`ThreadPoolExecutor` hands work over through futures, which costs a twentieth of a large step.
"""

import os
import threading
import weakref
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")
_TAKEN = object()


class _Task(NamedTuple):
    work: Callable[[], None]
    errors: list[BaseException]
    busy: threading.Lock  # held until the work is done


_Inbox = SimpleQueue[_Task | None]  # None ends the threads


class Threads:
    """`count` threads, the caller's among them. Each takes the next job that is waiting."""

    def __init__(self, count: int) -> None:
        self._count, self._process = count, 0

    def map(self, function: Callable[[Any], T], jobs: Sequence[Any]) -> list[T]:
        if self._count == 1:
            return [function(job) for job in jobs]
        if self._process != os.getpid():  # a fork leaves the threads behind
            self._start()
        waiting, results, errors = dict(enumerate(jobs)), dict[int, T](), list[BaseException]()

        def work() -> None:
            for index in range(len(jobs)):
                if (job := waiting.pop(index, _TAKEN)) is not _TAKEN:
                    results[index] = function(job)

        busy = [threading.Lock() for _ in range(1, self._count)]
        for lock in busy:
            lock.acquire()
            self._inbox.put(_Task(work, errors, lock))
        try:
            work()
            _wait(busy)
        except BaseException:
            _wait(busy)  # so that no thread is still writing when the caller goes on
            raise
        if errors:
            raise errors[0]
        return [results[index] for index in range(len(jobs))]

    def close(self) -> None:
        if self._process:
            self._stop()
        self._process = 0

    def _start(self) -> None:
        self._inbox, self._process = _Inbox(), os.getpid()
        self._stop = weakref.finalize(self, self._inbox.put, None)
        for _ in range(1, self._count):
            threading.Thread(target=_serve, args=[self._inbox], name="azul", daemon=True).start()

    def __reduce__(self) -> tuple[type["Threads"], tuple[int]]:
        return Threads, (self._count,)


def _serve(inbox: _Inbox) -> None:
    while task := inbox.get():
        work, errors, busy = task
        try:
            work()
        except BaseException as error:
            errors.append(error)
        del task, work, errors  # they hold the env, and the arrays of its last step
        busy.release()
    inbox.put(None)  # for the next thread


def _wait(locks: list[threading.Lock]) -> None:
    for lock in locks:
        with lock:
            pass
