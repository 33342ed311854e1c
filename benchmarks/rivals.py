"""The vector env beside Pgx and the limit of memory. It needs Linux."""

from collections.abc import Iterator

from azul_env.rules.setting import SETTINGS, Setting
from benchmarks import installs
from benchmarks.check import Check
from benchmarks.turns import compared, start_worker

_ALONE = {"opponent": None}


def limits() -> Iterator[Check]:
    with start_worker(installs.TODAY) as today:
        for setting in SETTINGS:
            step = today, "vector", *setting, _ALONE
            _, ratio = compared((today, "limit", *setting), step)
            yield Check(f"{setting}: time of a step", ratio, "x filling its arrays")
            _, ratio = compared((today, "vector", *setting, _ALONE | {"copy": False}), step)
            yield Check(f"{setting}: speed with copy=False", ratio, "x the default")
            _, ratio = compared((today, "search", *setting), step)
            name = f"{setting}: copy, play, observe and mask on Games"
            yield Check(name, ratio, "x the vector env", at_least=0.5)


def pgx() -> Iterator[Check]:
    with start_worker(installs.TODAY) as today, start_worker(installs.pgx()) as rival:
        for game in ("connect_four", "backgammon"):
            rate, ratio = compared((rival, "pgx", game), (today, "vector", *Setting(), _ALONE))
            yield Check(f"Pgx's {game}", rate, "moves/s")
            yield Check(f"the vector env, {Setting()}", 1 / ratio, f"x Pgx's {game}")
