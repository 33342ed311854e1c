"""The vector env beside Pgx, the first release and the limit of memory. It needs Linux."""

import json
import statistics
from collections.abc import Iterator
from subprocess import Popen
from typing import Any

from azul_env.rules.setting import SETTINGS, Setting
from benchmarks import installs, worker
from benchmarks.check import Check

TURNS = 31
_ALONE = {"opponent": None}


def release() -> Iterator[Check]:
    with _worker(installs.TODAY) as today, _worker(installs.first_release()) as old:
        for opponent, target in [(None, 1.5), ("greedy", 1.3)]:
            for setting in SETTINGS:
                work = "vector", *setting, {"opponent": opponent}
                name = f"{setting}, opponent={opponent}"
                rate, ratio = _compared((today, *work), (old, *work))
                yield Check(name, rate, "moves/s")
                yield Check(f"{name}: speed", ratio, "x the first release", at_least=target)


def limits() -> Iterator[Check]:
    with _worker(installs.TODAY) as today:
        for setting in SETTINGS:
            step = today, "vector", *setting, _ALONE
            _, ratio = _compared((today, "limit", *setting), step)
            yield Check(f"{setting}: time of a step", ratio, "x filling its arrays")
            _, ratio = _compared((today, "vector", *setting, _ALONE | {"copy": False}), step)
            yield Check(f"{setting}: speed with copy=False", ratio, "x the default")
            _, ratio = _compared((today, "search", *setting), step)
            name = f"{setting}: copy, play, observe and mask on Games"
            yield Check(name, ratio, "x the vector env", at_least=0.5)


def pgx() -> Iterator[Check]:
    with _worker(installs.TODAY) as today, _worker(installs.pgx()) as rival:
        for game in ("connect_four", "backgammon"):
            rate, ratio = _compared((rival, "pgx", game), (today, "vector", *Setting(), _ALONE))
            yield Check(f"Pgx's {game}", rate, "moves/s")
            yield Check(f"the vector env, {Setting()}", 1 / ratio, f"x Pgx's {game}")


def _worker(install: installs.Install) -> Popen[str]:
    return install.start(worker.__file__)


def _compared(first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[float, float]:
    """The first's rate, and its ratio to the second's, as medians over pairs of short turns."""
    rates = [(_rate(*first), _rate(*second)) for _ in range(TURNS)]
    return statistics.median(a for a, _ in rates), statistics.median(a / b for a, b in rates)


def _rate(process: Popen[str], *work: Any) -> float:
    print(json.dumps(work), file=process.stdin, flush=True)
    moves, seconds = map(float, process.stdout.readline().split())
    return moves / seconds
