"""Speed in every setting, and how it scales with games and threads."""

import itertools
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter

import numpy as np

from azul_env import Game, playouts
from azul_env.bench.suite import (
    GAMES,
    LABELS,
    Workload,
    baseline_moves,
    median_rates,
    move_workloads,
    rates_in_turn,
    vector_steps,
)
from azul_env.encoding.observation import observation_size
from azul_env.rules.setting import SETTINGS, Setting
from benchmarks.check import Check

TARGETS = {"playouts": 600, "vector": 200, "vector_greedy": 50, "aec": 10}  # elsewhere, half
MANY_GAMES, TURNS = 16_384, 21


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
        fills = [_filling_on(threads, setting) for threads in (1, 2)]
        workloads = dict(enumerate([*steps, _playouts_on(1), _playouts_on(2), *fills]))
        rates = np.array([list(each.values()) for each in rates_in_turn(workloads, TURNS)])
        few, many, threaded, alone, together, filled, filled_together = rates.T
        name = f"{setting}, opponent={opponent}, {MANY_GAMES:,} games"
        slower, gain, most = np.median(few / many), threaded / many, together / alone
        yield Check(f"{name}: time a game, against {GAMES:,}", slower, "x", at_most=1.5)
        yield Check(f"{name}: speed on 2 threads", np.median(gain), "x")
        yield Check(f"{name}: that gain", np.median(gain / most), "x playouts'", at_least=0.9)
        yield Check(f"{name}: only filling, on 2 threads", np.median(filled_together / filled), "x")


def _playouts_on(threads: int) -> Workload:
    """Work that shares nothing and writes next to nothing: what the machine's second core gives."""
    pool, game = ThreadPoolExecutor(threads), Game(seed=0)
    while True:
        start = perf_counter()
        list(pool.map(lambda games: playouts(game, games, seed=0), [2000 // threads] * threads))
        yield 2000, perf_counter() - start


def _filling_on(threads: int, setting: Setting) -> Workload:
    """Work that only writes the observations' memory: what its second core gives to that."""
    pool, pair = (
        ThreadPoolExecutor(threads),
        np.empty((2, MANY_GAMES, observation_size(setting)), np.float32),
    )
    for observations in itertools.cycle(pair.view(np.int8)):
        start = perf_counter()
        list(pool.map(lambda part: part.fill(1), np.split(observations, threads)))
        yield 1, perf_counter() - start
