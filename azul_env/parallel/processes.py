"""Workers in local processes.

The standard library's pools do not fit: when a process is killed, one hangs and the other fails
all of its tasks.
"""

import contextlib
import functools
import multiprocessing
import os
import pickle
import secrets
import signal
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from azul_env.parallel.workers import (
    ATTEMPTS,
    DIED,
    KEPT_DYING,
    Needs,
    Watch,
    WorkerDiedError,
    Workers,
    attempt,
    result_of,
    shared,
)
from azul_env.support.atomic import append_whole
from azul_env.support.child import family_of, kill_all
from azul_env.support.errors import AzulError
from azul_env.support.signals import handling

_SECONDS_TO_STOP = 20  # between asking a worker to stop, when its task may save, and killing it
_MOST_ON_WINDOWS = 61  # one wait takes 64 handles there, and Python keeps some for itself
_THREAD_LIMITS = ("OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")  # the second is Accelerate's


class _Worker(NamedTuple):
    process: Any
    stopper: Connection


class _Job(NamedTuple):
    number: int
    request: bytes
    attempts: int = 1


class Processes(Workers):
    """Up to `size` processes, started as they are needed. They ignore Ctrl-C; we stop them."""

    in_process = False

    def __init__(self, size: int) -> None:
        if sys.platform == "win32" and size > _MOST_ON_WINDOWS:
            size = _MOST_ON_WINDOWS
            warnings.warn(f"Windows allows {size} jobs at once, so no more run.", stacklevel=2)
        self._size = size
        self._processes: dict[Connection, _Worker] = {}
        self._busy: dict[Connection, _Job] = {}
        self._folder = tempfile.TemporaryDirectory(prefix="azul-")

    def map(self, function: Callable[..., Any], tasks: Iterable[Any]) -> Generator[Any, None, None]:
        try:
            for number, task in enumerate(tasks):
                self._assign(_Job(number, pickle.dumps((function, task))))
                while len(self._busy) == self._size:
                    yield from self._collect()
            while self._busy:
                yield from self._collect()
        finally:
            self._stop(list(self._busy))

    @contextlib.contextmanager
    def running(
        self, function: Callable[..., None], tasks: Sequence[Any], needs: Needs
    ) -> Iterator[Watch]:
        try:
            for number, task in enumerate(tasks):
                self._assign(_Job(number, pickle.dumps((function, task))))
            yield self._watch
        finally:
            self._stop(list(self._busy))

    def room_for(self, needs: Needs) -> int:
        return self._size

    def share(self, value: Any) -> Callable[[], Any]:
        path = Path(self._folder.name, secrets.token_hex(8))
        append_whole(path, cloudpickle.dumps(value))
        return functools.partial(shared, Path.read_bytes, path)

    def close(self) -> None:
        self._stop(list(self._processes))
        self._folder.cleanup()

    def _assign(self, job: _Job) -> None:
        pipe = next((each for each in self._processes if each not in self._busy), None)
        pipe = pipe or self._start()
        self._busy[pipe] = job
        with contextlib.suppress(OSError):  # it has died, which `_collect` will find
            pipe.send_bytes(job.request)

    def _collect(self) -> Iterator[tuple[int, Any]]:
        """Wait for a worker to finish or to die."""
        ready: list[Any] = wait(list(self._busy))
        for pipe in ready:
            job = self._busy[pipe]
            try:
                reply = pipe.recv_bytes()
            except (EOFError, OSError):
                self._stop([pipe])
                if job.attempts == ATTEMPTS:
                    raise AzulError(KEPT_DYING) from None
                self._assign(job._replace(attempts=job.attempts + 1))
            else:
                del self._busy[pipe]
                yield job.number, result_of(reply)

    def _watch(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._busy:
            ready: list[Any] = wait(list(self._busy), deadline - time.monotonic())
            if not ready:
                return
            del self._busy[ready[0]]
            try:
                reply = ready[0].recv_bytes()
            except (EOFError, OSError):
                raise WorkerDiedError(DIED) from None
            result_of(reply)

    def _start(self) -> Connection:
        context = multiprocessing.get_context("spawn")  # a fork is unsafe beside torch's threads
        ours, theirs = context.Pipe()
        stop_request, stopper = context.Pipe(duplex=False)
        process = context.Process(target=_serve, args=(theirs, stop_request))
        with theirs, stop_request, _inherited_by_workers():
            process.start()
            self._processes[ours] = _Worker(process, stopper)
        return ours

    def _stop(self, pipes: list[Connection]) -> None:
        """What a worker has started goes with it, such as an engine's own children."""
        processes, descendants = [], []
        for pipe in pipes:
            self._busy.pop(pipe, None)
            process, stopper = self._processes.pop(pipe)
            processes.append(process)
            descendants += family_of(process.pid)[1:] if process.is_alive() else []
            with pipe, stopper, contextlib.suppress(OSError):  # it may have died
                stopper.send_bytes(b"stop")
        deadline = time.monotonic() + _SECONDS_TO_STOP
        try:
            for process in processes:
                process.join(max(0, deadline - time.monotonic()))
        finally:
            for process in processes:
                process.kill()
                process.join()
            kill_all(descendants)


@contextlib.contextmanager
def _inherited_by_workers() -> Iterator[None]:
    """Ignore Ctrl-C and, unless the user has chosen, give numerical libraries one thread."""
    unset = [name for name in _THREAD_LIMITS if name not in os.environ]
    os.environ.update(dict.fromkeys(unset, "1"))
    try:
        with handling(signal.SIGINT, signal.SIG_IGN):
            yield
    finally:
        for name in unset:
            del os.environ[name]


def _serve(pipe: Connection, stop_request: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Windows, that is not inherited
    threading.Thread(target=_await_stop, args=(stop_request,), daemon=True).start()
    with contextlib.suppress(EOFError, OSError, KeyboardInterrupt):
        while True:
            pipe.send_bytes(attempt(pipe.recv_bytes()))


def _await_stop(stop_request: Connection) -> None:
    """Raise SIGTERM when the parent asks, or dies. On Windows, one from outside kills at once."""
    with contextlib.suppress(EOFError, OSError):
        stop_request.recv_bytes()
    signal.raise_signal(signal.SIGTERM)
