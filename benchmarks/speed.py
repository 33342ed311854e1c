"""Speed in every setting, and how it scales with games and threads."""

import sys
from collections.abc import Iterator
from time import perf_counter

from azul_env import Game, playouts
from azul_env.bench.suite import (
    GAMES,
    LABELS,
    Workload,
    baseline_moves,
    median_rates,
    move_workloads,
    vector_steps,
)
from azul_env.envs.threads import Threads
from azul_env.rules.setting import SETTINGS, Setting
from benchmarks.check import Check

TARGETS = {"playouts": 600, "vector": 200, "vector_greedy": 50, "aec": 10}  # elsewhere, half
MANY_GAMES = 16_384


def settings() -> Iterator[Check]:
    baseline = baseline_moves() or sys.exit("The baseline needs pygame.")
    for setting in SETTINGS:
        rates = median_rates({"baseline": baseline, **move_workloads(setting)})
        for name, target in TARGETS.items():
            ratio, share = rates[name] / rates["baseline"], 1 if setting == Setting() else 0.5
            yield Check(f"{setting}: {LABELS[name]}", ratio, "x baseline", at_least=target * share)


def scaling() -> Iterator[Check]:
    for setting, opponent in [(SETTINGS[0], None), (SETTINGS[0], "greedy"), (SETTINGS[-1], None)]:
        steps = [
            vector_steps(setting, games, opponent=opponent, threads=threads)
            for games, threads in [(GAMES, 1), (MANY_GAMES, 1), (MANY_GAMES, 2)]
        ]
        rates = median_rates(dict(enumerate([*steps, _playouts_on(1), _playouts_on(2)])))
        few, many, threaded, alone, together = rates.values()
        name = f"{setting}, opponent={opponent}, {MANY_GAMES:,} games"
        yield Check(f"{name}: time a game, against {GAMES:,}", few / many, "x", at_most=1.5)
        gain, most = threaded / many, together / alone
        yield Check(f"{name}: speed on 2 threads", gain, "x")
        yield Check(f"{name}: that gain", gain / most, "x that of playouts", at_least=0.9)


def _playouts_on(threads: int) -> Workload:
    """Work that shares nothing and writes next to nothing: what the machine's second core gives."""
    pool, game = Threads(threads), Game(seed=0)
    while True:
        start = perf_counter()
        pool.map(lambda games: playouts(game, games, seed=0), [2000 // threads] * threads)
        yield 2000, perf_counter() - start
