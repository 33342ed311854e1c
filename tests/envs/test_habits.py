"""What users of PettingZoo and Gymnasium expect of every form of the env."""

import pickle
import random
import subprocess
import sys
import warnings

import numpy as np
import pettingzoo
import pytest

from azul_env import Game, IllegalMoveError, Move, RecordReplays, observe, read_replays
from tests.envs.driving import LAST_MOVE, aec, assert_same, single, vector
from tests.pickled import play_on

in_every_form = pytest.mark.parametrize("make", [aec, single, vector])
DEALS = [["BBBB", "YYYY", "RRRR", "KKKK", "WWWW"], ["BBYY", "RRKK", "WWBB", "YYRR", "KKWW"]]
MINE = """
import random

class Object:
    def act(self, game):
        return random.choice(game.legal_moves())

function = lambda game: Object().act(game)
"""
PLAY_ON = """
import pickle, sys
from tests.pickled import play_on
print(*(play_on(pickle.loads(each), 10) for each in pickle.load(sys.stdin.buffer)))
"""


def every_seat(make, **options):
    return make(**options) if make is aec else make(opponent=None, **options)


def step(env, action):
    """Play in every game, and return the mover's reward in the first."""
    if hasattr(env, "num_envs"):
        return env.step([action] * env.num_envs)[1][0]
    mover, result = getattr(env, "agent_selection", None), env.step(action)
    return env.rewards[mover] if mover else result[1]


def test_truncated_agents_retire_as_in_connect_four():
    pytest.importorskip("pygame")
    seen = []
    for env in (aec(), pettingzoo.make("aec", "classic/connect_four-v3")):
        env.reset(seed=0)
        env.step(env.last()[0]["action_mask"].argmax())
        env.unwrapped.truncations = dict.fromkeys(env.agents, True)
        seen.append([(each, env.last()[1:4], env.step(None)) for each in env.agent_iter()])
        assert not env.agents
    assert seen[0] == seen[1]


def test_a_truncated_agent_that_moves_is_warned():
    env = aec()
    env.reset(options={"position": LAST_MOVE})
    env.truncations["player_0"] = True
    with pytest.warns(UserWarning, match=r"step\(None\)"):
        env.step("CW1")
    assert env.game.is_over


@in_every_form
def test_np_random_seed_replays_unseeded_play(make):
    env, again = make(), make()
    env.reset()
    again.reset(seed=env.np_random_seed)
    assert play_on(env) == play_on(again)


@pytest.mark.parametrize("make", [single, vector])
def test_a_generator_that_is_set_decides_the_games(make):
    envs = make(), make()
    for env in envs:
        env.reset()
        env.np_random = np.random.default_rng(0)
    assert_same(envs[0].reset(), envs[1].reset())


@in_every_form
@pytest.mark.parametrize(
    "action", [Move.parse("CW1"), "cw1", np.uint8(24), np.array(24), np.array([24]), [24]], ids=repr
)
def test_an_action_may_be_held_in_any_ordinary_way(make, action):
    env = every_seat(make)
    env.reset(options={"position": LAST_MOVE})
    with pytest.raises(IllegalMoveError, match="a move that this game has, not @1"):
        step(env, Move.parse("@1"))
    assert step(env, action) == 1


@in_every_form
@pytest.mark.parametrize("position", [None, {"centre": "BY", "players": [{}, {}]}])
def test_deals_are_scripted_as_in_a_game(make, position):
    env, script = every_seat(make), {"seed": 3, "deals": DEALS}
    game = Game.from_dict(position, **script) if position else Game(**script)
    env.reset(seed=3, options={"deals": DEALS, "position": position})
    while game.round < 4:
        step(env, move := game.legal_moves()[-1])
        game.play(move)
        assert_same(np.atleast_2d(env.state())[0], observe(game, 0))


def test_an_opponents_move_gets_a_scripted_deal_too_and_it_is_recorded(tmp_path):
    env = RecordReplays(single(seat=0), tmp_path / "games.jsonl")
    env.reset(seed=0, options={"deals": DEALS, "position": {"centre": "BY", "players": [{}, {}]}})
    env.step("CB1")
    assert env.unwrapped.game.to_dict()["factories"] == DEALS[0]
    env.close()
    (replay,) = read_replays(tmp_path / "games.jsonl")
    assert list(replay.positions())[-1].key() == env.unwrapped.game.key()


def test_an_impossible_deal_is_refused_and_changes_nothing():
    env, position = aec(), {"centre": "B", "lid": "B" * 19, "players": [{}, {}]}
    env.reset(options={"position": position, "deals": DEALS})
    before = env.game.key()
    with pytest.raises(ValueError, match="deal for round 2 is impossible"):
        env.step("CB1")
    assert env.game.key() == before


@in_every_form
def test_an_unknown_option_gets_a_warning(make):
    with pytest.warns(UserWarning, match="ignores the option 'deal'. Did you mean 'deals'"):
        make().reset(options={"deal": DEALS})
    with warnings.catch_warnings(action="error"):
        make().reset(options={"position": None})


@in_every_form
def test_a_mix_of_rewards_pays_their_weighted_sum(make):
    env = every_seat(make, reward={"margin": 0.1, "win": 0.5})
    for action, paid in [("CW1", 0.1 * 7 + 0.5), ("CB1", 0.1 * -250 - 0.5)]:
        env.reset(options={"position": LAST_MOVE})
        assert step(env, action) == pytest.approx(paid)


@pytest.mark.parametrize(
    ("reward", "message"),
    [
        ({"margins": 1}, "Did you mean 'margin'"),
        ({"win": "1"}, "weight of win must be"),
        ({"win": np.nan}, "weight of win must be"),
        ({"win": 0}, "pays nothing"),
    ],
)
def test_a_bad_mix_is_refused(reward, message):
    with pytest.raises(ValueError, match=message):
        aec(reward=reward)


@pytest.mark.parametrize("make", [single, vector])
def test_a_seed_repeats_a_users_opponent_and_leaves_the_global_generators_alone(make):
    def opponent(game):
        moves = game.legal_moves()
        return moves[(random.randrange(99) + np.random.randint(99)) % len(moves)]

    env, results = make(opponent=opponent), set()
    for seed in range(2):
        random.seed(seed), np.random.seed(seed)
        env.reset(seed=0)
        results.add(play_on(env, 10))
        assert random.random() == random.Random(seed).random()
        assert np.random.rand() == np.random.RandomState(seed).rand()
    assert len(results) == 1


def test_an_env_with_a_users_opponent_goes_on_in_another_process(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (file := tmp_path / "habits_mine.py").write_text(MINE)
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir(tmp_path)
        specs = ["habits_mine:Object", f"{file}:Object", f"{file}:function"]
        envs = [single(opponent=spec) for spec in specs]
    for env in envs:
        env.reset(seed=0)
    sent = pickle.dumps(list(map(pickle.dumps, envs)))
    there = subprocess.check_output([sys.executable, "-c", PLAY_ON], input=sent)
    assert there.decode().split() == [play_on(env, 10) for env in envs]
