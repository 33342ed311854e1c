"""A quick use of each dependency of the core, which `make test-floors` runs at each one's floor."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo
import pytest
from PIL import Image
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

from azul_env.cli.viewer.terminal import Screen
from azul_env.support.documents import read_yaml
from azul_env.support.errors import AzulError
from azul_training.ppo.config import TrainConfig
from azul_training.runs.config_files import load_config

MLP = Path(__file__).parent / "data" / "checkpoints" / "version-1-mlp.safetensors"


@pytest.mark.parametrize("line", ["replay", "eval", "dataset greedy", "eval greedy --games many"])
def test_a_missing_or_bad_argument_gets_a_message(azul, line):
    run = azul(line)
    assert (run.status, "Error: " in run.err) == (2, True)


def test_a_checkpoint_plays_and_its_games_are_saved_and_drawn(azul):
    assert "--games" in azul("EVAL --help").out
    run = azul("eval --vs random --games 2 --save games.jsonl --json", str(MLP))
    assert json.loads(run.out)["results"][0]["games"] == 2
    assert azul("replay games.jsonl --png table.png").status == 0
    with Image.open("table.png") as image:
        assert np.std(image) > 0


def test_the_envs_are_registered_and_play():
    aec = pettingzoo.make("aec", "Azul-v0")
    aec.reset(seed=0)
    aec.step(aec.last()[0]["action_mask"].argmax())
    vector = gymnasium.make_vec("Azul-v0", 2, opponent=None, autoreset_mode="same_step")
    after = vector.step(vector.reset(seed=0)[1]["action_mask"].argmax(1))[0]
    assert np.array_equal(after[0], aec.last()[0]["observation"])


def test_a_config_is_read_and_checked(tmp_path):
    (path := tmp_path / "mine.yaml").write_text("steps: 2M\nppo: {learning_rate: 3e-4}\n")
    config = load_config(TrainConfig, read_yaml(path))
    assert (config.steps, config.ppo.learning_rate) == (2_000_000, 0.0003)
    with pytest.raises(AzulError, match=r"ppo\.envs"):
        load_config(TrainConfig, {}, ["ppo.envs=0"])


def test_the_screen_takes_keys():
    with create_pipe_input() as keyboard, create_app_session(keyboard, DummyOutput()):
        screen = Screen(["right", "n"])
        screen.take()
        screen.draw(["\x1b[1mAzul"])
        keyboard.send_text("\x1b[Cn")
        keys = [screen.pressed.get(timeout=30) for _ in range(2)]
        screen.give_back()
    assert keys == ["right", "n"]
