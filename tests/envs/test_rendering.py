import numpy as np
import pytest

from tests.envs.driving import LAST_MOVE, aec, single, vector


@pytest.mark.parametrize("make", [aec, lambda **options: single(seat=0, **options)])
def test_human_mode_prints_each_step_and_tells_the_last_move(make, capsys):
    env = make(render_mode="human")
    env.reset(options={"position": LAST_MOVE})
    assert "white" not in capsys.readouterr().out
    env.step(env.game.to_action("CW1"))
    printed = capsys.readouterr().out
    assert "takes 1 white" in printed
    assert "\x1b" not in printed  # this is no terminal


def test_ansi_mode_names_the_opponent_and_a_forfeit():
    env = single(render_mode="ansi", seat=0)
    env.reset(seed=0)
    env.step(0)
    assert all(word in env.render() for word in ("\x1b[", "greedy", "forfeit"))


def test_the_vector_env_draws_each_game():
    envs = vector(render_mode="rgb_array", num_envs=2, threads=2)
    envs.reset(seed=0)
    first, second = envs.render()
    assert (first.shape, first.dtype) == (second.shape, np.uint8)
    assert not np.array_equal(first, second)


def test_an_unknown_or_absent_mode_is_pointed_out():
    with pytest.raises(ValueError, match="Did you mean 'ansi'"):
        aec(render_mode="ascii")
    env = aec()
    env.reset()
    with pytest.warns(UserWarning, match="no render_mode"):
        assert env.render() is None
