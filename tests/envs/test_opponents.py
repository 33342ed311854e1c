"""Pools of opponents, and changing the opponent of a running env."""

import collections
import copy
import gc
import pickle
import weakref

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from azul_env import load_agent
from tests.envs.driving import assert_same, run, single, vector
from tests.pickled import last_move, play_on

POOL = {"greedy": 1, "random": 2, last_move: 1}
SYNC = {"vectorization_mode": "sync", "disable_env_checker": True}


def opponents_of(env):
    """The names of this episode's opponents, in playing order from the caller."""
    names = env.unwrapped.episode.players
    return tuple(np.roll(names, -names.index("agent"))[1:].tolist())


def test_each_episode_draws_each_seat_from_its_pool_by_weight():
    env, drawn = single((4, "coloured"), opponent=[POOL, "random", POOL], seat=0), []
    env.reset(seed=0)
    for _ in range(2000):
        env.reset()
        drawn.append(opponents_of(env))
    weights = {"greedy": 1 / 4, "random": 1 / 2, "last_move": 1 / 4}
    expected = {(a, "random", b): 2000 * weights[a] * weights[b] for a in weights for b in weights}
    assert collections.Counter(drawn) == pytest.approx(expected, rel=0.25)


def test_an_episode_goes_as_against_the_drawn_opponent_alone():
    pooled, names = single(opponent={"greedy": 1, "random": 1, "heuristic": 0}), set()
    for seed in range(12):
        first = pooled.reset(seed=seed)
        (name,) = opponents_of(pooled)
        alone = single(opponent=name)
        assert_same(first, alone.reset(seed=seed))
        assert play_on(pooled, 10) == play_on(alone, 10)
        names.add(name)
    assert names == {"greedy", "random"}


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("players", [2, 4])
def test_the_vector_env_draws_as_single_envs_do(mode, players):
    options = {"setting": (players, "coloured"), "opponent": POOL, "max_rounds": 1}
    expected = run(vector(**options, **SYNC, vector_kwargs={"autoreset_mode": mode}), 25)
    assert_same(run(vector(**options, autoreset_mode=mode), 25), expected)


def test_a_new_opponent_waits_for_the_next_episode():
    env = gymnasium.make("Azul-v0", num_players=3, seat=1)
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    env.unwrapped.opponent = ["random", {"heuristic": 2}]
    assert [each.name for each in env.unwrapped.opponent] == ["random", "heuristic"]
    assert play_on(env, 8) == play_on(twin, 8)
    assert opponents_of(env) == ("greedy", "greedy")
    assert env.reset()[1]["player"] == 1
    assert opponents_of(env) == ("random", "heuristic")


@pytest.mark.parametrize(
    "change",
    [
        lambda envs: envs.set_attr("opponent", {"random": 1, "greedy": 1}),
        lambda envs: envs.set_attr("opponent", [POOL, None, "random"]),
        lambda envs: envs.call("set_opponent", "random"),
    ],
)
def test_a_running_vector_env_changes_opponents_as_gymnasiums_own_does(change):
    results = []
    for options in ({"threads": 2}, SYNC, {}):
        envs, seen = vector(max_rounds=1, **options), []
        masks = envs.reset(seed=0)[1]["action_mask"]
        for step in range(30):
            if options and step in (2, 12):
                change(envs)
            seen.append(envs.step(masks.argmax(axis=1)))
            masks = seen[-1][-1]["action_mask"]
        results.append(seen)
    ours, theirs, unchanged = results
    assert_same(ours, theirs)
    assert not np.array_equal(ours[-1][0], unchanged[-1][0])


def test_a_pickle_keeps_the_pool_and_a_change_that_is_still_to_come():
    envs = vector(opponent=POOL, max_rounds=1)
    envs.reset(seed=0)
    envs.set_attr("opponent", ["random", POOL, "greedy"])
    assert play_on(pickle.loads(pickle.dumps(envs)), 30) == play_on(envs, 30)


def test_an_opponent_that_is_replaced_is_let_go():
    env = single()
    env.opponent = load_agent("random")  # not as an argument, which `env.spec` would keep
    old = weakref.ref(env.opponent)
    for _ in range(2):
        env.reset()
        env.opponent = "greedy"
    gc.collect()
    assert old() is None


@pytest.mark.parametrize(
    ("pool", "message"),
    [
        ({}, "weight is above 0"),
        ({"greedy": 0}, "weight is above 0"),
        ({"greedy": -1}, "weight of greedy must be 0 or more, not -1"),
        ({"greedy": "1"}, "weight of greedy must be"),
        ({"greedy": np.nan}, "weight of greedy must be"),
        ({"gredy": 1}, "Did you mean 'greedy'"),
        ({None: 1}, "is not an agent"),
    ],
)
def test_a_bad_pool_is_refused_and_changes_nothing(pool, message):
    with pytest.raises(ValueError, match=message):
        single(opponent=pool)
    envs = vector()
    with pytest.raises(ValueError, match=message):
        envs.set_attr("opponent", ["random", pool, "random"])
    assert [each.name for each in envs.get_attr("opponent")] == ["greedy"] * 3
