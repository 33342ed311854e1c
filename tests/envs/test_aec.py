import copy
import pickle
import re
import zlib

import numpy as np
import pytest
from gymnasium.error import ResetNeeded

from azul_env import Game, IllegalMoveError, observe
from azul_env.rules.setting import SETTINGS
from tests.envs.driving import LAST_MOVE, aec, assert_same, pick
from tests.playing import in_every_setting


def finish(env, rng):
    """Play to the end, and return what `last` paid each agent in all."""
    returns = dict.fromkeys(env.possible_agents, 0.0)
    for agent in env.agent_iter():
        seen, reward, terminated, truncated, _ = env.last()
        returns[agent] += reward
        assert not truncated
        env.step(None if terminated else pick(seen["action_mask"], rng))
    return np.array(list(returns.values()))


@in_every_setting
def test_the_env_shows_the_game_of_its_seed(setting):
    env, game, rng = aec(setting), Game(*setting, seed=7), np.random.default_rng(0)
    env.reset(seed=7)
    while True:
        legal = [game.to_action(move) for move in game.legal_moves()]
        for seat, agent in enumerate(env.possible_agents):
            seen, mover = env.observe(agent), seat == game.current_player
            assert seen["action_mask"].nonzero()[0].tolist() == (legal if mover else [])
            assert_same(seen["observation"], observe(game, seat))
            assert env.infos[agent] == {"score": game.scores[seat], "forfeit": -1}
            assert env.terminations[agent] == game.is_over
        assert_same(env.state(), observe(game, 0))
        if game.is_over:
            break
        assert env.agent_selection == f"player_{game.current_player}"
        action = pick(env.last()[0]["action_mask"], rng)
        env.step(action)
        game.play(action)
    assert env.unwrapped.game.to_dict() == game.to_dict()


@in_every_setting
@pytest.mark.parametrize("reward", ["win", "margin"])
@pytest.mark.parametrize("max_rounds", [1, 50])
def test_returns_are_as_specified(setting, reward, max_rounds):
    env, n = aec(setting, reward=reward, max_rounds=max_rounds), setting.num_players
    for seed in range(5):
        env.reset(seed=seed)
        returns, scores = finish(env, np.random.default_rng(seed)), np.array(env.game.scores)
        shares = np.isin(range(n), env.game.winners) / len(env.game.winners)
        margins = scores - (scores.sum() - scores) / (n - 1)
        expected = (shares - 1 / n) * n / (n - 1) if reward == "win" else margins
        assert returns == pytest.approx(expected)


def test_azul_v0_stays_as_released():
    """A change in dynamics, observation or rewards needs a new id."""
    checksum = 0
    for setting in SETTINGS:
        env = aec(setting, reward="margin")
        env.reset(seed=0)
        for _ in env.agent_iter():
            seen, reward, terminated, *_ = env.last()
            numbers = np.hstack([seen["observation"] * 64, seen["action_mask"], reward * 6])
            checksum = zlib.crc32(numbers.round().astype("<i4").tobytes(), checksum)
            legal = seen["action_mask"].nonzero()[0]
            env.step(None if terminated else legal[checksum % len(legal)])
    assert checksum == 2050004860


def test_margin_pays_every_seat_at_every_move():
    env = aec((3, "coloured"), reward="margin")
    env.reset(options={"position": {"centre": "BYYY", "marker": 2, "players": [{}, {}, {}]}})
    env.step(env.game.to_action("CB1"))
    assert env.rewards == {"player_0": 1.0, "player_1": -0.5, "player_2": -0.5}


@pytest.mark.parametrize(
    ("scores", "returns"), [((9, 9), [0, 0]), ((9, 9, 1), [0.25, 0.25, -0.5]), ((9, 1), [1, -1])]
)
def test_winners_split_the_win(scores, returns):
    env = aec((len(scores), "coloured"), max_rounds=1)
    players = [
        {"score": score, "floor": "YYYYYYY" * (seat < 2)} for seat, score in enumerate(scores)
    ]
    players = [{**board, "score": board["score"] + 2 * len(board["floor"])} for board in players]
    env.reset(options={"position": {"centre": "B", "players": players}})
    env.step(env.game.to_action("CB5"))
    assert env.game.scores == scores
    assert list(env.rewards.values()) == pytest.approx(returns)


@in_every_setting
@pytest.mark.parametrize(("reward", "penalty"), [("win", 1), ("margin", 250)])
def test_an_illegal_move_forfeits(setting, reward, penalty, caplog):
    env, rng, n = aec(setting, reward=reward), np.random.default_rng(0), setting.num_players
    for _ in range(2):
        env.reset(seed=0)
        returns = np.zeros(n)
        for _ in range(7):
            env.step(pick(env.last()[0]["action_mask"], rng))
            returns += list(env.rewards.values())
        before, offender = env.game.to_dict(), env.game.current_player
        env.step(env.last()[0]["action_mask"].argmin())
        returns += list(env.rewards.values())

        assert returns == pytest.approx(
            np.where(np.arange(n) == offender, -1, 1 / (n - 1)) * penalty
        )
        assert env.game.to_dict() == before
        for agent in env.agent_iter():
            seen, _, terminated, truncated, info = env.last()
            assert (terminated, truncated, info["forfeit"]) == (True, False, offender)
            assert not seen["action_mask"].any(), agent
            env.step(None)
    assert len(caplog.messages) == 1
    assert re.match(r"Player \d played action \d+\. \w+ is not allowed: ", caplog.messages[0])


@pytest.mark.parametrize(
    ("illegal", "action"),
    [
        ("raise", 0),
        *[("forfeit", action) for action in (-1, 180, 2**70, 3.0, None, True, "W", [5, 6])],
    ],
)
def test_a_refused_action_changes_nothing(illegal, action):
    env = aec(illegal=illegal, reward="margin")
    env.reset(options={"position": LAST_MOVE})
    with pytest.raises(IllegalMoveError):
        env.step(action)
    env.step(env.game.to_action("CW1"))
    assert env.rewards == {"player_0": 7.0, "player_1": -7.0}
    assert env.game.scores == (17, 3)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_game_goes_on_as_the_original(duplicate):
    env = aec((3, "grey"), reward="margin")
    env.reset()
    for _ in range(20):
        env.step(env.last()[0]["action_mask"].argmax())
    twin = duplicate(env)
    returns = finish(env, np.random.default_rng(0))
    assert not twin.game.is_over
    assert_same(finish(twin, np.random.default_rng(0)), returns)
    assert twin.game.to_dict() == env.game.to_dict()


def test_a_finished_game_outlives_the_next_reset():
    env = aec()
    env.reset(seed=0)
    game = env.game
    finish(env, np.random.default_rng(0))
    env.reset()
    assert game.is_over
    assert env.game.to_dict() != Game(seed=0).to_dict()


def test_a_position_takes_its_deals_from_the_seed_and_its_wall_from_the_env():
    position = {"centre": "B", "to_move": 1, "round": 60, "players": [{}, {}]}
    env = aec((2, "grey"), max_rounds=70)
    game = Game.from_dict({**position, "wall": "grey"}, seed=4, max_rounds=70)
    env.reset(seed=4, options={"position": position})
    assert env.agent_selection == "player_1"
    env.step(game.to_action("CBF"))
    game.play("CBF")
    assert env.game.to_dict() == game.to_dict()


@pytest.mark.parametrize(
    ("position", "message"),
    [
        (
            {**LAST_MOVE, "wall": "grey"},
            "on the grey wall, but the env is for 2 players on the col",
        ),
        ({"centre": "B", "players": [{}] * 3}, "is for 3 players"),
        ({"end_reason": "blocked", "players": [{}, {}]}, "finished game"),
        ("start", "must be an object"),
    ],
)
def test_a_position_must_fit_the_env(position, message):
    with pytest.raises(ValueError, match=message):
        aec().reset(options={"position": position})


def test_calls_out_of_order_are_refused():
    env = aec()
    calls = [env.last, env.state, env.agent_iter]
    for call in (*calls, lambda: env.step(0), lambda: env.observe("player_0")):
        with pytest.raises(ResetNeeded):
            call()
    env.reset(seed=0)
    with pytest.raises(ValueError, match="Unknown agent 'player_2'"):
        env.observe("player_2")
    finish(env, np.random.default_rng(0))
    with pytest.raises(ResetNeeded):
        env.step(None)
