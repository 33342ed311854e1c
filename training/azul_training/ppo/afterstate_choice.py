"""One step of the `afterstate` policy in a rollout: its moves, and what the update will need."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import inlined, kernel
from azul_env.compiled.machine import Floats, Ints, count_bits, local_floats
from azul_env.encoding.afterstates import Afterstates
from azul_env.networks.afterstate import AfterstateNetwork
from azul_env.rules.setting import MAX_ACTIONS, MAX_PLAYERS
from azul_env.rules.state import States
from azul_training.ppo.config import Reward

# Seats count from the mover.
CHOICE = np.dtype(
    [
        ("action", np.int64),
        ("moves", np.int64),  # how many are kept, the chosen one first
        ("q", np.float32, MAX_PLAYERS),  # the chosen move's value: what it pays, and what follows
        ("paid", np.float32, MAX_PLAYERS),  # the first of those
        ("v", np.float32, MAX_PLAYERS),  # the mean of all moves' values, by their probabilities
    ]
)
KEPT_MOVE = np.dtype(
    [
        ("index", np.int32),  # among the afterstates
        ("logit", np.float32),
        ("log_chance", np.float32),  # of one action that leads there
        ("share", np.float32),  # the probability that it stands for; a choice's shares sum to 1
    ]
)


class Choices(NamedTuple):
    choices: NDArray[np.void]  # (games,) of CHOICE
    moves: NDArray[np.void]  # (kept,) of KEPT_MOVE, game by game
    afterstates: Afterstates  # (kept,)


def choose(
    network: AfterstateNetwork, states: States, draws: Floats, reward: Reward, rare: float
) -> Choices:
    """`draws` has two uniform numbers for each game.

    Most moves are so unlikely that they add next to nothing to the gradient. So of those with a
    probability below `rare` only a sample is kept, each of which stands for `rare`.
    """
    afterstates, starts, outputs = network.evaluate(states)
    choices, moves = np.zeros(len(states), CHOICE), np.empty(len(afterstates), KEPT_MOVE)
    players = int(states["players"][0])
    kept = _choose(
        afterstates,
        starts,
        outputs,
        draws,
        players,
        reward.margin,
        reward.win,
        rare,
        choices,
        moves,
    )
    return Choices(choices, moves[:kept], afterstates.take(moves["index"][:kept]))


@kernel
def _choose(
    afterstates: Afterstates,
    starts: Ints,
    outputs: Floats,
    draws: Floats,
    players: int,
    margin: float,
    win: float,
    rare: float,
    choices: NDArray[np.void],
    moves: NDArray[np.void],
) -> int:
    chances, kept = local_floats(MAX_ACTIONS), 0
    for game in range(len(choices)):
        choice, start, count = choices[game], starts[game], starts[game + 1] - starts[game]
        log_total = _softmax(afterstates[start:], outputs[start:], count, chances)
        chosen, left = 0, draws[game, 0]
        for move in range(count):
            chosen = move if left >= 0 and chances[move] > 0 else chosen
            left -= chances[move]
        choice["action"] = afterstates[start + chosen]["action"]

        for move in range(count):
            after = afterstates[start + move]
            for seat in range(players):
                paid = margin * after["gains"][seat] + win * after["results"][seat]
                value = paid + outputs[start + move, 1 + seat]
                choice["v"][seat] += chances[move] * value
                if move == chosen:
                    choice["q"][seat], choice["paid"][seat] = value, paid

        first, due = kept, draws[game, 1] * rare  # a systematic sample: one in each `rare`
        moves[kept]["index"], moves[kept]["share"] = start + chosen, chances[chosen]
        kept, total = kept + 1, chances[chosen]
        for move in range(count):
            if move != chosen and chances[move] < rare:
                due -= chances[move]
            if move != chosen and (chances[move] >= rare or due < 0):
                due += rare if due < 0 else 0
                moves[kept]["index"], moves[kept]["share"] = start + move, max(chances[move], rare)
                kept, total = kept + 1, total + max(chances[move], rare)
        for each in moves[first:kept]:
            each["logit"] = outputs[each["index"], 0]
            each["log_chance"], each["share"] = each["logit"] - log_total, each["share"] / total
        choice["moves"] = kept - first
    return kept


@inlined
def _softmax(afterstates: Afterstates, outputs: Floats, count: int, chances: Floats) -> float:
    """Write each one's probability, over all actions that lead there. Returns the log-sum-exp."""
    top, total = outputs[0, 0], 0.0
    for move in range(count):
        top = max(top, outputs[move, 0])
    for move in range(count):
        chances[move] = math.exp(outputs[move, 0] - top) * count_bits(afterstates[move]["sources"])
        total += chances[move]
    for move in range(count):
        chances[move] /= total
    return top + math.log(total)
