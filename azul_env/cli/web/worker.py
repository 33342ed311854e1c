"""Searches take turns on the main thread, so that no request waits for one and Ctrl-C stops it."""

import queue
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, TypeVar

from azul_env.support.errors import AzulError

_WAKE = 0.2  # seconds; Windows hears Ctrl-C only between waits
Result = TypeVar("Result")


class Worker:
    def __init__(self) -> None:
        self._jobs: queue.LifoQueue[Callable[[], None]] = queue.LifoQueue()
        self._results: dict[Hashable, Future[Any]] = {}
        self._lock = threading.Lock()

    def add(self, job: Callable[[], None]) -> None:
        """The newest job goes first, since it is what the user is looking at."""
        self._jobs.put(job)

    def result(self, key: Hashable, search: Callable[[], Result]) -> Result | None:
        """What `search` found, or None while it is awaited. It runs once for each `key`."""
        with self._lock:
            if key not in self._results:
                awaited = self._results[key] = Future()
                self.add(lambda: _fulfil(awaited, search))
            future = self._results[key]
        return future.result() if future.done() else None

    def run(self) -> None:
        while True:
            self.run_next()

    def run_next(self, wait: float = _WAKE) -> bool:
        """False if no job came in `wait` seconds."""
        try:
            job = self._jobs.get(timeout=wait)
        except queue.Empty:
            return False
        job()
        return True


def _fulfil(future: Future[Result], search: Callable[[], Result]) -> None:
    try:
        future.set_result(search())
    except AzulError as error:  # of a user's judge
        future.set_exception(error)
