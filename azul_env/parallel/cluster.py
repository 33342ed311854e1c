"""Workers on a Ray cluster, one task to a CPU. Ray runs a task again if its worker or node dies."""

import contextlib
import functools
import logging
import pickle
import socket
import threading
import time
import urllib.parse
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any

import cloudpickle
import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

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
from azul_env.support.errors import AzulError, quote
from azul_env.support.printing import printable

_TASKS_PER_CPU = 4  # submitted ahead, so that no CPU waits and an autoscaler sees the demand
_SECONDS_TO_STOP = 10

_in_this_task: dict[str, Any] = {}  # in a worker, Ray's references to the shared values


class Cluster(Workers):
    """Joins the cluster at `address`, unless this process has joined one already."""

    in_process = shares_disk = False

    def __init__(self, address: str) -> None:
        self._joined_here = not ray.is_initialized()
        if self._joined_here:
            _join(address)
        self.address = ray.util.get_node_ip_address()
        self._attempt = ray.remote(num_cpus=1, max_retries=ATTEMPTS - 1)(_attempt)
        # These travel beside a task's pickle, where Ray counts them. It would keep the value
        # of a reference that is pickled until the program ends.
        self._references: dict[str, Any] = {}

    def map(self, function: Callable[..., Any], tasks: Iterable[Any]) -> Generator[Any, None, None]:
        running: dict[Any, int] = {}
        room = _room()
        try:
            for number, task in enumerate(tasks):
                request = pickle.dumps((function, task))
                running[self._attempt.remote(request, self._references.copy())] = number
                while len(running) >= room:
                    yield _collect(running)
                if number % room == 0:
                    room = _room()
            while running:
                yield _collect(running)
        finally:
            _cancel(list(running))

    @contextlib.contextmanager
    def running(
        self, function: Callable[..., None], tasks: Sequence[Any], needs: Needs
    ) -> Iterator[Watch]:
        remote = ray.remote(num_cpus=needs.cpus, num_gpus=needs.gpus, max_retries=0)
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
        references = [remote(_stand_in).options(scheduling_strategy=here).remote()]
        try:
            for task in tasks:
                request = pickle.dumps((function, task))
                references.append(remote(_attempt).remote(request, self._references.copy()))
            yield functools.partial(_watch, dict.fromkeys(references[1:], 0))
        finally:
            _cancel(references)

    def room_for(self, needs: Needs) -> int:
        wanted = {"CPU": needs.cpus} | ({"GPU": needs.gpus} if needs.gpus else {})
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        return int(sum(min(node.get(key, 0) // n for key, n in wanted.items()) for node in nodes))

    def share(self, value: Any) -> Callable[[], Any]:
        # As bytes: Ray's own arrays are read-only, and numba would compile again for those.
        reference = ray.put(cloudpickle.dumps(value))
        self._references[key := reference.hex()] = reference
        handle = functools.partial(shared, _fetch, key)
        weakref.finalize(handle, self._references.pop, key, None)
        return handle

    def close(self) -> None:
        self._references.clear()
        if self._joined_here:
            ray.shutdown()


def _join(address: str) -> None:
    try:
        if address != "auto":
            _check_listening(address)
        ray.init(address, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        reason = _last_line(error)
        raise AzulError(f"Cannot join a Ray cluster at {quote(address)}: {reason}") from None


def _check_listening(address: str) -> None:
    """Fail at once if nothing listens there. Ray would go on trying for minutes."""
    parts = urllib.parse.urlsplit(f"//{address}")
    if not parts.hostname or not parts.port:
        raise ValueError("run this on one of its nodes, and give the head's HOST:PORT or auto.")
    socket.create_connection((parts.hostname, parts.port), timeout=10).close()


def _room() -> int:
    return _TASKS_PER_CPU * max(1, int(ray.cluster_resources().get("CPU", 0)))


def _watch(running: dict[Any, int], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while running and ray.wait(list(running), timeout=max(deadline - time.monotonic(), 0))[0]:
        _collect(running, if_dead=DIED)


def _collect(running: dict[Any, int], if_dead: str = KEPT_DYING) -> tuple[int, Any]:
    (reference,), _ = ray.wait(list(running))
    try:
        reply = ray.get(reference)
    except ray.exceptions.WorkerCrashedError:
        raise WorkerDiedError(if_dead) from None
    except ray.exceptions.RayError as error:
        raise AzulError(f"Ray could not run a task: {_last_line(error)}") from None
    return running.pop(reference), result_of(reply)


def _cancel(running: list[Any]) -> None:
    """By force, since a sleep or compiled code ignores an interrupt.

    Ray loses a cancellation that reaches a worker just before its task, so this asks again.
    """
    deadline = time.monotonic() + _SECONDS_TO_STOP
    while running and time.monotonic() < deadline:
        for reference in running:
            ray.cancel(reference, force=True)
        _, running = ray.wait(running, num_returns=len(running), timeout=0.5)


def _last_line(error: Exception) -> str:
    return printable(str(error).strip().rpartition("\n")[2])


def _stand_in() -> None:
    """Holds the CPUs that the calling process works on, so that Ray gives them to no other task."""
    threading.Event().wait()


def _attempt(request: bytes, references: dict[str, Any]) -> bytes:
    _in_this_task.update(references)
    try:
        return attempt(request)
    finally:
        _in_this_task.clear()


def _fetch(key: str) -> Any:
    return ray.get(_in_this_task[key])
