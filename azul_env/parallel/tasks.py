"""What all kinds of worker have in common: their interface, and how tasks and results travel."""

import pickle
import traceback
from collections.abc import Callable, Generator, Iterable
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")
Value = TypeVar("Value")

ATTEMPTS = 4  # after this many deaths of its worker, a task is taken to be the cause
WORKERS_KEPT_DYING = (
    f"A task's worker died {ATTEMPTS} times. The task may crash Python, or need more memory."
)
SHARED_VALUES_KEPT = 32  # in each worker's memory


class Workers:
    """Runs tasks in this process. Its subclasses run them elsewhere."""

    in_process = True
    shares_disk = True

    def map(
        self, function: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Generator[tuple[int, Result], None, None]:
        """Yield each task's index and result exactly once, as soon as it is done.

        `function` is a module-level function; tasks and results must pickle. Tasks are drawn as
        they are needed. What one raises is raised here. Only one `map` may run at a time.
        """
        for index, task in enumerate(tasks):
            yield index, function(task)

    def share(self, value: Value) -> Callable[[], Value]:
        """A small handle to put in tasks, so that a large value is not sent with each of them."""
        return lambda: value

    def close(self) -> None:
        pass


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


def _picklable(error: Exception) -> Exception:
    """The error with its traceback as a note, or a stand-in if it does not survive pickling."""
    try:
        copy = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note("In a worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
    return copy
