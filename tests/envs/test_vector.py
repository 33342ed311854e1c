import copy
import gc
import multiprocessing
import pickle
import threading
import time

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics

from azul_env import Game, IllegalMoveError, action_mask, observe, policy_agent
from azul_env.agents.random_bot import RandomBot
from azul_env.encoding.observation import encode
from azul_env.envs.batch import Batch
from azul_env.envs.options import Options
from tests.envs.driving import LAST_MOVE, aec, assert_same, pick, run, single, vector
from tests.pickled import rising_logits
from tests.playing import in_every_setting


@in_every_setting
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(("opponent", "reward"), [(None, "win"), ("greedy", "margin")])
def test_it_goes_as_gymnasiums_own_vector_of_single_envs(setting, mode, opponent, reward):
    options = {"opponent": opponent, "reward": reward, "max_rounds": 2}
    expected = run(SyncVectorEnv([lambda: single(setting, **options)] * 3, autoreset_mode=mode), 70)
    assert sum(result[2].sum() for result in expected if len(result) == 5) >= 3
    assert_same(run(vector(setting, 3, autoreset_mode=mode, **options), 70), expected)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(("opponent", "limit"), [(None, 1), (None, 11), ("greedy", 5)])
def test_a_time_limit_truncates_as_gymnasiums_wrapper_does(mode, opponent, limit):
    options = {
        "opponent": opponent,
        "max_episode_steps": limit,
        "max_rounds": 1,
        "reward": "margin",
    }
    sync = {"vectorization_mode": "sync", "vector_kwargs": {"autoreset_mode": mode}}
    expected = run(vector(**options, **sync, disable_env_checker=True), 70)
    assert sum(result[3].sum() for result in expected if len(result) == 5) >= 3
    assert_same(run(vector(**options, autoreset_mode=mode), 70), expected)


@pytest.mark.parametrize("players", [2, 3])
def test_a_policy_that_draws_its_moves_plays_every_game_as_in_a_single_env(players):
    options = {
        "setting": (players, "coloured"),
        "opponent": policy_agent(rising_logits, temperature=1),
    }
    expected = run(vector(**options, vectorization_mode="sync", disable_env_checker=True), 20)
    assert_same(run(vector(**options), 20), expected)


def test_a_truncated_games_next_action_is_ignored():
    envs = vector(max_episode_steps=1, illegal="raise")
    assert envs.step(envs.reset(seed=0)[1]["action_mask"].argmax(axis=1))[3].all()
    assert not envs.step([0, -1, 999])[3].any()


def test_call_and_attributes_answer_as_gymnasiums_own_do():
    ours, theirs = vector(), vector(vectorization_mode="sync")
    for envs in (ours, theirs):
        envs.reset(seed=4)
        envs.reset(seed=[None, 9, 7], options={"reset_mask": np.array([True, True, False])})
        envs.set_attr("level", [1, 2, 3])
    for name in ("action_masks", "state", "np_random_seed", "level"):
        assert_same(ours.call(name), theirs.call(name))
    assert ours.get_attr("action_space") == theirs.get_attr("action_space")
    assert [game.key() for game in ours.get_attr("game")] == [
        game.key() for game in theirs.get_attr("game")
    ]
    with pytest.raises(AttributeError, match="vectorization_mode='sync'"):
        ours.get_attr("episode")


@in_every_setting
@pytest.mark.parametrize("reward", ["win", "margin"])
def test_it_agrees_with_the_aec_env_step_for_step(setting, reward):
    envs, rng = vector(setting, 2, opponent=None, reward=reward), np.random.default_rng(0)
    observations, infos = envs.reset(seed=10)
    env, episodes = aec(setting, reward=reward), 0
    env.reset(seed=11)
    while episodes < 2:
        seen, actions = env.last()[0], pick(infos["action_mask"], rng)
        assert_same(seen, {"observation": observations[1], "action_mask": infos["action_mask"][1]})
        mover = env.agent_selection
        env.step(actions[1])
        observations, rewards, terminated, _, infos = envs.step(actions)
        assert rewards[1] == env.rewards[mover]
        assert infos["rewards"][1].tolist() == list(env.rewards.values())
        assert terminated[1] == env.terminations[mover]
        if terminated[1]:
            episodes += 1
            env.reset()
            observations, *_, infos = envs.step(pick(infos["action_mask"], rng))


@pytest.mark.parametrize("mode", ["next_step", "SameStep", "disabled"])
@pytest.mark.parametrize("games_in_a_part", [1, 100])
def test_any_number_of_threads_gives_the_same_results(mode, games_in_a_part, monkeypatch):
    monkeypatch.setattr("azul_env.envs.vector._GAMES_IN_A_PART", games_in_a_part)
    options = {"setting": (3, "grey"), "num_envs": 7, "autoreset_mode": mode, "max_rounds": 2}
    expected = run(vector(**options), 40)
    for threads in (2, 3, 20):
        envs = vector(**options, threads=threads)
        assert_same(run(envs, 40), expected)
        envs.close()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_threads_work_after_a_fork():
    envs = vector(threads=2)
    expected = run(envs, 10)
    fork = multiprocessing.get_context("fork")
    child = fork.Process(target=lambda: assert_same(run(envs, 10), expected), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize("closes", [True, False])
def test_threads_end_when_the_env_is_closed_or_dropped(closes):
    before, envs = set(threading.enumerate()), vector(threads=3)
    expected = run(envs, 3)
    started = set(threading.enumerate()) - before
    assert 1 <= len(started) <= 2
    if closes:
        envs.close()
        assert_same(run(envs, 3), expected)
    else:
        del envs
        gc.collect()
    for thread in started:
        thread.join(60)
        assert not thread.is_alive()


@pytest.mark.parametrize("fails_in_caller", [True, False])
def test_an_error_on_any_thread_is_raised_once_the_other_has_finished(fails_in_caller):
    both, finished = threading.Barrier(2, timeout=60), []

    class Failing(RandomBot):
        def choose(self, *arguments):
            both.wait()
            if (threading.current_thread() is caller) == fails_in_caller:
                raise KeyboardInterrupt
            time.sleep(0.05)
            super().choose(*arguments)
            finished.append(True)

    envs, caller = (
        vector(num_envs=2, opponent=Failing(), seat=1, threads=2),
        threading.current_thread(),
    )
    with pytest.raises(KeyboardInterrupt):
        envs.reset()
    assert finished == [True]
    with pytest.raises(ResetNeeded):
        envs.step([0, 0])


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_game_goes_on_as_the_original(duplicate):
    envs = vector(threads=2)
    run(envs, 5)
    twin = duplicate(envs)
    for _ in range(60):
        actions = envs.action_masks().argmax(axis=1)
        assert_same(twin.step(actions), envs.step(actions))


@pytest.mark.parametrize(
    ("seed", "seeds"),
    [(5, [5, 6]), (np.int64(5), [5, 6]), ([9, 2], [9, 2]), (2**64 - 1, [2**64 - 1, 2**64])],
)
def test_each_game_deals_as_its_own_seed(seed, seeds):
    envs, games = vector(num_envs=2, opponent=None), [Game(seed=each) for each in seeds]
    observations, _ = envs.reset(seed=seed)
    assert_same(list(observations), [observe(game) for game in games])
    assert_same(list(envs.state()), [observe(game, 0) for game in games])
    assert_same(list(envs.action_masks()), [action_mask(game) for game in games])


def test_unseeded_games_all_differ():
    observations = [vector().reset(seed=seed)[0] for seed in (None, None, [None] * 3)]
    assert len(np.unique(np.concatenate(observations), axis=0)) == 9


def test_a_position_starts_every_game_but_not_the_next_ones():
    envs = vector(seat=0, illegal="raise")
    envs.reset(options={"position": LAST_MOVE})
    _, rewards, terminated, _, infos = envs.step([Game().to_action("CW1")] * 3)
    assert (rewards.tolist(), terminated.all()) == ([1, 1, 1], True)
    assert infos["scores"].tolist() == [[17, 3]] * 3
    _, rewards, terminated, _, infos = envs.step([-1, 0, 999])  # ignored, after an end
    assert not any(array.any() for array in (rewards, terminated, infos["scores"]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda actions: [*actions[:2], 0], "action 0 in game 2. CB1 is not allowed"),
        (lambda actions: [*actions[:2], 180], "action for game 2 must be .* 0 to 179, not 180"),
        (lambda actions: [-1, *actions[1:]], "action for game 0 must be"),
        (lambda actions: actions[:2], "must be 3 whole numbers"),
        (lambda actions: actions * 1.0, "game 0 must be a whole number"),
    ],
)
def test_a_refused_step_changes_no_game(change, message):
    envs = vector(opponent=None, illegal="raise", threads=2)
    observations, infos = envs.reset(seed=0)
    with pytest.raises(IllegalMoveError, match=message):
        envs.step(change(infos["action_mask"].argmax(axis=1)))
    assert_same(envs.state(), observations)
    envs.step(infos["action_mask"].argmax(axis=1).astype(np.uint8))


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_the_first_forfeit_is_logged(mode, caplog):
    envs = vector(opponent=None, autoreset_mode=mode)
    for _ in range(2):
        legal = envs.reset(seed=0)[1]["action_mask"].argmax(axis=1)
        assert envs.step([legal[0], 0, 0])[1].tolist() == [0, -1, -1]
    assert len(caplog.messages) == 1
    assert "in game 1. CB1 is not allowed: the centre is empty." in caplog.messages[0]


def test_calls_out_of_order_and_bad_resets_are_refused():
    envs = vector(autoreset_mode="disabled", seat=0)
    with pytest.raises(ResetNeeded):
        envs.step([0] * 3)
    with pytest.raises(ResetNeeded):
        envs.reset(options={"reset_mask": np.array([True, False, False])})
    with pytest.raises(ValueError, match="reset_mask must be 3 booleans"):
        envs.reset(options={"reset_mask": [0, 1]})
    with pytest.raises(ValueError, match="a list of 3, not of 2"):
        envs.reset(seed=[1, 2])
    with pytest.raises(ValueError, match="Did you mean 'same_step'"):
        vector(autoreset_mode="same-step")
    envs.reset()
    envs.step([0] * 3)
    with pytest.raises(ResetNeeded, match="Game 0 has ended"):
        envs.step([0] * 3)


def test_gymnasiums_vector_wrappers_work():
    envs = gymnasium.make_vec("azul_env:Azul-v0", 2, seat=0)
    envs = DictInfoToList(RecordEpisodeStatistics(envs))
    observations, _ = envs.reset(options={"position": LAST_MOVE})
    assert observations in envs.observation_space
    *_, infos = envs.step(np.array([Game().to_action("CW1"), 0]))
    assert [(info["episode"]["r"], info["forfeit"]) for info in infos] == [(1, -1), (-1, 0)]


def test_memory_is_used_again_only_when_no_view_of_it_is_left():
    envs = gymnasium.make_vec("azul_env:Azul-v0", 4)
    observations, infos = envs.reset(seed=0)
    view, expected = observations[1:].T[:20], observations[1:].T[:20].copy()
    places = set()
    for _ in range(8):
        observations, *_, infos = envs.step(infos["action_mask"].argmax(axis=1))
        places.add(observations.ctypes.data)
    assert np.array_equal(view, expected)
    assert len(places) == 2


def test_without_copy_a_step_overwrites_the_last_observations_and_nothing_else():
    envs, twin = vector(copy=False), vector()
    (first, infos), _ = envs.reset(seed=0), twin.reset(seed=0)
    masks = infos["action_mask"].copy()
    result = envs.step(masks.argmax(axis=1))
    assert_same(result, twin.step(masks.argmax(axis=1)))
    assert result[0] is first
    assert_same(infos["action_mask"], masks)


@pytest.mark.parametrize("wall", ["coloured", "grey"])
def test_observations_follow_the_games_however_seldom_they_are_read(wall):
    """Projections are kept from one observation to the next."""
    batch = Batch(Options.checked(2, wall, "win", "forfeit", 3), 40)
    rng = np.random.default_rng(0)
    for step in range(400):
        if step % 50 == 0:
            batch.episodes["next_seed"] = 0
            batch.reset(batch.every_row)
        batch.step(pick(encode(batch.states, batch.setting)[1], rng))
        rows = np.flatnonzero(rng.random(40) < np.linspace(0.02, 1, 40))
        observations, masks, *_ = batch.observe_into(batch.blank_view(), rows)
        assert_same((observations[rows], masks[rows]), encode(batch.states[rows], batch.setting))
