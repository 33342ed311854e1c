"""Generalised advantage estimation when the seats take turns within one trajectory."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Trajectories(NamedTuple):
    """A rollout of T steps in N games. Row T of `movers` and `values` is the state after it."""

    movers: NDArray[Any]  # (T + 1, N)
    values: NDArray[Any]  # (T + 1, N): the critic's estimate for that mover
    rewards: NDArray[Any]  # (T, N, players)
    ended: NDArray[np.bool_]  # (T, N): the next row belongs to a new game


def advantages(rollout: Trajectories, gamma: float, td_lambda: float) -> NDArray[np.float32]:
    """Each step's advantage for its mover."""
    method = _by_sign if rollout.rewards.shape[2] == 2 else _by_seat
    return method(rollout, gamma, td_lambda).astype(np.float32)


def _by_sign(rollout: Trajectories, gamma: float, td_lambda: float) -> NDArray[np.float64]:
    """With two players, one's value is minus the other's, so every step links to the next."""
    movers, values, rewards, ended = rollout
    found, games = np.zeros(values.shape), np.arange(values.shape[1])
    for step in reversed(range(len(ended))):
        link = gamma * np.where(movers[step + 1] == movers[step], 1, -1) * ~ended[step]
        ahead = values[step + 1] + td_lambda * found[step + 1]
        found[step] = rewards[step, games, movers[step]] + link * ahead - values[step]
    return found[:-1]


def _by_seat(rollout: Trajectories, gamma: float, td_lambda: float) -> NDArray[np.float64]:
    """Link each seat's own decisions. One whose sequel lies beyond the rollout gets 0."""
    movers, values, rewards, ended = rollout
    found, games = np.zeros(ended.shape), np.arange(values.shape[1])
    ahead = np.zeros(rewards.shape[1:])  # each seat's return from here on,
    known = np.zeros(ahead.shape, bool)  # if the rollout tells it
    ahead[games, movers[-1]], known[games, movers[-1]] = gamma * values[-1], True
    for step in reversed(range(len(ended))):
        ahead[ended[step]], known[ended[step]] = 0, True
        ahead += rewards[step]
        mover = games, movers[step]
        found[step] = np.where(known[mover], ahead[mover] - values[step], 0)
        ahead[mover], known[mover] = gamma * (values[step] + td_lambda * found[step]), True
    return found
