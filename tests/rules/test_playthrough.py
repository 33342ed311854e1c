"""Stored play, which shows any change in the rules or in the deals that a seed gives."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from azul_env import Game
from tests.rules import playthrough

STORED = (Path(__file__).parents[1] / "data" / "playthrough.txt").read_text()


def test_seeded_games_go_as_stored():
    assert playthrough.playthrough() == STORED


def test_a_seed_gives_the_same_game_in_another_process():
    environment = {**os.environ, "PYTHONHASHSEED": "123"}
    output = subprocess.check_output([sys.executable, playthrough.__file__], env=environment)
    assert output.decode().splitlines() == STORED.splitlines()


def leaves(game, depth):
    if depth == 1:
        return len(game.legal_moves())
    total = 0
    for move in game.legal_moves():
        child = game.copy()
        child.play(move)
        total += leaves(child, depth - 1)
    return total


@pytest.mark.parametrize(
    ("deal", "counts"),
    [
        # Six places for each group. The third mover has lost one line, unless they used the floor.
        (["BBBB", "YYYY", "RRRR", "KKKK", "WWWW"], [30, 30 * 24, 24 * (5 * 18 + 25 * 15)]),
        # Twenty groups, then sixteen in the factories and three in the centre.
        (["BYRK", "YRKW", "BRKW", "BYKW", "BYRW"], [120, 120 * 19 * 6]),
    ],
)
def test_move_tree_counts(deal, counts):
    assert [leaves(Game(deals=[deal]), depth + 1) for depth in range(len(counts))] == counts
