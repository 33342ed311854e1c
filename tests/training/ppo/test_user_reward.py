"""A reward function that a config names."""

from pathlib import Path

import numpy as np
import pytest

from azul_env import Game, Games, load_agent
from azul_env.support.errors import AzulError
from azul_training import train
from azul_training.ppo.user_reward import UserReward
from tests.training.tiny_runs import STRIDE, TINY, latest, write_tiny

SOURCE = """
import numpy as np

calls = 0

def win(before, actions, after):
    assert before.action_masks()[np.arange(len(before)), actions].all()
    return after.winners / np.maximum(after.winners.sum(1, keepdims=True), 1)

def floor(before, actions, after):
    return np.eye(before.num_players)[before.current_player] * (actions % 6 == 5)[:, None]

def late(before, actions, after):
    global calls
    calls += 1
    return after.scores * (1 / (calls <= 16))

def quits(before, actions, after):
    raise SystemExit(0)

def tuned(before, actions, after):
    import tuning

    return after.scores * tuning.WEIGHT

def flat(before, actions, after):
    return after.scores[:, 0]

def nan(before, actions, after):
    return after.scores * np.nan
"""


@pytest.fixture(autouse=True)
def rewards(in_an_empty_folder):
    Path("mine.py").write_text(SOURCE)


def train_for(reward, out="run", policy="mlp", **changes):
    config = TINY | {"policy": {"name": policy}, "reward": reward} | changes
    return train(config, out, progress=False)


def test_a_function_that_pays_the_win_trains_as_the_built_in_reward_does():
    mix = {"opponents": {"self": 1, "random": 1}, "steps": 6 * STRIDE}
    train_for({"margin": 0.1, "win": 0, "function": "mine.py:win"}, "own", **mix)
    train_for({"margin": 0.1, "win": 1}, "built-in", **mix)
    train_for({"margin": 0.1, "win": 0}, "without", **mix)
    assert latest("own").weights_hash == latest("built-in").weights_hash
    assert latest("own").weights_hash != latest("without").weights_hash


def test_the_afterstate_policy_learns_what_it_is_paid_for():
    reward = {"margin": 0, "win": 0, "function": "mine.py:floor"}
    ppo = TINY["ppo"] | {"envs": 32, "learning_rate": 0.01}
    run = train_for(reward, policy="afterstate", ppo=ppo, steps=4096, checkpoints={"games": 2})
    assert (load_agent(run).act(Games(50, seed=0)) % 6 == 5).mean() > 0.9


def test_each_seat_is_paid_its_lead_over_the_others():
    games = Games(1, 3, seed=0)
    assert UserReward("mine.py:floor")(games, np.array([5]), games).tolist() == [[1, -0.5, -0.5]]


def test_a_reward_imports_its_own_module_and_not_an_opponents():
    Path("rival").mkdir()
    Path("rival/bot.py").write_text("import tuning\nact = lambda game: game.legal_moves()[0]")
    Path("rival/tuning.py").write_text("WEIGHT = 0")
    Path("tuning.py").write_text("WEIGHT = 2")
    load_agent("rival/bot.py:act")
    games = Games.of([Game.from_text("BBYR | 3 | 0")])
    assert UserReward("mine.py:tuned")(games, np.array([5]), games).tolist() == [[6, -6]]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("mine.py", "Name one as in file.py:name"),
        ("yours.py:win", "no file 'yours.py'"),
        ("mine.py:wins", "Did you mean"),
        ("mine.py:calls", "not a function"),
        ("mine.py:flat", r"shape \(8,\).*\(8, 2\)"),
        ("mine.py:nan", "not finite"),
        ("mine.py:quits", "raised SystemExit: 0"),
    ],
)
def test_a_faulty_reward_is_named(spec, message):
    with pytest.raises(AzulError, match=message):
        train_for({"function": spec})


def test_a_reward_that_raises_loses_nothing_and_resuming_it_needs_trust(azul):
    config = write_tiny(policy={"name": "mlp"}, reward={"function": "mine.py:late"})
    assert "'mine.py:late' raised ZeroDivisionError" in azul(f"train {config} --out run").err
    assert latest().notes["steps"] == STRIDE
    assert "--allow-code" in azul("train run --resume").err
    Path("mine.py").write_text(SOURCE.replace("<= 16", "> 0"))
    assert azul("train run --resume --allow-code").status == 0
    assert latest().notes["steps"] == 4 * STRIDE
