"""Compares two workloads of worker.py, which take short turns on one core. It needs Linux."""

import json
import statistics
from subprocess import Popen
from typing import Any

from benchmarks import worker
from benchmarks.installs import Install

TURNS = 31

Side = tuple[Any, ...]  # a worker process, the name of a workload, and its arguments


def start_worker(install: Install) -> Popen[str]:
    return install.start(worker.__file__)


def compared(first: Side, second: Side, turns: int = TURNS) -> tuple[float, float]:
    """The first's rate, and its ratio to the second's, as medians over pairs of turns."""
    rates = [(_rate(*first), _rate(*second)) for _ in range(turns)]
    return statistics.median(a for a, _ in rates), statistics.median(a / b for a, b in rates)


def _rate(process: Popen[str], *work: Any) -> float:
    print(json.dumps(work), file=process.stdin, flush=True)
    moves, seconds = map(float, process.stdout.readline().split())
    return moves / seconds
