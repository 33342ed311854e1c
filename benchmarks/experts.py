"""`expert` against itself, for its forecasts and the first seat."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from azul_env import Game, load_agent
from azul_env.rules.rng import derive_seed
from azul_env.rules.setting import SETTINGS, Setting
from benchmarks.check import Check

SPEC, GAMES, POSITIONS, BINS = "expert:nodes=4000", 500, 10, 10  # positions of each game
Z = 1.96


def experts() -> Iterator[Check]:
    expert = load_agent(SPEC)
    for setting in SETTINGS:
        played = [_play(expert, setting, number) for number in range(GAMES)]
        forecasts, shares = (np.array(each) for each in zip(*played, strict=True))
        bins, misses = np.minimum(forecasts * BINS, BINS - 1) // 1, forecasts - shares[:, None]
        excess = 0.0
        for members in (bins == each for each in np.unique(bins)):
            # A game is one sample, since its positions share their result.
            sums, counts = (misses * members).sum((1, 2)), members.sum((1, 2))
            miss = sums.sum() / counts.sum()
            error = Z * np.linalg.norm(sums - miss * counts) / counts.sum()
            excess = max(excess, abs(miss) - error)
        yield Check(f"{setting}: the worst bin, beyond its error", excess, "", at_most=0.05)
        error = Z * shares[:, 0].std() / GAMES**0.5
        yield Check(f"{setting}: the first seat's share", shares[:, 0].mean(), f"± {error:.3f}")


def _play(expert: Any, setting: Setting, number: int) -> tuple[list[list[float]], list[float]]:
    """Each seat's chance in some positions of a game, and its share of the win."""
    seed = derive_seed(2026, "forecasts", number)
    game, positions = Game(*setting, seed=seed), []
    while not game.is_over:
        positions.append(game.copy())
        game.play(expert.act(game))
    drawn = np.random.default_rng(seed).choice(len(positions), POSITIONS, replace=False)
    return [expert.win_chances(positions[each]) for each in drawn], expert.win_chances(game)
