"""The batched games as a stable-baselines3 `VecEnv`."""

import os
import random
import warnings

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor

from azul_env import Game, IllegalMoveError, observe
from azul_training import make_vec_env
from tests.envs.driving import assert_same
from tests.playing import in_every_setting


@in_every_setting
@pytest.mark.parametrize("opponent", [None, "greedy", {"greedy": 1, "random": 2}], ids=str)
@pytest.mark.filterwarnings("ignore:With opponent=None")
def test_it_agrees_with_the_vector_env_step_for_step(setting, opponent):
    options = {**setting._asdict(), "opponent": opponent, "reward": "margin", "max_rounds": 2}
    ours, rng, games = make_vec_env(4, seed=5, **options), np.random.default_rng(0), 0
    theirs = gymnasium.make_vec("azul_env:Azul-v0", 4, autoreset_mode="same_step", **options)
    assert np.array_equal(ours.reset(), theirs.reset(seed=5)[0])
    for _ in range(60):
        masks = get_action_masks(ours)
        assert np.array_equal(masks, theirs.action_masks())
        actions = (masks * rng.random(masks.shape)).argmax(axis=1)
        observations, rewards, dones, infos = ours.step(actions)
        seen, paid, terminated, _, told = theirs.step(actions)
        assert np.array_equal(observations, seen)
        assert rewards == pytest.approx(paid)
        assert np.array_equal(dones, terminated)
        for game in np.flatnonzero(dones):
            assert np.array_equal(infos[game]["terminal_observation"], told["final_obs"][game])
            games += 1
    assert games >= 4


def test_stock_maskable_ppo_trains_and_evaluates_on_it():
    env = VecMonitor(make_vec_env(8, opponent="random", illegal="raise", seed=0))
    model = MaskablePPO("MlpPolicy", env, n_steps=32, n_epochs=1, seed=0).learn(256)
    returns, _ = evaluate_policy(model, env, 8, return_episode_rewards=True)
    assert len(returns) == 8
    assert set(returns) <= {-1, 0, 1}


def test_illegal_actions_forfeit_or_raise():
    for illegal in ("forfeit", "raise"):
        env = make_vec_env(2, illegal=illegal, seed=0)
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step(np.zeros(2, int))
        env.reset()
        masks = get_action_masks(env)
        with pytest.raises(IllegalMoveError):
            env.step(np.array([masks[0].argmax(), 180]))
        actions = np.array([masks[0].argmax(), masks[1].argmin()])
        if illegal == "forfeit":
            assert env.step(actions)[1].tolist() == [0, -1]
        else:
            with pytest.raises(IllegalMoveError):
                env.step(actions)


@pytest.mark.parametrize(
    "name", ["_seeds", "_options", "_reset_seeds", "_reset_options", "_get_indices"]
)
def test_sb3_still_has_the_private_names_that_we_use(name):
    stock = DummyVecEnv([lambda: gymnasium.make("CartPole-v1")])
    assert hasattr(stock, name), f"stable-baselines3 has dropped VecEnv.{name}: mend vec_env.py."


def test_it_takes_moves_and_options_and_seeds_an_opponent_as_sb3s_own_of_single_envs():
    options = {"seat": 0, "opponent": lambda game: random.choice(game.legal_moves())}
    deals = [["BBBB", "YYYY", "RRRR", "KKKK", "WWWW"]]
    game, results = Game(deals=deals), []
    stock = DummyVecEnv([lambda: gymnasium.make("azul_env:Azul-v0", **options)] * 2)
    for env in (make_vec_env(2, **options), stock):
        env.seed(0)
        env.set_options([{"deals": deals}] * 2)
        assert np.array_equal(env.reset()[1], observe(game))
        results.append([env.step(game.legal_moves()[:2])[0]])
        results[-1].append(env.step(torch.tensor(get_action_masks(env).argmax(axis=1)))[0])
    assert np.array_equal(*results)


def test_episodes_are_reported_as_sb3s_monitor_reports_them():
    env = make_vec_env(4, reward="margin", seed=0)
    monitored, compared = VecMonitor(make_vec_env(4, reward="margin", seed=0)), 0
    env.reset(), monitored.reset()
    for _ in range(150):
        actions = env.action_masks().argmax(1)
        for ours, theirs in zip(env.step(actions)[3], monitored.step(actions)[3], strict=True):
            assert ours.keys() == theirs.keys()
            if ours:
                compared += 1
                assert ours["episode"].keys() == theirs["episode"].keys()
                assert [ours["episode"][key] for key in "rl"] == [
                    theirs["episode"][key] for key in "rl"
                ]
    assert compared > 8


def test_playing_every_seat_gets_a_warning_that_points_to_self_play():
    with pytest.warns(UserWarning, match=r"wrong return.*azul_training\.SelfPlay"):
        make_vec_env(2, opponent=None)
    with warnings.catch_warnings(action="error"):
        make_vec_env(2)


def monitored(**options):
    return lambda: Monitor(gymnasium.make("azul_env:Azul-v0", max_rounds=1, **options))


def play(env, steps, change=lambda env: None):
    env.seed(0)
    seen = [env.reset()]
    change(env)
    for _ in range(steps):
        observations, _, _, infos = env.step(get_action_masks(env).argmax(axis=1))
        seen += [observations, [info.get("terminal_observation") for info in infos]]
    env.close()
    return seen


@pytest.mark.parametrize("kind", [DummyVecEnv, SubprocVecEnv])
@pytest.mark.parametrize("call", [("set_attr", "opponent"), ("env_method", "set_opponent")])
def test_one_call_changes_the_opponent_in_ours_and_under_wrappers_in_sb3s_own(kind, call):
    def change(env):
        getattr(env, call[0])(call[1], {"random": 1, "heuristic": 1}, indices=[1])
        first, second = env.get_attr("opponent")
        assert (first.name, [each.name for each in second]) == ("greedy", ["random", "heuristic"])

    expected = play(make_vec_env(2, max_rounds=1), 30, change)
    assert not np.array_equal(expected[-2], play(make_vec_env(2, max_rounds=1), 30)[-2])
    options = {"start_method": "fork"} if kind is SubprocVecEnv and hasattr(os, "fork") else {}
    assert_same(play(kind([monitored()] * 2, **options), 30, change), expected)


class OwnOpponent(gymnasium.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.opponent = "mine"


@pytest.mark.parametrize("outer", [Monitor, lambda env: env])
def test_a_wrapper_with_an_opponent_of_its_own_keeps_it_from_the_env(outer):
    own = OwnOpponent(gymnasium.make("azul_env:Azul-v0", opponent=None))
    DummyVecEnv([lambda: outer(own)]).set_attr("opponent", "still mine")
    assert (own.opponent, own.unwrapped.opponent) == ("still mine", None)
    del own.opponent
    assert not hasattr(own, "opponent")


def test_around_another_env_opponent_is_an_ordinary_attribute():
    env = Monitor(gymnasium.make("CartPole-v1"))
    DummyVecEnv([lambda: env]).set_attr("opponent", 1)
    assert env.opponent == 1
    assert not env.env.has_wrapper_attr("opponent")


def test_set_attr_changes_the_opponent_and_nothing_else():
    env = VecMonitor(make_vec_env(3))
    env.set_attr("opponent", "random", indices=-1)
    assert [each.name for each in env.get_attr("opponent")] == ["greedy", "greedy", "random"]
    with pytest.raises(AttributeError, match="but 'opponent'"):
        env.set_attr("seat", 0)


def test_dict_observations_are_those_of_single_envs_and_stock_maskable_ppo_trains_on_them():
    expected = play(DummyVecEnv([monitored(observation="dict")] * 2), 12)
    assert_same(play(make_vec_env(2, max_rounds=1, observation="dict"), 12), expected)
    env = make_vec_env(4, observation="dict", illegal="raise")
    assert (
        MaskablePPO("MultiInputPolicy", env, n_steps=16, n_epochs=1).learn(64).num_timesteps == 64
    )
