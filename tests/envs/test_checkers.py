"""The libraries' own checks, with every warning an error."""

import functools
import subprocess
import sys

import gymnasium
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, render_test, seed_test
from pettingzoo.test.state_test import test_state as check_state
from pettingzoo.test.state_test import test_state_space as check_state_space

from tests.envs.driving import aec, single
from tests.playing import in_every_setting

pytestmark = pytest.mark.filterwarnings("error")


@in_every_setting
@pytest.mark.filterwarnings(
    "ignore:Action mask numpy array is all zeros",  # after the end, nothing is legal
)
def test_pettingzoo(setting):
    make = functools.partial(aec, setting)
    api_test(make(reward="margin"), num_cycles=100)
    seed_test(make, num_cycles=20)
    render_test(make)
    check_state_space(make())
    check_state(make(), 100)


@in_every_setting
def test_gymnasium(setting):
    check_env(single(setting))
    check_env(single(setting, opponent=None), skip_render_check=True)


@in_every_setting
def test_stable_baselines(setting):
    checker = pytest.importorskip("stable_baselines3.common.env_checker")
    checker.check_env(gymnasium.make("Azul-v0", num_players=setting[0], wall=setting[1]))


def test_pettingzoo_makes_the_env_by_its_id():
    env = pettingzoo.make("aec", "Azul-v0", num_players=3, wall="gray")
    assert (str(env), env.action_space("player_2").n) == ("Azul-v0", 245)


def test_registering_imports_no_numba_and_stepping_no_torch():
    code = """
import sys, gymnasium, azul_env
assert "numba" not in sys.modules
env = gymnasium.make("azul_env:Azul-v0")
env.step(env.reset()[1]["action_mask"].argmax())
print("torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
