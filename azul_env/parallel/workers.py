"""The one way to run tasks in parallel: here, in local processes, or on a Ray cluster.

    with open_workers(jobs=4) as workers:
        weights = workers.share(arrays)  # a task calls `weights()` to get them
        for index, result in workers.map(function, [(weights, seed) for seed in seeds]):
            ...

A task may be run again if its worker dies, so its result should follow from the task alone.
"""

import contextlib
import functools
import pickle
import traceback
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from azul_env.support.atomic import write_atomically
from azul_env.support.errors import AzulError, whole_number

Task = TypeVar("Task")
Result = TypeVar("Result")
Value = TypeVar("Value")
Results = Generator[tuple[int, Result], None, None]

ATTEMPTS = 4  # after this many deaths of its worker, a task is taken to be the cause
KEPT_DYING = f"A task's worker died {ATTEMPTS} times. The task may crash Python or lack memory."
DIED = "A worker died. It may have crashed Python, lacked memory, or been killed."
MOST_JOBS = 512
LOOPBACK = "127.0.0.1"

# Waits up to so many seconds for a task to fail. It raises what the task raised, or that it died.
Watch = Callable[[float], None]


class WorkerDiedError(AzulError):
    """Or it hangs."""


class Needs(NamedTuple):
    """What a cluster must reserve for a task."""

    cpus: int = 1
    gpus: int = 0


class Workers:
    """Runs tasks in this process. Its subclasses run them elsewhere."""

    in_process = True
    shares_disk = True
    address = LOOPBACK  # at which the workers can reach this process

    def map(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> Results[Result]:
        """Yield each task's index and result exactly once, as soon as it is done.

        `function` is a module-level function; tasks and results must pickle. Tasks are drawn as
        they are needed. What one raises is raised here. Only one `map` may run at a time.
        """
        for index, task in enumerate(tasks):
            yield index, function(task)

    def running(
        self, function: Callable[[Task], None], tasks: Sequence[Task], needs: Needs
    ) -> contextlib.AbstractContextManager[Watch]:
        """Run tasks all at once, beside this process, until the block ends. None is run again."""
        raise NotImplementedError

    def room_for(self, needs: Needs) -> int:
        """How many such tasks can run at once, if this process counts as one of them."""
        return 1

    def share(self, value: Value) -> Callable[[], Value]:
        """A small handle to put in tasks, so that a large value is not sent with each of them.

        The value may hold a lambda, or what a notebook defines.
        """
        return lambda: value

    def close(self) -> None:
        pass


def in_order(results: Iterable[tuple[int, Result]]) -> Iterator[tuple[int, Result]]:
    """What `Workers.map` yields, in the order of the tasks."""
    early, due = {}, 0
    for number, result in results:
        early[number] = result
        while due in early:
            yield due, early.pop(due)
            due += 1


def attempt(request: bytes) -> bytes:
    """In a worker: run a pickled function and task, and pickle what it returns or raises."""
    try:
        function, task = pickle.loads(request)
        return pickle.dumps((function(task), None))
    except Exception as error:
        return pickle.dumps((None, _picklable(error)))


def result_of(reply: bytes) -> Any:
    """Return or raise what `attempt` pickled."""
    result, error = pickle.loads(reply)
    if error is not None:
        raise error
    return result


@functools.lru_cache(32)
def shared(fetch: Callable[[Any], bytes], handle: Any) -> Any:
    """In a worker: a value that was shared, from its pickle. The latest stay in memory."""
    return pickle.loads(fetch(handle))


def _picklable(error: Exception) -> Exception:
    """The error with its traceback as a note, or a stand-in if it does not survive pickling."""
    try:
        copy = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note("In a worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
    return copy


@contextlib.contextmanager
def open_workers(*, jobs: int = 1, ray: str | None = None) -> Iterator[Workers]:
    """Workers for `--jobs` or `--ray`. When the block ends, tasks that still run are stopped."""
    from azul_env.parallel.processes import Processes

    jobs = checked_jobs(jobs)
    if ray is not None and jobs > 1:
        raise AzulError("Give --jobs or --ray, not both: Ray uses all of the cluster's CPUs.")
    workers = _join_cluster(ray) if ray is not None else Processes(jobs) if jobs > 1 else Workers()
    with contextlib.closing(workers):
        yield workers


def checked_jobs(jobs: object) -> int:
    return whole_number("The number of jobs", jobs, 1, MOST_JOBS)


def _join_cluster(address: str) -> Workers:
    try:
        from azul_env.parallel.cluster import Cluster
    except ModuleNotFoundError as error:
        if error.name != "ray":
            raise
        raise AzulError(
            '--ray needs Ray. In a clone of azul-env, install it with: pip install ".[ray]"'
        ) from None
    return Cluster(address)


class PackedFiles(NamedTuple):
    """Files and their contents. It can be part of a task or a result, or be shared."""

    files: tuple[tuple[str, bytes], ...]

    @classmethod
    def pack(cls, folder: Path, paths: Iterable[Path]) -> "PackedFiles":
        """Pack files that lie under a folder."""
        return cls(
            tuple((each.relative_to(folder).as_posix(), each.read_bytes()) for each in paths)
        )

    def unpack(self, folder: Path) -> None:
        for name, content in self.files:
            write_atomically(folder / name, content)
