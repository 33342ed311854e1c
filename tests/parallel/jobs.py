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
    os._exit(1)


def nap(seconds):
    time.sleep(seconds)
    return os.getpid()


def get_stuck(note):
    note.touch()
    nap(3600)


def save_when_stopped(folder):
    stops = []
    signal.signal(signal.SIGTERM, lambda *_: stops.append(True))
    (folder / "begun").touch()
    while not stops:
        time.sleep(0.01)
    (folder / "saved").touch()


def wait_until_begun(folder):
    while not (folder / "begun").exists():
        time.sleep(0.01)
    return os.environ["VECLIB_MAXIMUM_THREADS"]


class AwkwardError(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


def fail_awkwardly(_):
    raise AwkwardError("this", "that")


def ray_node_after(seconds):
    import ray

    time.sleep(seconds)
    return ray.get_runtime_context().get_node_id()
