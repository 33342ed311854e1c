"""The size of a game, and memory over a long run. It reads /proc, so it needs Linux."""

import mmap
from collections.abc import Iterator
from pathlib import Path

from azul_env.bench.suite import GAMES, vector_steps
from azul_env.rules.setting import Setting
from azul_env.rules.state import STATE
from benchmarks.check import Check

MILLIONS_OF_STEPS = 100


def memory() -> Iterator[Check]:
    yield Check("a game's state", STATE.itemsize, "bytes", at_most=256)
    workload, sizes = vector_steps(Setting(), GAMES, opponent=None), []
    for _ in range(MILLIONS_OF_STEPS):
        steps = 0
        while steps < 1_000_000:
            steps += next(workload)[0]
        sizes.append(_resident_megabytes())
    name = f"growth in resident memory, from 1M to {MILLIONS_OF_STEPS}M steps"
    yield Check(name, max(sizes) - sizes[0], "MB", at_most=2)


def _resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 1e6
