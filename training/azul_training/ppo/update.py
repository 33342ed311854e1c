"""Our PPO, for any network: a rollout, and then gradient steps on its loss."""

import collections
import functools
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from stable_baselines3.common.utils import explained_variance, update_learning_rate

from azul_env.networks.checkpoint import Tensors
from azul_env.networks.scored_moves import GAMES_AT_ONCE, Scorer
from azul_env.rules.state import States
from azul_training.networks.adapters import FactsAdapter, adapt
from azul_training.networks.building import Architecture, build_network
from azul_training.networks.parity import check_parity, compile_network
from azul_training.ppo.config import AFTERSTATE, Ppo, TrainConfig
from azul_training.ppo.group import Group
from azul_training.ppo.loss import loss_terms, total_loss
from azul_training.ppo.rollout import Rollout, expected_sarsa_returns, minibatches, play_rollout
from azul_training.ppo.sampling import Choices, choose
from azul_training.runs.metrics import game_measures
from azul_training.runs.soap import Soap
from azul_training.runs.torch_glue import (
    DivergenceError,
    checked_device,
    refuse_broken_steps,
    tensors_of,
)
from azul_training.sb3.callbacks import RunCallback
from azul_training.sb3.models import NetworkModel
from azul_training.sb3.vec_env import BatchVecEnv

_MOST_WEIGHT = 60_000  # what half precision holds; a sound run stays below 10
_COUNTS = ("envs", "rollout", "minibatch", "epochs")  # the keys of `Ppo` that are whole numbers


class NetworkPPO:
    def __init__(
        self, config: TrainConfig, architecture: Architecture, games: BatchVecEnv, group: Group
    ) -> None:
        self._group, self._rollouts = group, 0
        self._config, self._games, self._device = config, games, checked_device(config.device)
        self.network = build_network(architecture, config.setting).to(self._device)
        self.optimizer = (
            Soap(self.network.parameters())
            if config.optimiser == "soap"
            else torch.optim.Adam(self.network.parameters(), eps=1e-6, fused=True)
        )
        refuse_broken_steps(self.optimizer)
        self.model = NetworkModel(
            config, architecture, games, self.network, self.optimizer, group.size
        )
        self._adapter = adapt(self.network, config.setting)
        self._is_compiled = architecture["name"] == AFTERSTATE
        if self._is_compiled:
            check_parity(self._adapter)
        # To leave out rare moves saves time only for a network that reads one move at a time.
        self._rare = config.ppo.rare_move if isinstance(self._adapter, FactsAdapter) else 0.0
        self._map = ThreadPoolExecutor(config.threads).map if config.threads > 1 else map

    def weights(self) -> Tensors:
        """For a checkpoint. The built-in table is nearly all of one, and half precision will do."""
        tensors = tensors_of(self.network)
        if self._is_compiled:
            return {**tensors, "facts": tensors["facts"].astype(np.float16)}
        return tensors

    def update(self, callback: RunCallback) -> dict[str, float] | None:
        """Returns its measures, or None if `callback` cut the rollout short."""
        self.network.eval()
        score = (
            compile_network(self._adapter).evaluate if self._is_compiled else self._adapter.score
        )
        self.model.begin_rollout(callback)
        rollout = play_rollout(
            self._games,
            self._config.ppo.rollout,
            functools.partial(self._choose, score),
            functools.partial(self.model.play, callback),
        )
        if rollout is None:
            return None
        callback.on_rollout_end()
        self._stagger()
        self._group.align(list(self.network.parameters()))
        measures = self._learn(rollout, self._settings())
        means = self._group.gather(list(measures.values())).mean(0)
        self.model.record(measures := dict(zip(measures, means.tolist(), strict=True)))
        points = [scores.mean() for scores in rollout.final_scores]
        return measures | game_measures(*self._group.gather([len(points), sum(points)]).sum(0))

    def _stagger(self) -> None:
        """After each of the first rollouts, start some of the games again.

        Games that start together stay in step for long, since all are about equally long. Each
        update would then see only one stage of the game.
        """
        self._rollouts += 1
        parts = math.ceil(self._config.ppo.stagger / self._config.ppo.rollout)
        if self._rollouts < parts:
            self.model.abandon(np.arange(self._rollouts, self._games.num_envs, parts))

    def _settings(self) -> Ppo:
        """As worker 0's callbacks have left them."""
        ppo = self.model.settings()
        keys, values = zip(*ppo, strict=True)
        first = dict(zip(keys, self._group.gather(values)[0].tolist(), strict=True))
        return ppo.model_copy(update=first | {key: int(first[key]) for key in _COUNTS})

    def _choose(self, score: Scorer, states: States) -> list[Choices]:
        config, draws = self._config, torch.rand(len(states), 2).numpy()
        size = GAMES_AT_ONCE if self._is_compiled else len(states)

        def choose_part(start: int) -> Choices:
            rows, players = slice(start, start + size), config.num_players
            return choose(score(states[rows]), draws[rows], players, config.reward, self._rare)

        starts = range(0, len(states), size)
        return list((self._map if self._is_compiled else map)(choose_part, starts))

    def _learn(self, rollout: Rollout, ppo: Ppo) -> dict[str, float]:
        self.network.train()
        update_learning_rate(self.optimizer, ppo.learning_rate)
        returns = expected_sarsa_returns(rollout, ppo.gamma, ppo.gae_lambda)
        size = math.ceil(ppo.minibatch * self._games.num_envs / ppo.envs)  # this worker's part
        history = collections.defaultdict(list)
        for _ in range(ppo.epochs):
            for inputs, batch in minibatches(rollout, returns, size, self._device):
                terms = loss_terms(*self._adapter.evaluate(*inputs), batch, ppo)
                self.optimizer.zero_grad()
                total_loss(terms).backward()
                self._group.average_gradients(self.network.parameters())
                torch.nn.utils.clip_grad_norm_(self.network.parameters(), ppo.max_grad_norm)
                self.optimizer.step()
                for name, term in terms.items():
                    history[name].append(term.value.item())
        if not all(
            (each.detach().abs() < _MOST_WEIGHT).all() for each in self.network.parameters()
        ):
            raise DivergenceError

        forecasts = rollout.steps.choices["q"][: len(returns), 0]
        return {
            "learning_rate": ppo.learning_rate,
            "entropy_weight": ppo.entropy,
            **{name: float(np.mean(values)) for name, values in history.items()},
            "explained_variance": explained_variance(forecasts, returns[:, 0]),
        }
