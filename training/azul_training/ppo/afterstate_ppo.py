"""Masked, clipped PPO for the `afterstate` policy, in the order in which it runs.

The policy has a logit for each legal move alone, which is its mask. The critic values moves, for
each seat, so one piece of code serves any number of players.
"""

import collections
import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3.common.utils import explained_variance, update_learning_rate
from torch import Tensor

from azul_env.agents.protocol import Actions
from azul_env.compiled.machine import Floats
from azul_env.networks.afterstate import GAMES_AT_ONCE, AfterstateNetwork
from azul_env.networks.checkpoint import Checkpoint, Tensors
from azul_env.rules.setting import Setting
from azul_training.ppo.afterstate_choice import Choices, choose
from azul_training.ppo.afterstate_policy import AfterstatePolicy
from azul_training.ppo.algorithm import REPORTED, DivergenceError, PolicyRecipe, TurnsPPO
from azul_training.ppo.callbacks import Relay
from azul_training.ppo.config import Reward, TrainConfig
from azul_training.runs.torch_glue import tensors_of
from azul_training.sb3.vec_env import BatchVecEnv, join_records

_MOST_WEIGHT = 60_000  # what half precision holds; a sound run stays below 10
_MOST_SHIFT = 20  # of a logit within an update, so that its exponential stays finite


class Rollout(NamedTuple):
    """T steps of N games. `steps` and `movers` go on to the state after the last of them."""

    steps: Choices  # with (T + 1) * N choices, step by step
    movers: NDArray[np.int64]  # (T + 1, N)
    rewards: NDArray[np.float64]  # (T, N, players)
    ended: NDArray[np.bool_]  # (T, N): the next step belongs to a new game
    final_scores: list[NDArray[np.int64]]


class AfterstatePPO(TurnsPPO):
    policy: AfterstatePolicy  # type: ignore[assignment]

    def __init__(
        self, config: TrainConfig, architecture: Mapping[str, Any], env: BatchVecEnv
    ) -> None:
        super().__init__(config, architecture, env)
        self._config, self._architecture, self._games = config, architecture, env
        self._threads, self._is_dealt = ThreadPoolExecutor(config.threads), False

    @staticmethod
    def policy_for(
        architecture: Mapping[str, Any], setting: Setting, reward: Reward
    ) -> PolicyRecipe:
        options = {"setting": setting, "architecture": architecture, "reward": reward}
        return AfterstatePolicy, options

    def weights(self) -> Tensors:
        """The table is nearly all of a checkpoint, and plays as well in half precision."""
        return {**super().weights(), "facts": self.policy.facts.detach().half().cpu().numpy()}

    def update(self, rate: float, entropy_weight: float, relay: Relay) -> dict[str, float] | None:
        if (rollout := self._play(relay)) is None:
            return None
        update_learning_rate(self.policy.optimizer, rate)
        measures = self._learn(rollout, entropy_weight)
        for name, key in REPORTED.items():
            self.logger.record(key, measures[name])
        scores = rollout.final_scores
        return {
            "learning_rate": rate,
            "entropy_weight": entropy_weight,
            **measures,
            "games": len(scores),
            "mean_points": float(np.mean(scores)) if scores else math.nan,
        }

    def _play(self, relay: Relay) -> Rollout | None:
        """Compiled code chooses the moves, on the weights as they are now."""
        config, games = self._config, self._games
        if relay.has_callback:  # this deals, the first time
            self._setup_learn(config.ppo.steps_per_update, relay, reset_num_timesteps=False)
        elif not self._is_dealt:
            games.deal()
            self._is_dealt = True
        weights = Checkpoint(config.setting, self._architecture, tensors_of(self.policy))
        network = AfterstateNetwork(weights)

        def choose_for(rows: slice) -> Choices:
            return choose(network, states[rows], draws[rows], config.reward, config.ppo.rare_move)

        shares = [slice(row, row + GAMES_AT_ONCE) for row in range(0, self.n_envs, GAMES_AT_ONCE)]
        parts: list[Choices] = []
        movers, outcomes, final_scores = [], [], []
        relay.on_rollout_start()
        for step in range(self.n_steps + 1):
            states, draws = games.states(), torch.rand(self.n_envs, 2).numpy()
            parts += (self._threads.map if config.threads > 1 else map)(choose_for, shares)
            movers.append(states["to_move"].astype(np.int64))
            if step < self.n_steps:
                actions = np.concatenate([each.choices["action"] for each in parts[-len(shares) :]])
                if not self._step(actions, relay):
                    return None
                outcomes.append(games.outcome)
                final_scores += games.final_scores
        relay.on_rollout_end()
        _, rewards, ended = map(np.stack, zip(*outcomes, strict=True))
        steps = Choices(*map(join_records, zip(*parts, strict=True)))
        return Rollout(steps, np.stack(movers), rewards, ended, final_scores)

    def _step(self, actions: Actions, relay: Relay) -> bool:
        """Whether to go on. Only a user's callback needs observations and infos."""
        self.num_timesteps += self.n_envs
        if relay.has_callback:
            new_obs, rewards, dones, infos = self._games.step(actions)
            self._update_info_buffer(infos, dones)
            relay.update_locals(locals())  # named as in stable-baselines3's own rollouts
        else:
            self._games.play(actions)
        return relay.on_step()

    def _learn(self, rollout: Rollout, entropy_weight: float) -> dict[str, float]:
        ppo, players = self._config.ppo, self._config.num_players
        choices = rollout.steps.choices[: ppo.steps_per_update]
        returns = expected_sarsa_returns(rollout, ppo.gamma, ppo.gae_lambda).reshape(-1, players)
        advantages = returns[:, 0] - choices["v"][:, 0]
        advantages /= advantages.std() + 1e-6
        targets = returns - choices["paid"][:, :players]  # the critic need not learn the rules
        starts = np.cumsum(choices["moves"]) - choices["moves"]

        history = collections.defaultdict(list)
        for _ in range(ppo.epochs):
            for batch in np.random.permutation(len(choices)).reshape(-1, ppo.minibatch):
                log_ratios, entropy, values = self._evaluate(rollout.steps, starts[batch], batch)
                ratios, advantage = log_ratios.exp(), self.policy.as_tensor(advantages[batch])
                clipped = ratios.clamp(1 - ppo.clip, 1 + ppo.clip)
                policy_loss = -torch.min(ratios * advantage, clipped * advantage).mean()
                value_loss = (values - self.policy.as_tensor(targets[batch])).square().mean()
                loss = policy_loss + ppo.value_weight * value_loss - entropy_weight * entropy

                self.policy.optimizer.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(self.policy.parameters(), ppo.max_grad_norm)
                self.policy.optimizer.step()

                with torch.no_grad():
                    history["entropy"].append(entropy.item())
                    history["policy_loss"].append(policy_loss.item())
                    history["value_loss"].append(value_loss.item())
                    history["approx_kl"].append((ratios - 1 - log_ratios).mean().item())
                    history["clip_fraction"].append((ratios != clipped).float().mean().item())
        if not all((each.detach().abs() < _MOST_WEIGHT).all() for each in self.policy.parameters()):
            raise DivergenceError
        measures = {name: float(np.mean(values)) for name, values in history.items()}
        return measures | {
            "explained_variance": explained_variance(choices["q"][:, 0], returns[:, 0])
        }

    def _evaluate(
        self, steps: Choices, starts: NDArray[np.int64], batch: NDArray[np.int64]
    ) -> tuple[Tensor, Tensor, Tensor]:
        """For some steps: the chosen moves' log ratios, the mean entropy, and those moves' values.

        A move's new probability is its old one, times `exp` of its logit's shift, normalised.
        """
        counts, as_tensor = steps.choices["moves"][batch], self.policy.as_tensor
        owners, chosen = np.repeat(np.arange(len(batch)), counts), np.cumsum(counts) - counts
        rows = np.arange(len(owners)) + (starts - chosen)[owners]
        logits, values = self.policy.evaluate_afterstates(steps.afterstates.take(rows))

        old, owner, first = steps.moves.take(rows), as_tensor(owners), as_tensor(chosen)
        shares = as_tensor(old["share"])
        shifts = (logits - as_tensor(old["logit"])).clamp(-_MOST_SHIFT, _MOST_SHIFT)
        totals = logits.new_zeros(len(batch)).index_add(0, owner, shares * shifts.exp())
        log_ratios = shifts - totals.log()[owner]
        log_chances = as_tensor(old["log_chance"]) + log_ratios
        entropy = -(shares * log_ratios.exp() * log_chances).sum() / len(batch)
        return log_ratios[first], entropy, values[first]


def expected_sarsa_returns(rollout: Rollout, gamma: float, td_lambda: float) -> Floats:
    """(T, N, players), from each mover on: `G = r + γ·(V' + λ·(G' − Q'))`.

    `G' − Q'` is what the next move earned beyond its forecast. Unlike GAE's `G' − V'`, it leaves
    out whether that move was a good draw from the policy, so later exploration adds no noise.
    """
    _, movers, rewards, ended, _ = rollout
    players, choices = rewards.shape[2], rollout.steps.choices.reshape(movers.shape)
    seats, movers = np.arange(players), movers[..., None]
    v, q = (np.take_along_axis(choices[name], (seats - movers) % players, 2) for name in "vq")
    returns = q.copy()
    for step in reversed(range(len(ended))):
        ahead = v[step + 1] + td_lambda * (returns[step + 1] - q[step + 1])
        returns[step] = rewards[step] + gamma * ~ended[step, :, None] * ahead
    return np.take_along_axis(returns, (seats + movers) % players, 2)[:-1]
