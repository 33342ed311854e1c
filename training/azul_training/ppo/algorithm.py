"""sb3-contrib's MaskablePPO for seats that take turns, one rollout and update at a time."""

import contextlib
import math
import pkgutil
import traceback
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.logger import Logger

from azul_env.agents.user import import_object
from azul_env.envs.batch import Outcome
from azul_env.networks.checkpoint import Tensors
from azul_env.networks.policies import POLICIES
from azul_env.rules.chance import derive_seed
from azul_env.rules.setting import Setting
from azul_env.support.errors import AzulError, quote
from azul_training.ppo.advantages import Trajectories, advantages
from azul_training.ppo.callbacks import Relay
from azul_training.ppo.config import Reward, TrainConfig
from azul_training.runs.torch_glue import tensors_of
from azul_training.sb3.vec_env import BatchVecEnv

PolicyRecipe = tuple[type[MaskableActorCriticPolicy], dict[str, Any]]  # a class and its keywords

REPORTED = {
    "policy_loss": "train/policy_gradient_loss",
    "value_loss": "train/value_loss",
    "approx_kl": "train/approx_kl",
    "clip_fraction": "train/clip_fraction",
    "explained_variance": "train/explained_variance",
}
MEASURES = ("learning_rate", "entropy_weight", "entropy", *REPORTED, "games", "mean_points")


class DivergenceError(AzulError):
    """A logit, a loss or a gradient is not finite."""


class TurnsPPO(MaskablePPO):
    """Trains a user's own class. A built-in policy has a subclass, which `POLICIES` names."""

    rollout_buffer: "TurnsBuffer"

    def __init__(
        self, config: TrainConfig, architecture: Mapping[str, Any], env: BatchVecEnv
    ) -> None:
        ppo = config.ppo
        kind, options = self.policy_for(architecture, config.setting, config.reward)
        super().__init__(
            kind,
            env,
            n_steps=ppo.rollout,
            batch_size=ppo.minibatch,
            n_epochs=ppo.epochs,
            gamma=ppo.gamma,
            gae_lambda=ppo.gae_lambda,
            clip_range=ppo.clip,
            vf_coef=ppo.value_weight,
            max_grad_norm=ppo.max_grad_norm,
            rollout_buffer_class=TurnsBuffer,
            rollout_buffer_kwargs={"env": env},
            policy_kwargs=options,
            seed=derive_seed(config.seed, "weights") % 2**32,
            device=_checked_device(config.device),
        )
        self.set_logger(Logger(None, []))
        self.policy.optimizer.register_step_pre_hook(self._refuse_broken_step)
        if type(self.policy.action_dist) is MaskableCategoricalDistribution:
            self.policy.action_dist = _FiniteDistribution(config.setting.num_actions)

    @staticmethod
    def policy_for(architecture: Mapping[str, Any], setting: Setting, _: Reward) -> PolicyRecipe:
        place, _, name = architecture["name"].rpartition(":")
        if place.endswith(".py") and not Path(place).is_file() and Path(Path(place).name).is_file():
            place = Path(place).name  # the project has moved, and is the current folder
        found = import_object(f"{place}:{name}")
        if not (isinstance(found, type) and issubclass(found, MaskableActorCriticPolicy)):
            name = quote(architecture["name"])
            raise AzulError(f"{name} is not a subclass of sb3-contrib's MaskableActorCriticPolicy.")
        return found, dict(architecture.get("options", {}))

    def weights(self) -> Tensors:
        """What a checkpoint holds."""
        return tensors_of(self.policy)

    def update(self, rate: float, entropy_weight: float, relay: Relay) -> dict[str, float] | None:
        """Collect a rollout, learn from it and give `MEASURES`. None if `relay` cut it short."""
        self.lr_schedule, self.ent_coef = lambda _: rate, entropy_weight
        self.learn(self.n_steps * self.n_envs, relay, reset_num_timesteps=False)
        if not self.rollout_buffer.full:
            return None
        logged, scores = self.logger.name_to_value, self.rollout_buffer.final_scores
        if not math.isfinite(logged["train/loss"]):
            raise DivergenceError
        return {
            "learning_rate": rate,
            "entropy_weight": entropy_weight,
            "entropy": -logged["train/entropy_loss"],
            **{name: logged[key] for name, key in REPORTED.items()},
            "games": len(scores),
            "mean_points": float(np.mean(scores)) if scores else math.nan,
        }

    def _excluded_save_params(self) -> list[str]:
        """So that what a callback saves is a stock MaskablePPO, without the run's games."""
        ours = ["rollout_buffer_class", "rollout_buffer_kwargs", "_games", "_threads", "_config"]
        return [*super()._excluded_save_params(), *ours]

    def _refuse_broken_step(self, *_: Any) -> None:
        gradients = [each.grad for each in self.policy.parameters() if each.grad is not None]
        if not torch.stack([each.sum() for each in gradients]).isfinite().all():
            raise DivergenceError


class MlpPPO(TurnsPPO):
    @staticmethod
    def policy_for(architecture: Mapping[str, Any], setting: Setting, _: Reward) -> PolicyRecipe:
        return MaskableActorCriticPolicy, {"net_arch": architecture["layers"]}


def algorithm_for(architecture: Mapping[str, Any]) -> type[TurnsPPO]:
    built_in = POLICIES.get(architecture["name"])
    return pkgutil.resolve_name(f"{__package__}.{built_in.algorithm}") if built_in else TurnsPPO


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


@contextlib.contextmanager
def reporting_user_errors(architecture: Mapping[str, Any]) -> Iterator[None]:
    """Turn what a user's own policy raises into one message, with their line if it has one."""
    place, is_users, name = architecture["name"].rpartition(":")
    try:
        yield
    except Exception as error:
        if not is_users or isinstance(error, AzulError):
            raise
        file = Path(place).name if place.endswith(".py") else f"{place.rpartition('.')[2]}.py"
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f" ({file}, line {at.lineno})" for at in frames if Path(at.filename).name == file]
        cause = f"{type(error).__name__}: {error}{''.join(lines[-1:])}"
        raise AzulError(f"The policy {name} raised {cause}") from error


def _checked_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.ones(1, device=name).cpu().to(name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0]
        raise AzulError(f"The device {quote(name)} cannot be used here: {cause}") from None
