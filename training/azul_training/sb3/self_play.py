"""Self-play for stock MaskablePPO, which learns from one seat: the others are its own snapshots."""

import collections
import copy
from typing import Any

import torch
from stable_baselines3.common.callbacks import BaseCallback

from azul_env.support.errors import AzulError, quote, whole_number
from azul_training.sb3.models import RunModel
from azul_training.sb3.stock_model import StockAgent


class Snapshot(StockAgent):
    """A model as it was at one time. It draws its moves, as the learner does."""


class SelfPlay(BaseCallback):
    """Every `every` steps, this adds a snapshot of the model to its env's pool of opponents.

    The latest `keep` snapshots play `fraction` of the episodes, and the env's own `opponent` plays
    the rest.
    """

    def __init__(self, every: int = 10_000, keep: int = 2, fraction: float = 1.0) -> None:
        super().__init__()
        if not isinstance(fraction, int | float) or not 0 < fraction <= 1:
            raise AzulError(f"fraction must be above 0 and at most 1, not {quote(fraction)}.")
        self._every, self._fraction = whole_number("every", every, 1), fraction
        self._snapshots = collections.deque[Snapshot](maxlen=whole_number("keep", keep, 1))

    def _on_training_start(self) -> None:
        if isinstance(self.model, RunModel):
            raise AzulError("SelfPlay is for stock MaskablePPO. In a config, set `opponents`.")
        self._opponent = self.training_env.get_attr("opponent", 0)[0]
        self._add_snapshot()

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps >= self._due:
            self._add_snapshot()

    def _on_step(self) -> bool:
        return True

    def _add_snapshot(self) -> None:
        model, frozen = self.model, copy.copy(self.model)
        with torch.random.fork_rng(devices=[]):  # new weights draw random numbers
            spaces = model.observation_space, model.action_space
            frozen.policy = model.policy_class(*spaces, model.lr_schedule, **model.policy_kwargs)
        frozen.policy.load_state_dict(model.policy.state_dict())
        normaliser = copy.deepcopy(model.get_vec_normalize_env())
        name = f"step {model.num_timesteps}"
        self._snapshots.append(Snapshot(frozen, name, normaliser=normaliser, temperature=1))
        self.training_env.env_method("set_opponent", self._with_snapshots(self._opponent))
        self._due = model.num_timesteps + self._every

    def _with_snapshots(self, opponent: Any) -> Any:
        if isinstance(opponent, list):  # one for each seat
            return [self._with_snapshots(each) for each in opponent]
        pool = opponent if isinstance(opponent, dict) else {opponent: 1}
        others = {
            each: weight for each, weight in pool.items() if not isinstance(each, Snapshot | None)
        }
        rest = (1 - self._fraction) / (sum(others.values()) or 1)
        snapshots = dict.fromkeys(self._snapshots, self._fraction / len(self._snapshots))
        return {each: rest * weight for each, weight in others.items()} | snapshots
