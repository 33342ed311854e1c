"""`observation="dict"`: the flat observation's sections, named and shaped."""

import numpy as np
import pytest
from gymnasium.spaces import flatten
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from pettingzoo.test import api_test

from azul_env import observation_sections, observe
from tests.envs.driving import aec, assert_same, run, single, vector
from tests.playing import in_every_setting


@in_every_setting
def test_it_holds_the_sections_of_the_flat_observation(setting):
    env, turns = (
        single(setting, observation="dict", opponent=None),
        aec(setting, observation="dict"),
    )
    seen, info = env.reset(seed=0)
    turns.reset(seed=0)
    shapes = {name: each.shape for name, each in observation_sections(*setting).items()}
    for _ in range(20):
        assert {name: each.shape for name, each in seen.items()} == shapes
        assert seen in env.observation_space
        assert_same(flatten(env.observation_space, seen), observe(env.game))
        assert_same(turns.last()[0], {"observation": seen, "action_mask": info["action_mask"]})
        turns.step(action := info["action_mask"].argmax())
        seen, *_, info = env.step(action)
    assert turns.state() in turns.state_space


@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_vector_env_gives_what_single_envs_do(mode):
    options = {"setting": (3, "grey"), "observation": "dict", "max_rounds": 1}
    theirs = vector(**options, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode})
    ours = vector(**options, autoreset_mode=mode)
    assert ours.observation_space == theirs.observation_space
    assert_same(run(ours, 15), run(theirs, 15))


def test_a_section_that_is_kept_is_never_overwritten():
    envs = vector(observation="dict")
    factories = envs.reset(seed=0)[0]["factories"]
    expected = factories.copy()
    run(envs, 5, seed=1)
    assert np.array_equal(factories, expected)


@pytest.mark.filterwarnings("ignore::UserWarning")  # PettingZoo's advice to prefer an array
def test_the_libraries_checks_pass():
    check_env(single(observation="dict"), skip_render_check=True)
    api_test(aec(observation="dict"), num_cycles=20)


@pytest.mark.parametrize("make", [aec, single, vector])
def test_an_unknown_form_is_refused(make):
    with pytest.raises(ValueError, match="Did you mean 'dict'"):
        make(observation="dicts")
