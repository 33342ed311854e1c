"""The MaskablePPO that a run's callbacks see. What they set on it takes effect, or is warned of."""

import warnings
from collections.abc import Mapping
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

from azul_env.agents.protocol import Actions, Rows
from azul_env.support.errors import AzulError
from azul_training.networks.building import Architecture
from azul_training.ppo.config import Ppo, TrainConfig
from azul_training.runs.soap import Soap
from azul_training.runs.torch_glue import checked_device
from azul_training.sb3.callbacks import RunCallback
from azul_training.sb3.policies import NetworkPolicy
from azul_training.sb3.recipes import recipe_for
from azul_training.sb3.vec_env import BatchVecEnv

_SETTINGS = {  # the model's name for each key of the config's `ppo`
    "minibatch": "batch_size",
    "epochs": "n_epochs",
    "gamma": "gamma",
    "gae_lambda": "gae_lambda",
    "clip": "clip_range",
    "value_weight": "vf_coef",
    "max_grad_norm": "max_grad_norm",
    "entropy": "ent_coef",
}
LOGGED_AS = {  # its name for each column of metrics.csv
    "learning_rate": "train/learning_rate",
    "policy_loss": "train/policy_gradient_loss",
    "value_loss": "train/value_loss",
    "approx_kl": "train/approx_kl",
    "clip_fraction": "train/clip_fraction",
    "explained_variance": "train/explained_variance",
}


class RunModel(MaskablePPO):
    """A whole run looks like one call of `learn`."""

    _without_effect: tuple[str, ...] = ("learning_rate", "n_steps")

    def __init__(
        self, config: TrainConfig, architecture: Architecture, env: BatchVecEnv, **more: Any
    ) -> None:
        kind, options = recipe_for(architecture, config.reward)
        if config.optimiser == "soap":
            if clash := options.keys() & {"optimizer_class", "optimizer_kwargs"}:
                raise AzulError(f"`optimiser: soap` cannot go with policy.options.{min(clash)}.")
            options["optimizer_class"] = Soap
        super().__init__(
            kind,
            env,
            policy_kwargs=options,
            n_steps=config.ppo.rollout,
            learning_rate=config.ppo.learning_rate,
            device=checked_device(config.device),
            **{name: getattr(config.ppo, key) for key, name in _SETTINGS.items()},
            **more,
        )
        self.set_logger(Logger(None, []))
        self._config = config
        self._scheduled = {"ent_coef": self.ent_coef, "lr_schedule": self.lr_schedule}
        self._as_built = {name: getattr(self, name) for name in self._without_effect}

    def follow_schedules(self, done: float) -> None:
        """`done` is the fraction of the run. A value that a callback has set stays as it is."""
        ppo, self._current_progress_remaining = self._config.ppo.at(done), 1 - done
        due = {"ent_coef": ppo.entropy, "lr_schedule": ConstantSchedule(ppo.learning_rate)}
        for name, value in due.items():
            if getattr(self, name) is self._scheduled[name]:
                setattr(self, name, value)
        self._scheduled = due

    def settings(self) -> Ppo:
        """The config's `ppo` as it stands now, after the schedules and any callback."""
        for name, value in self._as_built.items():
            if getattr(self, name) != value:
                advice = " Set lr_schedule." if name == "learning_rate" else ""
                message = f"A callback set model.{name}, which has no effect on this run.{advice}"
                warnings.warn(message, stacklevel=2)
                setattr(self, name, value)
        values = {}
        for key, name in (_SETTINGS | {"learning_rate": "lr_schedule"}).items():
            value = getattr(self, name)
            values[key] = value(self._current_progress_remaining) if callable(value) else value
        return self._config.ppo.model_copy(update=values)

    def _update_current_progress_remaining(self, num_timesteps: int, total_timesteps: int) -> None:
        """`follow_schedules` has done that, by the whole run's steps."""

    def _excluded_save_params(self) -> list[str]:
        """So that what a callback saves is a stock MaskablePPO, without the run's games."""
        buffer = ["rollout_buffer_class", "rollout_buffer_kwargs"]
        ours = ["_config", "_scheduled", "_as_built", "_games"]
        return [*super()._excluded_save_params(), *buffer, *ours]


class NetworkModel(RunModel):
    """Stands for our learner, whose network and optimiser it shares. It learns nothing itself."""

    _without_effect = (
        *RunModel._without_effect,
        *("target_kl", "clip_range_vf", "normalize_advantage"),
    )
    policy: NetworkPolicy  # type: ignore[assignment]

    def __init__(
        self,
        config: TrainConfig,
        architecture: Architecture,
        games: BatchVecEnv,
        network: torch.nn.Module,
        optimizer: torch.optim.Optimizer,
        workers: int,
    ) -> None:
        super().__init__(config, architecture, games)
        self.policy.network, self.policy.optimizer = network, optimizer
        self._games: BatchVecEnv = games
        self._is_dealt, self._workers = False, workers

    @property
    def rollout_buffer(self) -> Any:
        warnings.warn(
            "model.rollout_buffer stays empty, since this learner keeps its rollouts in another "
            "form. Read each step from the callback's `locals`.",
            stacklevel=2,
        )
        return vars(self)["rollout_buffer"]

    @rollout_buffer.setter
    def rollout_buffer(self, buffer: Any) -> None:
        vars(self)["rollout_buffer"] = buffer

    def begin_rollout(self, callback: RunCallback) -> None:
        if callback.is_users:  # this deals, the first time
            steps_left = self._config.steps - self.num_timesteps
            self._setup_learn(steps_left, callback, reset_num_timesteps=False)
        elif not self._is_dealt:
            self._games.deal()
            self._is_dealt = True
        callback.on_rollout_start()

    def play(self, callback: RunCallback, actions: Actions) -> bool:
        """Returns whether to go on. Only a user's callback needs observations and infos."""
        self.num_timesteps += self._workers * self.n_envs
        if callback.is_users:
            new_obs, rewards, dones, infos = self._games.step(actions)
            self._update_info_buffer(infos, dones)
            self._last_obs = new_obs  # type: ignore[assignment]
            step = {"new_obs": new_obs, "rewards": rewards, "dones": dones, "infos": infos}
            callback.update_locals({"actions": actions, **step})
        else:
            self._games.play(actions)
        return callback.on_step()

    def abandon(self, rows: Rows) -> None:
        self._last_obs = self._games.abandon(rows)

    def record(self, measures: Mapping[str, float]) -> None:
        for name, value in measures.items():
            self.logger.record(LOGGED_AS.get(name, f"train/{name}"), value)
