"""The compiled step of a match: play the chosen actions, and keep account of points and wins."""

import numpy as np
from numpy.typing import NDArray

from azul_env.agents.protocol import Actions, Rows
from azul_env.arena.tally import SOLE_WIN, SOURCES_OF_POINTS
from azul_env.compiled.jit import compiled, kernel
from azul_env.compiled.machine import count_bits, local_copy, wide
from azul_env.rules.ending import winners
from azul_env.rules.state import State, States, is_over
from azul_env.rules.turn import is_legal, play
from azul_env.rules.wall import bonuses, cell, full_colours, next_new_tile

ALL_LEGAL = -1
SHARE = len(SOURCES_OF_POINTS)  # an account holds the points from each source, and then this
_WALL, _FLOOR, _ROWS, _COLUMNS, _COLOURS = range(SHARE)


@kernel
def advance(states: States, rows: Rows, actions: Actions, accounts: NDArray[np.int64]) -> int:
    """Play in each of `rows`. Returns ALL_LEGAL, or stops at a row whose action is not.

    `accounts[row, seat]` is complete once that game is over.
    """
    for row in rows:
        state = states[row]
        if not is_legal(state, actions[row]):
            return row
        before = local_copy(state)
        play(state, actions[row])
        for seat in range(wide(state["players"])):
            wall, new_wall = wide(before["wall"][seat]), wide(state["wall"][seat])
            while wall != new_wall:
                wall_row, column, points = next_new_tile(wall, new_wall)
                accounts[row, seat, _WALL] += points
                wall |= cell(wall_row, column)
            if is_over(state):
                _close_account(state, seat, accounts[row, seat])
    return ALL_LEGAL


@compiled
def _close_account(state: State, seat: int, account: NDArray[np.int64]) -> None:
    wall, winning = wide(state["wall"][seat]), winners(state)
    account[_ROWS], account[_COLUMNS], account[_COLOURS] = bonuses(wall, full_colours(state, seat))
    gained = account[_WALL] + account[_ROWS] + account[_COLUMNS] + account[_COLOURS]
    account[_FLOOR] = state["score"][seat] - gained  # what it really cost, as a score stops at 0
    account[SHARE] = SOLE_WIN // count_bits(winning) if winning >> seat & 1 else 0
