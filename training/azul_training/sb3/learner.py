"""MaskablePPO's own update, for seats that take turns. It trains sb3-contrib's kind of policy."""

import math
import warnings
from typing import Any, cast

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from stable_baselines3.common.utils import FloatSchedule

from azul_env.envs.batch import Outcome
from azul_env.networks.checkpoint import Tensors
from azul_env.support.errors import AzulError
from azul_training.networks.building import Architecture
from azul_training.ppo.config import MOVES, SELF, TrainConfig
from azul_training.runs.metrics import game_measures
from azul_training.runs.torch_glue import DivergenceError, refuse_broken_steps, tensors_of
from azul_training.sb3.advantages import Trajectories, advantages
from azul_training.sb3.callbacks import RunCallback
from azul_training.sb3.models import LOGGED_AS, RunModel
from azul_training.sb3.vec_env import BatchVecEnv


class StockPPO:
    """It has the attributes and methods of `NetworkPPO`."""

    def __init__(self, config: TrainConfig, architecture: Architecture, games: BatchVecEnv) -> None:
        players, length = config.num_players, config.ppo.rollout
        if config.opponents.get(SELF) and length <= players > 2:
            raise AzulError(
                f"ppo.rollout is {length}, but in self-play with {players} players "
                f"it takes {players + 1} steps for a seat to move twice."
            )
        if config.ppo.stagger:
            message = "ppo.stagger has no effect: it is for our own update, not MaskablePPO's."
            warnings.warn(message, stacklevel=2)
        buffer = {"rollout_buffer_class": TurnsBuffer, "rollout_buffer_kwargs": {"env": games}}
        self.model = _TurnsModel(config, architecture, games, **buffer)
        self.network = policy = self.model.policy
        self.optimizer = policy.optimizer
        refuse_broken_steps(self.optimizer)
        if type(policy.action_dist) is MaskableCategoricalDistribution:
            policy.action_dist = _FiniteDistribution(config.setting.num_actions)
        if architecture["name"] == MOVES:
            cast(Any, policy).choose_precision(config.precision)

    def weights(self) -> Tensors:
        return tensors_of(self.network)

    def update(self, callback: RunCallback) -> dict[str, float] | None:
        model = self.model
        model.settings()  # which puts back an `n_steps` that the buffer has no room for
        model.learn(model.n_steps * model.n_envs, callback, reset_num_timesteps=False)
        if not model.rollout_buffer.full:
            return None
        logged = model.logger.name_to_value
        if not math.isfinite(logged["train/loss"]):
            raise DivergenceError
        points = [scores.mean() for scores in model.rollout_buffer.final_scores]
        return {
            "learning_rate": logged["train/learning_rate"],
            "entropy_weight": model.ent_coef,
            "entropy": -logged["train/entropy_loss"],
            **{name: logged[key] for name, key in LOGGED_AS.items()},
            **game_measures(len(points), sum(points)),
        }


class _TurnsModel(RunModel):
    rollout_buffer: "TurnsBuffer"

    def train(self) -> None:
        """MaskablePPO would overlook these settings of a callback, or fail on them."""
        ppo = self.settings()
        self.rollout_buffer.gamma, self.rollout_buffer.gae_lambda = ppo.gamma, ppo.gae_lambda
        if not callable(self.clip_range):
            self.clip_range = FloatSchedule(self.clip_range)
        super().train()


class TurnsBuffer(MaskableRolloutBuffer):
    """A rollout buffer that asks the env who moved, and what every seat earned."""

    def __init__(self, *args: Any, env: BatchVecEnv, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._env = env

    def reset(self) -> None:
        self.outcomes: list[Outcome] = []
        self.final_scores: list[np.ndarray] = []
        super().reset()

    def add(self, *args: Any, **kwargs: Any) -> None:
        super().add(*args, **kwargs)
        self.outcomes.append(self._env.outcome)
        self.final_scores += self._env.final_scores

    def compute_returns_and_advantage(self, last_values: torch.Tensor, dones: np.ndarray) -> None:
        movers, rewards, ended = map(np.stack, zip(*self.outcomes, strict=True))
        values = np.vstack([self.values, last_values.cpu().numpy().ravel()])
        movers = np.vstack([movers, self._env.states()["to_move"]])
        rollout = Trajectories(movers, values, rewards, ended)
        self.advantages = advantages(rollout, self.gamma, self.gae_lambda)
        self.returns = self.advantages + self.values


class _FiniteDistribution(MaskableCategoricalDistribution):
    def proba_distribution(self, action_logits: torch.Tensor) -> Any:
        if not action_logits.detach().amax(-1).isfinite().all():  # before torch's vaguer error
            raise DivergenceError
        return super().proba_distribution(action_logits)
