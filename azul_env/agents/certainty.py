"""Values that put a won game above every forecast and a lost one below, whatever the margin."""

import numpy as np

from azul_env.agents.evaluation import POINT, final_lead
from azul_env.rules.jit import inlined
from azul_env.rules.state import State

_CERTAIN = 1 << 24


@inlined
def final_value(state: State, me: int) -> int:
    """The value of a finished game."""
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
