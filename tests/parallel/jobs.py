"""Tasks for the tests of workers. A worker must be able to import them."""

import os
import signal
import time
from pathlib import Path


def square(number):
    return number**2


def pick(task):
    shared, key = task
    return shared()[key]


def die_once(task):
    """Every third task kills the first worker that runs it."""
    folder, number = task
    grave = Path(folder, str(number))
    if number % 3 == 0 and not grave.exists():
        grave.touch()
        die(None)
    return number**2


def die(_):
    os.kill(os.getpid(), signal.SIGKILL)


def nap(seconds):
    time.sleep(seconds)
    return os.getpid()


def get_stuck(note):
    note.touch()
    nap(3600)


class AwkwardError(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


def fail_awkwardly(_):
    raise AwkwardError("this", "that")


def ray_node_after(seconds):
    import ray

    time.sleep(seconds)
    return ray.get_runtime_context().get_node_id()
