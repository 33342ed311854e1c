"""Guards the rates of the last release, in processor time. It needs Linux."""

import contextlib
import statistics
from collections.abc import Iterator
from typing import Any

from azul_env.rules.setting import SETTINGS, Setting
from benchmarks import installs
from benchmarks.check import Check
from benchmarks.turns import compared, start_worker

FLOOR, THREADED_FLOOR = 0.97, 0.95  # of the last release's rate
MANY_GAMES = 16_384
# Two processes of the same code can differ by 2% for as long as they live, so one pair is too few.
PAIRS, TURNS = 5, 9


def release() -> Iterator[Check]:
    with contextlib.ExitStack() as stack:
        sides = installs.TODAY, installs.last_release()
        pairs = [[stack.enter_context(start_worker(each)) for each in sides] for _ in range(PAIRS)]

        def check(name: str, *work: Any, floor: float = FLOOR) -> Check:
            ratio = statistics.median(
                compared((ours, *work), (theirs, *work), TURNS)[1] for ours, theirs in pairs
            )
            return Check(f"{name}: speed", ratio, "x the last release", at_least=floor)

        for opponent in (None, "greedy"):
            options = {"opponent": opponent}
            for setting in SETTINGS:
                yield check(f"vector env, {setting}, {opponent=}", "vector", *setting, options)
            threaded = "vector", *SETTINGS[0], options | {"threads": 2}, MANY_GAMES
            name = f"vector env, {MANY_GAMES:,} games, 2 threads, {opponent=}"
            yield check(name, *threaded, floor=THREADED_FLOOR)
            yield check(f"Gymnasium env, {opponent=}", "single", options)
        yield check("AEC env", "aec")
        yield check("playouts", "playouts")
        yield check("copy, legal_moves and play on Game", "game")
        yield check("copy, play, observe and mask on Games", "search", *SETTINGS[0])
        for players in (2, 4):
            for spec in ("search:nodes=10000", "expert:nodes=2000"):
                yield check(f"{spec}, {players} players", "moves", spec, players)
            # The same network on both sides. `last_ppo` limits the time of a larger one.
            old_ppo = installs.last_weights("ppo", Setting(players))
            yield check(f"ppo's code, {players} players", "moves", old_ppo, players)
        yield check("training with quick", "training", "quick")
