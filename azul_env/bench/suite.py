"""`azul bench`: what is timed, and how. All play is uniformly random among the legal moves."""

import itertools
import platform
import random
import statistics
from collections.abc import Callable, Iterator, Mapping
from importlib import metadata
from time import perf_counter
from typing import Any, TypeVar

import gymnasium
import numpy as np
import pettingzoo
from pettingzoo.env_registry.exceptions import FailedToImport

from azul_env.rules.game import Game, states_of
from azul_env.rules.move import Move
from azul_env.rules.playout import play_out, playouts
from azul_env.rules.setting import Setting
from azul_env.support.versions import ENV_ID

Key = TypeVar("Key")
Workload = Iterator[tuple[int, float]]  # endless; each item is some work done, and its seconds

ROUNDS = 7
SECONDS = 0.15  # for each workload in each round
BASELINE = "classic/connect_four-v3"
_SETTLING_STEPS = 200  # after which a vector env's games are spread over all their stages

GAMES = 1024
_LIBRARIES = ("numba", "numpy", "gymnasium", "pettingzoo")
LABELS = {
    "baseline": "PettingZoo's Connect Four",
    "playouts": "random playouts",
    "vector": f"vector env, {GAMES:,} games, opponent=None",
    "vector_greedy": "the same against greedy (learner's moves)",
    "aec": "AEC env",
}


def median_rates(workloads: Mapping[Key, Workload]) -> dict[Key, float]:
    rounds = rates_in_turn(workloads, ROUNDS)
    return {key: statistics.median(rates[key] for rates in rounds) for key in workloads}


def rates_in_turn(workloads: Mapping[Key, Workload], rounds: int) -> list[dict[Key, float]]:
    """Work a second. The workloads take turns, so that a busy moment slows them all alike."""
    for workload in workloads.values():  # a first turn compiles and warms them
        next(workload)
        _rate(workload)
    return [{key: _rate(workload) for key, workload in workloads.items()} for _ in range(rounds)]


def _rate(workload: Workload) -> float:
    deadline = perf_counter() + SECONDS
    work, seconds = next(workload)
    while perf_counter() < deadline:
        more_work, more_seconds = next(workload)
        work, seconds = work + more_work, seconds + more_seconds
    return work / seconds


def baseline_moves() -> Workload | None:
    """None without pygame, which the baseline needs."""
    try:
        return _aec_loop(pettingzoo.make("aec", BASELINE))
    except (ImportError, FailedToImport):
        return None


def aec_moves(setting: Setting) -> Workload:
    return _aec_loop(pettingzoo.make("aec", ENV_ID, **setting._asdict()))


def _aec_loop(env: Any) -> Workload:
    """Whole games, with the resets and the choice of moves."""
    rng = random.Random(0)
    for seed in itertools.count():
        moves, start = 0, perf_counter()
        env.reset(seed=seed)
        for _ in env.agent_iter():
            seen, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                env.step(rng.choice(seen["action_mask"].nonzero()[0]))
                moves += 1
        yield moves, perf_counter() - start


def vector_steps(setting: Setting, num_envs: int, **options: Any) -> Workload:
    """Times `step` alone. A step that only restarts a game is not counted as work."""
    envs = gymnasium.make_vec(ENV_ID, num_envs, **setting._asdict(), **options)
    rng, masks = np.random.default_rng(0), envs.reset(seed=0)[1]["action_mask"]
    noise = rng.integers(1, 2**15, 2 * masks.size, np.int16)
    for step in itertools.count():
        priorities = noise[rng.integers(masks.size) :][: masks.size].reshape(masks.shape)
        actions = (masks * priorities).argmax(axis=1)
        moves = int(masks[np.arange(num_envs), actions].sum())
        start = perf_counter()
        _observations, *_, infos = envs.step(actions)  # held, as a learner would hold them
        seconds, masks = perf_counter() - start, infos["action_mask"]
        if step >= _SETTLING_STEPS:
            yield moves, seconds


def playout_moves(setting: Setting) -> Workload:
    """The kernel behind `playouts`, which also counts the moves."""
    scores = np.empty((1000, setting.num_players), np.int64)
    for seed in itertools.count():
        states, start = states_of(Game(*setting, seed=seed)), perf_counter()
        yield play_out(states, np.uint64(seed), scores), perf_counter() - start


CALLS: dict[str, Callable[[Game, Move], object]] = {
    "Game.copy()": lambda game, _: game.copy(),
    "Game.copy(seed=1)": lambda game, _: game.copy(seed=1),
    "Game.legal_moves()": lambda game, _: game.legal_moves(),
    "Game.play(move)": lambda game, move: game.play(move),
    "playouts(game, 1, seed=1)": lambda game, _: playouts(game, 1, seed=1),
    "playouts(game, 100, seed=1)": lambda game, _: playouts(game, 100, seed=1),
}


def _calls(setting: Setting, call: Callable[[Game, Move], object]) -> Workload:
    """One call at each position of a few games."""
    rng, turns = random.Random(0), []
    for seed in range(4):
        game = Game(*setting, seed=seed)
        while not game.is_over:
            turns.append((game.copy(), move := rng.choice(game.legal_moves())))
            game.play(move)
    while True:
        copies, start = [(game.copy(), move) for game, move in turns], perf_counter()
        for game, move in copies:
            call(game, move)
        yield len(copies), perf_counter() - start


def move_workloads(setting: Setting) -> dict[str, Workload]:
    return {
        "playouts": playout_moves(setting),
        "vector": vector_steps(setting, GAMES, opponent=None),
        "vector_greedy": vector_steps(setting, GAMES, opponent="greedy"),
        "aec": aec_moves(setting),
    }


def measure(setting: Setting) -> dict[str, Any]:
    """The results as JSON. Without the baseline, its rate and the ratios are None."""
    moves = move_workloads(setting)
    calls = {name: _calls(setting, call) for name, call in CALLS.items()}
    yardstick = baseline_moves()
    rates = median_rates(({"baseline": yardstick} if yardstick else {}) | moves | calls)
    baseline = rates.get("baseline")
    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    return {
        "players": setting.num_players,
        "wall": setting.wall,
        "baseline": {"env": BASELINE, "moves_per_second": baseline},
        "results": [
            {
                "name": name,
                "moves_per_second": rates[name],
                "ratio": baseline and rates[name] / baseline,
            }
            for name in moves
        ],
        "calls": [{"name": name, "microseconds": 1e6 / rates[name]} for name in calls],
        "versions": {"python": platform.python_version(), **libraries},
    }


def as_text(report: dict[str, Any]) -> str:
    baseline = report["baseline"]["moves_per_second"]
    rows = [{"name": "baseline", "moves_per_second": baseline, "ratio": 1}] if baseline else []
    title = f"{Setting(report['players'], report['wall'])}, one thread"
    lines = [f"{title:<46}{'moves/s':>12}{'x baseline' if baseline else '':>13}"]
    for row in rows + report["results"]:
        rate, ratio = rounded(row["moves_per_second"]), rounded(row["ratio"]) if baseline else ""
        lines.append(f"{LABELS[row['name']]:<46}{rate:>12}{ratio:>13}")
    lines += ["", f"{'one call from Python':<46}{'microseconds':>12}"]
    lines += [f"{call['name']:<46}{rounded(call['microseconds']):>12}" for call in report["calls"]]
    lines += ["", ", ".join(f"{name} {version}" for name, version in report["versions"].items())]
    return "\n".join(line.rstrip() for line in lines)


def rounded(number: float) -> str:
    """To three significant digits, with no exponent."""
    return f"{float(f'{number:.3g}'):,.12g}"
