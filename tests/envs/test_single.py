import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded

from azul_env import Game, IllegalMoveError, load_agent, observe
from tests.envs.driving import LAST_MOVE, aec, assert_same, pick, single, vector
from tests.playing import in_every_setting


def finish(env, seed=0):
    """Play to the end, and return every step's result."""
    steps, rng = [], np.random.default_rng(seed)
    while not steps or not steps[-1][2]:
        steps.append(env.step(pick(env.action_masks(), rng)))
    return steps


def first_move(game):
    return game.legal_moves()[0]


@in_every_setting
def test_the_caller_plays_one_seat_and_earns_its_margin(setting):
    for seat in range(setting.num_players):
        env = single(setting, seat=seat, reward="margin")
        assert env.reset(seed=seat)[1]["player"] == seat
        *earlier, (observation, _, _, truncated, info) = steps = finish(env)
        scores = np.array(env.game.scores)
        margins = scores - (scores.sum() - scores) / (len(scores) - 1)

        assert {step[4]["player"] for step in earlier} == {seat}
        assert sum(step[1] for step in steps) == pytest.approx(margins[seat])
        assert sum(step[4]["rewards"] for step in steps) == pytest.approx(margins)
        assert_same((observation, info["scores"]), (observe(env.game, seat), scores))
        assert_same(env.state(), observe(env.game, 0))
        assert (truncated, info["action_mask"].any(), info["forfeit"]) == (False, False, -1)


def test_the_seat_is_drawn_each_episode_and_does_not_change_the_deals():
    env, seats = single((3, "coloured"), opponent="random"), []
    for seed in range(150):
        seats.append(env.reset(seed=seed)[1]["player"])
        if seats[-1] == 0:
            assert env.game.to_dict() == Game(3, seed=seed).to_dict()
    assert np.bincount(seats) == pytest.approx([50] * 3, abs=15)
    assert {env.reset()[1]["player"] for _ in range(30)} == {0, 1, 2}


def test_opponents_sit_in_order_after_the_caller():
    seats = {"next": set(), "last": set()}

    def watcher(name):
        return lambda game: seats[name].add(game.current_player) or first_move(game)

    opponents = [watcher("next"), load_agent("greedy"), watcher("last")]
    env = single((4, "grey"), opponent=opponents, seat=2, max_rounds=2)
    env.reset(seed=0)
    finish(env)
    assert seats == {"next": {3}, "last": {1}}


def test_an_opponent_cannot_see_the_future_deals():
    seen = []
    env = single(opponent=lambda game: seen.append(game) or first_move(game), seat=1)
    env.reset(seed=0)
    real = Game(seed=0)
    assert seen[0].to_dict() == real.to_dict()
    for game in (seen[0], real):
        while game.round == 1:
            game.play(first_move(game))
    assert seen[0].to_dict()["factories"] != real.to_dict()["factories"]


def test_the_advice_for_an_opponent_that_runs_code_names_a_call_that_takes_it(tmp_path):
    (tmp_path / "model.zip").touch()
    with pytest.raises(ValueError, match=r"load_agent\(path, allow_code=True\)"):
        single(opponent=str(tmp_path / "model.zip"))


def test_after_an_opponent_fails_the_env_needs_a_reset():
    env = single(opponent=lambda game: 1 / 0, seat=0)
    env.reset(seed=0)
    with pytest.raises(ValueError, match="ZeroDivisionError"):
        env.step(env.action_masks().argmax())
    with pytest.raises(ResetNeeded):
        env.step(0)


def test_a_game_that_ends_before_the_callers_turn_is_paid_on_the_first_step():
    env = single(seat=1, illegal="raise")
    _, info = env.reset(options={"position": LAST_MOVE})
    assert not info["action_mask"].any()
    assert env.step(0)[1:3] == (-1.0, True)


def test_illegal_moves_forfeit_or_raise(caplog):
    env = single((3, "coloured"), seat=1, reward="margin")
    for _ in range(2):
        env.reset(seed=0)
        _, reward, terminated, _, info = env.step(env.action_masks().argmin())
        assert (reward, terminated, info["forfeit"], env.game.is_over) == (-250, True, 1, False)
        assert info["rewards"].tolist() == [125, -250, 125]
    assert len(caplog.messages) == 1
    with pytest.raises(ResetNeeded):
        env.step(0)

    env = single(seat=0, illegal="raise")
    env.reset(options={"position": LAST_MOVE})
    for action in (0, 180, 1.5):
        with pytest.raises(IllegalMoveError):
            env.step(action)
    assert env.step(env.game.to_action("CW1"))[1:3] == (1.0, True)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_game_goes_on_as_the_original(duplicate):
    env = gymnasium.make("Azul-v0", num_players=3, opponent=["random", "greedy"])
    env.step(env.reset()[1]["action_mask"].argmax())
    twin = duplicate(env)
    assert_same(finish(env.unwrapped), finish(twin.unwrapped))
    assert_same(env.reset(), twin.reset())


def test_the_caller_may_overwrite_what_it_is_given():
    env = single(illegal="raise")
    _, info = env.reset(seed=0)
    action = info["action_mask"].argmax()
    info["action_mask"][:] = env.action_masks()[:] = 0
    assert env.action_masks()[action] == 1


@pytest.mark.parametrize("make", [aec, single, vector])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reward": "margins"}, "Did you mean 'margin'"),
        ({"illegal": "ignore"}, "Choose from forfeit, raise"),
        ({"max_rounds": 0}, "max_rounds must be"),
        ({"setting": (1, "grey")}, "from 2 to 4"),
    ],
)
def test_bad_arguments_are_refused(make, options, message):
    with pytest.raises(ValueError, match=message):
        make(**options)


@pytest.mark.parametrize("make", [single, vector])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opponent": "gredy"}, "Did you mean 'greedy'"),
        ({"opponent": ["greedy", "random"]}, "a list of 1, not of 2"),
        ({"opponent": [None]}, "is not an agent"),
        ({"seat": 2}, "seat must be a whole number from 0 to 1"),
        ({"opponent": None, "seat": 0}, "leave out seat"),
    ],
)
def test_bad_opponents_are_refused(make, options, message):
    with pytest.raises(ValueError, match=message):
        make(**options)
