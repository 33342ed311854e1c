"""One step of a rollout: the moves drawn, and what the update will need of the others."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import inlined, kernel
from azul_env.compiled.machine import Floats, Ints, count_bits, local_floats
from azul_env.networks.scored_moves import Moves, ScoredMoves
from azul_env.rules.setting import MAX_ACTIONS, MAX_PLAYERS
from azul_training.ppo.config import RewardConfig

# Seats count from the mover.
CHOICE = np.dtype(
    [
        ("action", np.int64),
        ("kept", np.int64),  # how many moves are kept, the chosen one first
        ("q", np.float32, MAX_PLAYERS),  # the chosen move's value: what it pays, and what follows
        ("paid", np.float32, MAX_PLAYERS),  # what it pays at once
        ("v", np.float32, MAX_PLAYERS),  # the mean of all moves' values, by their probabilities
    ]
)
KEPT_MOVE = np.dtype(
    [
        ("index", np.int32),  # among the scored moves
        ("logit", np.float32),
        ("log_prob", np.float32),  # of one action that leads there
        ("weight", np.float32),  # the probability that it stands for; a choice's weights sum to 1
    ]
)


class Choices(NamedTuple):
    choices: NDArray[np.void]  # (games,) of CHOICE
    kept: NDArray[np.void]  # (kept moves,) of KEPT_MOVE, game by game
    moves: Moves  # (kept moves,)


def choose(
    scored: ScoredMoves, draws: Floats, players: int, reward: RewardConfig, rare: float
) -> Choices:
    """Draw a move in each game. `draws`, (games, 2), are uniform numbers.

    Most moves are so unlikely that they add next to nothing to the gradient. So of those with a
    probability below `rare` only a sample is kept, each of which stands for `rare`.
    """
    choices, kept = np.zeros(len(draws), CHOICE), np.empty(len(scored.moves), KEPT_MOVE)
    count = _choose(*scored, draws, players, reward.margin, reward.win, rare, choices, kept)
    return Choices(choices, kept[:count], scored.moves.take(kept["index"][:count]))


@kernel
def _choose(
    moves: Moves,
    starts: Ints,
    outputs: Floats,
    draws: Floats,
    players: int,
    margin: float,
    win: float,
    rare: float,
    choices: NDArray[np.void],
    kept: NDArray[np.void],
) -> int:
    probs, end = local_floats(MAX_ACTIONS), 0
    for game in range(len(choices)):
        choice, start, count = choices[game], starts[game], starts[game + 1] - starts[game]
        log_total = _softmax(moves[start:], outputs[start:], count, probs)
        chosen, left = 0, draws[game, 0]
        for move in range(count):
            chosen = move if left >= 0 and probs[move] > 0 else chosen
            left -= probs[move]
        choice["action"] = moves[start + chosen]["action"]

        for move in range(count):
            each = moves[start + move]
            for seat in range(players):
                paid = margin * each["gains"][seat] + win * each["results"][seat]
                value = paid + outputs[start + move, 1 + seat]
                choice["v"][seat] += probs[move] * value
                if move == chosen:
                    choice["q"][seat], choice["paid"][seat] = value, paid

        first, due = end, draws[game, 1] * rare  # a systematic sample: one in each `rare`
        kept[end]["index"], kept[end]["weight"] = start + chosen, probs[chosen]
        end, total = end + 1, probs[chosen]
        for move in range(count):
            if move != chosen and probs[move] < rare:
                due -= probs[move]
            if move != chosen and (probs[move] >= rare or due < 0):
                due += rare if due < 0 else 0
                kept[end]["index"], kept[end]["weight"] = start + move, max(probs[move], rare)
                end, total = end + 1, total + max(probs[move], rare)
        for each in kept[first:end]:
            each["logit"] = outputs[each["index"], 0]
            each["log_prob"], each["weight"] = each["logit"] - log_total, each["weight"] / total
        choice["kept"] = end - first
    return end


@inlined
def _softmax(moves: Moves, outputs: Floats, count: int, probs: Floats) -> float:
    """Write each move's probability, over all its sources. Returns the log-sum-exp."""
    top, total = outputs[0, 0], 0.0
    for move in range(count):
        top = max(top, outputs[move, 0])
    for move in range(count):
        probs[move] = math.exp(outputs[move, 0] - top) * count_bits(moves[move]["sources"])
        total += probs[move]
    for move in range(count):
        probs[move] /= total
    return top + math.log(total)
