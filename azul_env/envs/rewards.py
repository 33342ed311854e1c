"""The rewards. Each is a return so far, and a step pays what that has grown by."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import compiled, inlined
from azul_env.compiled.machine import local_ints
from azul_env.rules.ending import lead_over_others, share_of_win, winners
from azul_env.rules.projection import project
from azul_env.rules.setting import MAX_PLAYERS
from azul_env.rules.state import NOBODY, State, is_over, player_count
from azul_env.support.errors import AzulError, one_of, quote


class Reward(NamedTuple):
    """What a point of margin is worth, what a sole win is worth, and an offender's return."""

    margin: float
    win: float
    forfeit: float


PlainReward = tuple[float, ...]  # a `Reward` as a plain tuple, which reaches a kernel faster

REWARDS = {
    "win": Reward(margin=0.0, win=1.0, forfeit=-1.0),
    "margin": Reward(margin=1.0, win=0.0, forfeit=-250.0),
}

ACCOUNT = np.dtype(
    [
        ("opening", np.float64, MAX_PLAYERS),  # what each seat's start was worth
        ("paid", np.float64, MAX_PLAYERS),
        ("forfeit", np.int64),  # the seat that played an illegal move, or NOBODY
    ]
)
Account = np.void  # one episode's record of ACCOUNT


def checked_reward(given: object) -> Reward:
    """A reward by its name, or a weighted sum of them such as `{"margin": 0.1, "win": 0.5}`."""
    total = np.zeros(len(Reward._fields))
    for name, weight in given.items() if isinstance(given, Mapping) else [(given, 1)]:
        reward = REWARDS[one_of("reward", name, REWARDS)]
        if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
            raise AzulError(f"The weight of {name} must be 0 or more, not {quote(weight)}.")
        total += np.multiply(reward, float(weight))
    if not total.any():
        raise AzulError(f"The reward {quote(given)} pays nothing. Give margin or win a weight.")
    return Reward(*total.tolist())


@compiled
def open_account(state: State, reward: Reward, account: Account) -> None:
    account["forfeit"] = NOBODY
    _write_worth(state, reward, account["opening"][:])  # the type that `pay` passes
    for seat in range(MAX_PLAYERS):
        account["paid"][seat] = 0


@inlined
def pay(state: State, reward: Reward, account: Account, out: NDArray[np.float64]) -> None:
    """Write what each seat has earned since it was last paid."""
    players = player_count(state)
    if not reward.margin and not is_over(state) and account["forfeit"] == NOBODY:
        for seat in range(players):
            out[seat] = 0
        return
    _write_worth(state, reward, out)
    for seat in range(players):
        if account["forfeit"] == NOBODY:
            earned = out[seat] - account["opening"][seat]
        elif account["forfeit"] == seat:
            earned = reward.forfeit
        else:
            earned = -reward.forfeit / (players - 1)
        out[seat] = earned - account["paid"][seat]
        account["paid"][seat] = earned


@compiled
def _write_worth(state: State, reward: Reward, out: NDArray[np.float64]) -> None:
    """Each seat's lead over the mean of the others, in projected points and in the win."""
    players, scores, total = player_count(state), local_ints(MAX_PLAYERS), 0
    for seat in range(players):
        scores[seat] = project(state, seat)[1] if reward.margin else 0
        total += scores[seat]
    won = winners(state) if is_over(state) else 0
    for seat in range(players):
        out[seat] = lead_over_others(scores[seat], total, players, reward.margin)
        if won:
            out[seat] += lead_over_others(share_of_win(won, seat), 1, players, reward.win)
