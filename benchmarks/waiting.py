"""What a user waits for, in processor time, beside the first release. It needs Linux."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from subprocess import CalledProcessError, Popen

from benchmarks.check import Check
from benchmarks.installs import TODAY, Install, first_release
from benchmarks.startup import FIRST_STEPS

RUNS = 3


def waiting() -> Iterator[Check]:
    yield from _compared("cold cache, to the AEC env's first step", _first_step, 0.6)
    yield from _compared("cold cache, to the first update of azul train quick", _first_update, 0.7)
    for install in (TODAY, first_release()):
        _evaluation(install, games=2)  # to compile
    yield from _compared("azul eval ppo --vs greedy --games 2000", _evaluation, 0.45)


def _compared(name: str, seconds: Callable[[Install], float], target: float) -> Iterator[Check]:
    pairs = [(seconds(TODAY), seconds(first_release())) for _ in range(RUNS)]
    yield Check(name, statistics.median(today for today, _ in pairs), "s")
    ratio = statistics.median(today / old for today, old in pairs)
    yield Check(f"{name}: time", ratio, "x the first release", at_most=target)


def _first_step(install: Install) -> float:
    with tempfile.TemporaryDirectory() as cache:
        return _seconds(install.start("-c", FIRST_STEPS["AEC env"], NUMBA_CACHE_DIR=cache))


def _first_update(install: Install) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = "-m", "azul_env", "train", "quick", "--out", Path(folder, "run")
        metrics = Path(folder, "run", "metrics.csv")
        with install.start(*command, NUMBA_CACHE_DIR=folder) as process:
            while not metrics.exists() or len(metrics.read_bytes().splitlines()) < 2:
                if process.poll() is not None:
                    raise CalledProcessError(process.returncode, process.args)
                time.sleep(0.05)
            process.kill()
            return _seconds(process, check=False)


def _evaluation(install: Install, games: int = 2000) -> float:
    command = "-m", "azul_env", "eval", "ppo", "--vs", "greedy", "--games", str(games)
    return _seconds(install.start(*command))


def _seconds(process: Popen[str], *, check: bool = True) -> float:
    before = os.times()
    process.communicate()
    after = os.times()
    if check and process.returncode:
        raise CalledProcessError(process.returncode, process.args)
    user = after.children_user - before.children_user
    return user + after.children_system - before.children_system
