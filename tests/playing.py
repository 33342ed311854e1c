"""Seeded play for the tests of the rules and of the environments."""

import random

import pytest

from azul_env import Game
from azul_env.rules.setting import FLOOR, SETTINGS

in_every_setting = pytest.mark.parametrize(
    "setting", SETTINGS, ids=lambda setting: f"{setting.num_players}-{setting.wall}"
)


def tidy_move(game, rng):
    """A random move that seldom goes to the floor, so that walls fill and scores rise."""
    moves = game.legal_moves()
    on_lines = [move for move in moves if move.line != FLOOR]
    return rng.choice(on_lines if on_lines and rng.random() < 0.95 else moves)


def positions(setting, seed, **options):
    """Every position of one game, the last included, each as a game of its own."""
    game, rng = Game(*setting, seed=seed, **options), random.Random(seed)
    yield game.copy()
    while not game.is_over:
        game.play(tidy_move(game, rng))
        yield game.copy()
