"""Checkpoints of untrained policies, each of which plays in its own way."""

from pathlib import Path

import numpy as np

from azul_env.encoding.observation import observation_size
from azul_env.networks.checkpoint import Checkpoint, write_checkpoint
from azul_env.rules.setting import SETTINGS


def write_untrained(path, seed, setting=SETTINGS[0], **notes):
    """Returns the weights' hash."""
    rng, shape = np.random.default_rng(seed), (setting.num_actions, observation_size(setting))
    tensors = {
        "action_net.weight": rng.standard_normal(shape, np.float32),
        "action_net.bias": rng.standard_normal(shape[0], np.float32),
    }
    checkpoint = Checkpoint(setting, {"name": "mlp"}, tensors, notes)
    write_checkpoint(Path(path), checkpoint)
    return checkpoint.weights_hash
