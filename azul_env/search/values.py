"""The scale of the bots' values: hundredths of a point, with a won or lost game beyond them all."""

import numpy as np

from azul_env.compiled.jit import compiled, inlined
from azul_env.compiled.machine import wide
from azul_env.rules.ending import standing
from azul_env.rules.state import State

POINT = 100
_WIN_BONUS = 10 * POINT  # what a win adds to the final margin
_CERTAIN = 1 << 24


@compiled
def final_lead(state: State, me: int) -> int:
    """A finished game's margin over the best other player, and the result."""
    rival = 1 if me == 0 else 0
    for player in range(wide(state["players"])):
        if player != me and standing(state, player) > standing(state, rival):
            rival = player
    margin = wide(state["score"][me]) - wide(state["score"][rival])
    return POINT * margin + _WIN_BONUS * np.sign(standing(state, me) - standing(state, rival))


@inlined
def final_value(state: State, me: int) -> int:
    """A finished game's value: a win is above every forecast, and a loss below."""
    lead = final_lead(state, me)
    return lead + _CERTAIN * np.sign(lead)


def split_value(value: int) -> tuple[int, float]:
    """1 for a certain win, -1 for a certain loss or else 0, and the lead in points."""
    result = round(value / _CERTAIN)
    return result, (value - result * _CERTAIN) / POINT


def in_points(values: list[int]) -> list[float]:
    """Each value's lead, kept just below the lead of every move with a better certain result."""
    leads = [split_value(value) for value in values]
    return [
        min([lead, *(other - 1 / POINT for better, other in leads if better > result)])
        for result, lead in leads
    ]
