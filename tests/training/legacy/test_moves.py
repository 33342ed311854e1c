"""The policies that MaskablePPO's own update trains play without torch as they do with it."""

from pathlib import Path

import numpy as np
import torch

from azul_env import Games, load_agent
from azul_env.encoding.games import states_in
from azul_env.networks.checkpoint import read_checkpoint, shipped_path
from azul_training.policies import TorchNetwork
from tests.playing import in_every_setting, positions
from tests.training.tiny_runs import MOVES, STRIDE, WITH_SNAPSHOTS, latest, train_tiny


def check_parity(path):
    checkpoint, agent = read_checkpoint(Path(path)), load_agent(path)
    games = list(positions(checkpoint.setting, seed=0))[:-1]
    log_probs, masks = TorchNetwork(checkpoint)(states_in(Games.of(games)))
    by_numpy = [prob for game in games for prob in agent.analyse(game).values()]
    assert np.abs(np.exp(log_probs[masks == 1]) - by_numpy).max() < 1e-5


@in_every_setting
def test_every_setting_trains_against_a_mix_of_opponents(setting):
    train_tiny(overrides=setting._asdict() | MOVES | WITH_SNAPSHOTS)
    assert (latest().setting, latest().notes["steps"]) == (setting, 4 * STRIDE)
    check_parity("run/latest.safetensors")


@in_every_setting
def test_the_shipped_moves_policy_gives_torchs_probabilities(setting):
    check_parity(shipped_path("moves", setting))


def test_the_stock_policy_gives_torchs_probabilities():
    train_tiny(overrides={"policy": {"name": "mlp", "layers": [16, 8]}, "ppo.learning_rate": 0.05})
    check_parity("run/latest.safetensors")


def test_bfloat16_layers_meet_few_shapes_since_torch_keeps_a_kernel_for_each():
    sizes = set()

    def note(layer, inputs, output):
        if getattr(output, "dtype", None) == torch.bfloat16:
            sizes.add(len(output))

    with torch.nn.modules.module.register_module_forward_hook(note):
        train_tiny(overrides=MOVES | {"precision": "bfloat16"})
    assert sizes
    assert sizes <= {1024, 2048, 3072, 4096}  # from 72 batches
