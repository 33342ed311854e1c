"""The first half of an update: play some steps of every game, and work out what each move earned.

The critic values moves, for each seat, so one piece of code serves any number of players.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from azul_env.agents.protocol import Actions
from azul_env.compiled.machine import Floats
from azul_env.networks.scored_moves import Moves
from azul_env.rules.state import States
from azul_training.ppo.loss import Minibatch
from azul_training.ppo.sampling import Choices
from azul_training.runs.torch_glue import as_tensor
from azul_training.sb3.vec_env import BatchVecEnv, join_records

Inputs = tuple[States, Moves, NDArray[np.int64]]  # for `Adapter.evaluate`


class Rollout(NamedTuple):
    """T steps of N games. `states` and `steps` go on to the position after the last of them."""

    states: States  # ((T + 1) * N,), step by step
    steps: Choices  # with as many choices
    rewards: NDArray[np.float64]  # (T, N, players)
    ended: NDArray[np.bool_]  # (T, N): the next step belongs to a new game
    final_scores: list[NDArray[np.int64]]  # (players,) for each game that ended


def play_rollout(
    games: BatchVecEnv,
    length: int,
    choose: Callable[[States], list[Choices]],
    play: Callable[[Actions], bool],
) -> Rollout | None:
    """`choose` answers for the games in parts. If `play` returns False, the rollout is dropped."""
    states, parts, outcomes, final_scores = [], [], [], []
    for step in range(length + 1):
        states.append(games.states())
        chosen = choose(states[-1])
        parts += chosen
        if step < length:  # the last position only gives its values
            if not play(np.concatenate([part.choices["action"] for part in chosen])):
                return None
            outcomes.append(games.outcome)
            final_scores += games.final_scores
    _, rewards, ended = map(np.stack, zip(*outcomes, strict=True))
    steps = Choices(*map(join_records, zip(*parts, strict=True)))
    return Rollout(join_records(states), steps, rewards, ended, final_scores)


def expected_sarsa_returns(rollout: Rollout, gamma: float, td_lambda: float) -> Floats:
    """(T * N, players), from each mover on: `G = r + γ·(V' + λ·(G' − Q'))`.

    `G' − Q'` is what the next move earned beyond its forecast. Unlike GAE's `G' − V'`, it leaves
    out whether that move was a good draw from the policy, so later exploration adds no noise.
    """
    states, steps, rewards, ended, _ = rollout
    _, games, players = rewards.shape
    choices, movers = steps.choices.reshape(-1, games), states["to_move"].reshape(-1, games, 1)
    seats = np.arange(players)
    v, q = (np.take_along_axis(choices[name], (seats - movers) % players, 2) for name in "vq")
    returns = q.copy()
    for step in reversed(range(len(ended))):
        ahead = v[step + 1] + td_lambda * (returns[step + 1] - q[step + 1])
        returns[step] = rewards[step] + gamma * ~ended[step, :, None] * ahead
    return np.take_along_axis(returns, (seats + movers) % players, 2)[:-1].reshape(-1, players)


def minibatches(
    rollout: Rollout, returns: Floats, size: int, device: torch.device
) -> Iterator[tuple[Inputs, Minibatch]]:
    """One pass over the steps, in random order. Each step brings the moves that it kept."""
    (choices, kept, moves), (count, players) = rollout.steps, returns.shape
    advantages = returns[:, 0] - choices["v"][:count, 0]
    advantages /= advantages.std() + 1e-6
    targets = returns - choices["paid"][:count, :players]  # the critic need not learn the rules
    starts = np.cumsum(choices["kept"]) - choices["kept"]

    for steps in np.split(np.random.permutation(count), range(size, count, size)):
        counts = choices["kept"][steps]
        owners, played = np.repeat(np.arange(len(steps)), counts), np.cumsum(counts) - counts
        rows = np.arange(len(owners)) + (starts[steps] - played)[owners]
        old = kept.take(rows)
        arrays = (
            owners, old["logit"], old["log_prob"], old["weight"],
            played, advantages[steps], targets[steps],
        )  # fmt: skip
        inputs = rollout.states.take(steps), moves.take(rows), owners
        yield inputs, Minibatch(*(as_tensor(each, device) for each in arrays))
