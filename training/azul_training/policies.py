"""Checkpoints as torch modules: for users, and for `azul_env.agents` to play a user's own class."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from azul_env.agents.policy_agent import CheckpointAgent
from azul_env.compiled.machine import Floats
from azul_env.encoding.observation import Mask, observation_bounds
from azul_env.networks.checkpoint import (
    BEST,
    STATE_ARCHITECTURE,
    Checkpoint,
    read_best,
    shipped_path,
)
from azul_env.networks.policies import ObservationNetwork
from azul_env.networks.value import VALUE_ARCHITECTURE
from azul_env.rules.setting import Setting
from azul_env.support.atomic import StrPath
from azul_env.support.errors import AzulError, quote
from azul_training.ppo.algorithm import algorithm_for, reporting_user_errors
from azul_training.ppo.config import AFTERSTATE_DEFAULTS, Reward, is_shipped
from azul_training.runs.torch_glue import load_tensors, using_threads


def load_policy(
    path: StrPath, *, num_players: int = 2, wall: str = "coloured", allow_code: bool = False
) -> MaskableActorCriticPolicy:
    """A checkpoint, a run folder's best, or "ppo", as a torch module with its critic.

    `num_players` and `wall` choose among the weights of "ppo". `allow_code` lets a checkpoint
    import the policy class that it names.
    """
    place = Path(path).expanduser()
    if isinstance(path, str) and is_shipped(path):
        place = shipped_path("ppo", Setting.checked(num_players, wall))
    checkpoint = read_best(place)
    if checkpoint.architecture["name"] in (STATE_ARCHITECTURE, VALUE_ARCHITECTURE):
        raise AzulError(f"{quote(os.fspath(path))} holds no policy, as a PPO run's {BEST} does.")
    CheckpointAgent(checkpoint, allow_code=allow_code)  # refuses all that cannot be played
    return _build_policy(checkpoint)


def _build_policy(checkpoint: Checkpoint) -> MaskableActorCriticPolicy:
    architecture, setting = checkpoint.architecture, checkpoint.setting
    reward = Reward(**checkpoint.notes.get("reward", AFTERSTATE_DEFAULTS["reward"]))
    kind, options = algorithm_for(architecture).policy_for(architecture, setting, reward)
    observations = spaces.Box(*observation_bounds(setting), dtype=np.float32)
    actions = spaces.Discrete(setting.num_actions)
    # New weights draw random numbers.
    with torch.random.fork_rng(devices=[]), reporting_user_errors(architecture):
        policy = kind(observations, actions, lambda _: 0.0, **options)
    load_tensors(policy, checkpoint.tensors)
    policy.set_training_mode(False)
    return policy


class TorchNetwork(ObservationNetwork):
    """Any policy that reads observations, run by torch. Only a user's own class needs this."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, self._policy = checkpoint, _build_policy(checkpoint)

    @torch.no_grad()
    def logits(self, observations: Floats, masks: Mask) -> Floats:
        with using_threads(1), reporting_user_errors(self._checkpoint.architecture):
            found: Any = self._policy.get_distribution(torch.from_numpy(observations), masks)
        return found.distribution.logits.numpy()

    def __reduce__(self) -> tuple[Any, ...]:
        return TorchNetwork, (self._checkpoint,)
