"""The hook by which `azul_env.agents` plays a checkpoint of a user's own torch policy."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from azul_env.agents.checkpoint import Checkpoint
from azul_env.agents.networks import ObservationNetwork
from azul_env.compiled.machine import Floats
from azul_env.encoding.observation import Mask, observation_bounds
from azul_training.ppo.algorithm import algorithm_for, reporting_user_errors
from azul_training.runs.torch_glue import load_tensors, using_threads


class TorchNetwork(ObservationNetwork):
    """Any policy that reads observations, run by torch. Only a user's own class needs this."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        architecture, setting = checkpoint.architecture, checkpoint.setting
        kind, options = algorithm_for(architecture).policy_for(architecture, setting)
        observations = spaces.Box(*observation_bounds(setting), dtype=np.float32)
        actions = spaces.Discrete(setting.num_actions)
        # New weights draw random numbers.
        with torch.random.fork_rng(devices=[]), reporting_user_errors(architecture):
            self._policy = kind(observations, actions, lambda _: 0.0, **options)
        load_tensors(self._policy, checkpoint.tensors)
        self._policy.set_training_mode(False)

    @torch.no_grad()
    def logits(self, observations: Floats, masks: Mask) -> Floats:
        with using_threads(1), reporting_user_errors(self._checkpoint.architecture):
            found: Any = self._policy.get_distribution(torch.from_numpy(observations), masks)
        return found.distribution.logits.numpy()

    def __reduce__(self) -> tuple[Any, ...]:
        return TorchNetwork, (self._checkpoint,)
