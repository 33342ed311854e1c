"""MaskablePPO on the batched games, one rollout and update at a time."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from stable_baselines3.common.logger import Logger

from azul_env.agents.checkpoint import Checkpoint
from azul_env.envs.batch import Outcome
from azul_env.rules.chance import derive_seed
from azul_env.support.errors import AzulError, quote
from azul_training.policies import blaming, load_tensors, policy_class, tensors_of
from azul_training.ppo.advantages import Trajectories, advantages
from azul_training.ppo.config import SNAPSHOTS, TrainConfig
from azul_training.ppo.inputs import Inputs
from azul_training.ppo.move_policy import MovePolicy
from azul_training.ppo.opponents import SnapshotPool, training_env

_REPORTED = {
    "policy_loss": "train/policy_gradient_loss",
    "value_loss": "train/value_loss",
    "approx_kl": "train/approx_kl",
    "clip_fraction": "train/clip_fraction",
    "explained_variance": "train/explained_variance",
}
_NEVER = 2**62  # as the interval at which SB3 would print its log and clear it
MEASURES = ("learning_rate", "entropy_weight", "entropy", *_REPORTED, "games", "mean_points")


class TurnsBuffer(MaskableRolloutBuffer):
    """A rollout buffer that knows who moved, and what every seat earned."""

    outcomes: list[Outcome]
    next_movers: np.ndarray

    def reset(self) -> None:
        self.outcomes = []
        super().reset()

    def compute_returns_and_advantage(self, last_values: torch.Tensor, dones: np.ndarray) -> None:
        movers, rewards, ended = map(np.stack, zip(*self.outcomes, strict=True))
        values = np.vstack([self.values, last_values.cpu().numpy().ravel()])
        rollout = Trajectories(np.vstack([movers, self.next_movers]), values, rewards, ended)
        self.advantages = advantages(rollout, self.gamma, self.gae_lambda)
        self.returns = self.advantages + self.values


class Learner:
    def __init__(self, config: TrainConfig, inputs: Inputs) -> None:
        self.config, self.steps = config, 0
        self.architecture = inputs.architecture
        self.pool = SnapshotPool(config.snapshots.keep)
        self._env = training_env(config, self.pool, inputs.opponents)
        self.model = self._build_model()
        if inputs.start is not None:
            load_tensors(self.model.policy, inputs.start.tensors)
        self.model.set_logger(Logger(None, []))
        self.model.policy.optimizer.register_step_pre_hook(self._refuse_broken_step)
        self._is_seeded = False

    def checkpoint(self, **notes: Any) -> Checkpoint:
        tensors, notes = tensors_of(self.model.policy), {"steps": self.steps, **notes}
        return Checkpoint(self.config.setting, self.architecture, tensors, notes)

    def update(self, carry_on: Callable[[], bool]) -> dict[str, float] | None:
        """Collect a rollout and learn from it. None if `carry_on` cut it short, unlearnt."""
        ppo, model = self.config.ppo, self.model
        if not self._is_seeded:  # by the step count, so that a resumed run meets new deals
            seed = derive_seed(self.config.seed, "train", self.steps)
            model.set_random_seed(seed % 2**32)
            self._env.seed(seed)
            self._is_seeded = True
        self._take_snapshot_if_due()
        done = min(self.steps / self.config.steps, 1)
        rate = ppo.learning_rate + done * (ppo.final_learning_rate - ppo.learning_rate)
        model.lr_schedule = lambda _: rate
        model.ent_coef = ppo.entropy + done * (ppo.final_entropy - ppo.entropy)

        buffer: Any = model.rollout_buffer
        final_scores: list[np.ndarray] = []

        def after_step(variables: dict[str, Any], _: Any) -> bool:
            buffer.outcomes.append(self._env.outcome)
            buffer.next_movers = self._env.next_movers()
            final_scores.extend(info["scores"] for info in variables["infos"] if info)
            return carry_on()

        with blaming(self.architecture):
            try:
                model.learn(ppo.steps_per_update, after_step, _NEVER, reset_num_timesteps=False)
            except ValueError as error:
                if "to satisfy the constraint" in str(error):  # torch's own check of the logits
                    raise self._divergence() from error
                raise
        if not buffer.full:
            return None
        logged = model.logger.name_to_value
        if not math.isfinite(logged["train/loss"]):
            raise self._divergence()
        self.steps += ppo.steps_per_update
        return {
            "learning_rate": rate,
            "entropy_weight": model.ent_coef,
            "entropy": -logged["train/entropy_loss"],
            **{name: logged[key] for name, key in _REPORTED.items()},
            "games": len(final_scores),
            "mean_points": float(np.mean(final_scores)) if final_scores else math.nan,
        }

    def _take_snapshot_if_due(self) -> None:
        every, stride = self.config.snapshots.every, self.config.ppo.steps_per_update
        if self.config.opponents.get(SNAPSHOTS) and self.steps % every < stride:
            latest = self.pool.members[-1].checkpoint.notes["steps"] if self.pool.members else None
            if latest != self.steps:
                self.pool.add(self.checkpoint())

    def _build_model(self) -> MaskablePPO:
        config, ppo, device = self.config, self.config.ppo, _checked_device(self.config.device)
        kind, options = policy_class(self.architecture, config.setting)
        if kind is MovePolicy:
            automatic = config.precision == "auto" and _bfloat16_is_fast(device)
            options["bfloat16"] = automatic or config.precision == "bfloat16"
        with blaming(self.architecture):
            return MaskablePPO(
                kind,
                self._env,
                n_steps=ppo.rollout,
                batch_size=ppo.minibatch,
                n_epochs=ppo.epochs,
                gamma=ppo.gamma,
                gae_lambda=ppo.gae_lambda,
                clip_range=ppo.clip,
                vf_coef=ppo.value_weight,
                max_grad_norm=ppo.max_grad_norm,
                rollout_buffer_class=TurnsBuffer,
                policy_kwargs=options,
                seed=derive_seed(config.seed, "weights") % 2**32,
                device=device,
            )

    def _refuse_broken_step(self, *_: Any) -> None:
        gradients = [each.grad for each in self.model.policy.parameters() if each.grad is not None]
        if not torch.stack([each.sum() for each in gradients]).isfinite().all():
            raise self._divergence()

    def _divergence(self) -> AzulError:
        return AzulError(
            f"The loss stopped being finite after step {self.steps:,}, so the run stopped. "
            "Its checkpoints are untouched. Try a lower ppo.learning_rate."
        )


def _checked_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.ones(1, device=name).cpu().to(name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0]
        raise AzulError(f"The device {quote(name)} cannot be used here: {cause}") from None


def _bfloat16_is_fast(device: torch.device) -> bool:
    abilities: Any = getattr(torch.cpu, "get_capabilities", dict)()
    return device.type == "cpu" and bool(abilities.get("avx512_bf16"))
