"""What a network says of each legal move of some games, as one flat list."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import kernel
from azul_env.compiled.machine import Floats, Ints, lowest_bit, wide
from azul_env.encoding.observation import Mask
from azul_env.rules.setting import DRAFTS_PER_SOURCE, Setting
from azul_env.rules.state import States

GAMES_AT_ONCE = 32  # so that their afterstates and the weights stay in the processor's cache

# Records with at least an afterstate's `action` and `sources`, by which one record can stand for
# the same move from several identical factories.
Moves = NDArray[np.void]


class ScoredMoves(NamedTuple):
    moves: Moves  # (moves,)
    starts: Ints  # (games + 1,): game `i` has the moves from `starts[i]` to `starts[i + 1]`
    outputs: Floats  # (moves, at least 1 + players): a logit, then values from the mover's on


Scorer = Callable[[States], ScoredMoves]


def logits_by_action(score: Scorer, states: States, setting: Setting) -> tuple[Floats, Mask]:
    """The logits and the masks, each (games, actions)."""
    shape = len(states), setting.num_actions
    logits, masks = np.zeros(shape, np.float32), np.zeros(shape, np.int8)
    for start in range(0, len(states), GAMES_AT_ONCE):
        _spread(*score(states[start:][:GAMES_AT_ONCE]), logits[start:], masks[start:])
    return logits, masks


@kernel
def _spread(moves: Moves, starts: Ints, outputs: Floats, logits: Floats, masks: Mask) -> None:
    for game in range(len(starts) - 1):
        for move in range(starts[game], starts[game + 1]):
            sources = wide(moves[move]["sources"])
            place = wide(moves[move]["action"]) % DRAFTS_PER_SOURCE
            while sources:
                action = lowest_bit(sources) * DRAFTS_PER_SOURCE + place
                sources &= sources - 1
                logits[game, action], masks[game, action] = outputs[move, 0], 1
