"""Measuring several rates side by side, so that a busy moment slows them all alike."""

import statistics
import time
from collections.abc import Iterator, Mapping
from typing import TypeVar

Key = TypeVar("Key")
Workload = Iterator[tuple[int, float]]  # endless; each item is some work done, and its seconds

ROUNDS = 7
SECONDS = 0.15  # for each workload in each round


def median_rates(workloads: Mapping[Key, Workload]) -> dict[Key, float]:
    """Work a second. The workloads take turns, after a first turn that compiles and warms them."""
    for workload in workloads.values():
        next(workload)
        _rate(workload)
    rounds = [{key: _rate(workload) for key, workload in workloads.items()} for _ in range(ROUNDS)]
    return {key: statistics.median(rates[key] for rates in rounds) for key in workloads}


def _rate(workload: Workload) -> float:
    deadline = time.perf_counter() + SECONDS
    work, seconds = next(workload)
    while time.perf_counter() < deadline:
        more_work, more_seconds = next(workload)
        work, seconds = work + more_work, seconds + more_seconds
    return work / seconds
