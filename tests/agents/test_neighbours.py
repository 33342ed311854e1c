"""Each user's file gets the modules beside it."""

import pickle
import subprocess
import sys
from pathlib import Path

import pytest

from azul_env import Game, load_agent, read_replays
from azul_env.agents.user import import_object

BOT = """
import random
import helper
from parts import choice

class Bot:
    def __init__(self):
        self.picker = helper.Picker()

    def act(self, game):
        import late

        assert late.PLACE == choice.PLACE == helper.PLACE and random.random
        return self.picker.pick(game.legal_moves())
"""
HELPER = "PLACE = {0}\nclass Picker:\n    def pick(self, moves): return moves[{0}]\n"
PLACES = {"ann/bot.py:Bot": 0, "bo/bot.py:Bot": -1}


@pytest.fixture(autouse=True)
def _two_authors(azul):
    for spec, place in PLACES.items():
        folder = Path(spec).parent
        (folder / "parts").mkdir(parents=True)
        (folder / "bot.py").write_text(BOT)
        (folder / "random.py").write_text("raise SystemExit")
        for module in ("helper.py", "late.py", "parts/choice.py"):
            (folder / module).write_text(HELPER.format(place))


@pytest.mark.parametrize("jobs", [1, 2])
def test_each_agent_plays_with_its_own_modules(azul, jobs):
    assert azul("eval {} --vs {} --games 2 --save g --jobs {}".format(*PLACES, jobs)).status == 0
    for replay in read_replays("g"):
        for step in replay.steps():
            place = PLACES[replay.players[step.game.current_player]]
            assert step.move == step.game.legal_moves()[place]


def test_and_after_pickling_in_another_process():
    agents = pickle.dumps([load_agent(spec) for spec in PLACES])
    code = "import pickle, sys, azul_env\nfor each in pickle.load(sys.stdin.buffer):"
    code += " print(each.act(azul_env.Game(seed=0)))"
    done = subprocess.run([sys.executable, "-c", code], input=agents, capture_output=True)
    moves = Game(seed=0).legal_moves()
    assert done.stdout.decode().split() == [str(moves[0]), str(moves[-1])], done.stderr


def test_the_callers_own_module_is_neither_used_nor_replaced():
    mine = import_object("ann/bot.py:helper")
    before = sys.modules["helper"]
    assert (mine.PLACE, import_object("bo/bot.py:helper").PLACE) == (0, -1)
    assert sys.modules["helper"] is before
