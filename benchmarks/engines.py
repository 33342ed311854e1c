"""What a move costs through the engine protocol, beyond the same move in this process."""

import time
from collections.abc import Iterator

import numpy as np

from azul_env.arena.entrants import Entrant, enter
from azul_env.arena.matches import play_match
from azul_env.rules.setting import Setting
from benchmarks.check import Check

GAMES, REPEATS = 40, 5


def engines() -> Iterator[Check]:
    """Both ends count, and so do the start and the end of each game."""
    here, there = enter("greedy"), enter("cmd:azul engine greedy")
    for players in (2, 4):
        direct, by_protocol = (
            np.min([_ms_per_move(agent, players) for _ in range(REPEATS)], axis=0)
            for agent in (here, there)
        )
        for clock, extra in zip(("wall", "processor"), by_protocol - direct, strict=True):
            name = f"a move through the protocol, {players} players: extra {clock} time"
            yield Check(name, extra, "ms", at_most=0.3)


def _ms_per_move(agent: Entrant, players: int) -> tuple[float, float]:
    """A whole match's wall and processor time for each move, with the agent in every seat."""
    start, cpu_start = time.perf_counter(), time.process_time()
    tally, _ = play_match(agent, agent, Setting(players), games=GAMES, seed=0, domain="benchmark")
    wall, cpu = time.perf_counter() - start, time.process_time() - cpu_start
    cpu += tally.cpu_seconds.sum() if agent.is_users else 0
    return 1000 * wall / tally.moves.sum(), 1000 * cpu / tally.moves.sum()
