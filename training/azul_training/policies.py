"""Checkpoints as torch modules: for users, and for `azul_env.agents` to play them in torch."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from azul_env.agents.expert import EXPERTS
from azul_env.agents.policy_agent import CheckpointAgent
from azul_env.compiled.machine import Floats
from azul_env.encoding.observation import Mask, encode, observation_bounds
from azul_env.networks.checkpoint import (
    BEST,
    STATE_ARCHITECTURE,
    Checkpoint,
    read_best,
    shipped_path,
)
from azul_env.networks.scored_moves import logits_by_action
from azul_env.rules.setting import Setting
from azul_env.rules.state import States, setting_of
from azul_env.support.atomic import StrPath
from azul_env.support.errors import AzulError, quote
from azul_training.networks.adapters import adapt
from azul_training.networks.building import reporting_user_errors
from azul_training.ppo.config import RewardConfig, is_shipped
from azul_training.runs.torch_glue import load_tensors, using_threads
from azul_training.sb3.policies import NetworkPolicy
from azul_training.sb3.recipes import recipe_for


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
    if checkpoint.architecture["name"] in (STATE_ARCHITECTURE, *EXPERTS):
        raise AzulError(f"{quote(os.fspath(path))} holds no policy, as a PPO run's {BEST} does.")
    CheckpointAgent(checkpoint, allow_code=allow_code)  # refuses all that cannot be played
    return build_policy(checkpoint)


def build_policy(checkpoint: Checkpoint) -> MaskableActorCriticPolicy:
    architecture, setting = checkpoint.architecture, checkpoint.setting
    kind, options = recipe_for(architecture, RewardConfig(**checkpoint.notes.get("reward", {})))
    observations = spaces.Box(*observation_bounds(setting), dtype=np.float32)
    actions = spaces.Discrete(setting.num_actions)
    # New weights draw random numbers.
    with torch.random.fork_rng(devices=[]), reporting_user_errors(architecture):
        policy = kind(observations, actions, lambda _: 0.0, **options)
    load_tensors(policy, checkpoint.tensors)
    policy.set_training_mode(False)
    return policy


class TorchNetwork:
    """Plays a checkpoint of any policy, in torch."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._policies = {checkpoint.setting: build_policy(checkpoint)}

    @torch.no_grad()
    def __call__(self, states: States) -> tuple[Floats, Mask]:
        if (setting := setting_of(states[0])) not in self._policies:  # `board` plays at any table
            self._policies[setting] = build_policy(replace(self._checkpoint, setting=setting))
        policy = self._policies[setting]
        with using_threads(1), reporting_user_errors(self._checkpoint.architecture):
            if isinstance(policy, NetworkPolicy):
                return logits_by_action(adapt(policy.network, setting).score, states, setting)
            observations, masks = encode(states, setting)
            found: Any = policy.get_distribution(torch.from_numpy(observations), masks)
        return found.distribution.logits.numpy(), masks
