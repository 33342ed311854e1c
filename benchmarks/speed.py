"""Speed in every setting, and how it scales with games and threads."""

import sys
from collections.abc import Iterator

import numpy as np

from azul_env.bench.suite import (
    GAMES,
    LABELS,
    baseline_moves,
    median_rates,
    move_workloads,
    rates_in_turn,
    vector_steps,
)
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
        turns = rates_in_turn(dict(enumerate(steps)), TURNS)
        few, many, threaded = np.array([list(rates.values()) for rates in turns]).T
        name = f"{setting}, opponent={opponent}, {MANY_GAMES:,} games"
        slower = np.median(few / many)
        yield Check(f"{name}: time a game, against {GAMES:,}", slower, "x", at_most=1.5)
        yield Check(f"{name}: speed on 2 threads", np.median(threaded / many), "x")
