"""The record that holds a whole game. Compiled code reads it as `state["floor"][player]`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import compiled
from azul_env.compiled.machine import wide
from azul_env.rules.heaps import ALL_TILES
from azul_env.rules.setting import (
    COLOURS,
    DRAFTS_PER_SOURCE,
    LINES,
    MAX_PLAYERS,
    MAX_SOURCES,
    Setting,
)

State = Any  # one record of STATE
States = NDArray[np.void]  # an array of them

NOBODY = -1
PLAYING, ROW, BLOCKED, ROUND_LIMIT = range(4)
END_REASONS = (None, "row", "blocked", "round_limit")
EVERY_DRAFT = (1 << DRAFTS_PER_SOURCE) - 1

# "Heap" is explained in heaps.py, and "cells" in wall.py.
STATE = np.dtype(
    [
        ("deal_stream", np.uint64),  # the only hidden information
        ("bag", np.int32),  # heap
        ("lid", np.int32),  # heap
        ("sources", np.int32, MAX_SOURCES),  # heaps: the centre, then the factories
        ("floor", np.int32, MAX_PLAYERS),  # heaps
        ("wall", np.int32, MAX_PLAYERS),  # cells that hold a tile
        ("wall_colours", np.int32, (MAX_PLAYERS, COLOURS)),  # cells that hold each colour
        ("allowed", np.int32, MAX_PLAYERS),  # bit `colour * 6 + line`: that colour may go there
        ("score", np.int16, MAX_PLAYERS),
        ("round", np.int16),  # from 1
        ("max_rounds", np.int16),
        ("line_colour", np.int8, (MAX_PLAYERS, LINES)),  # 0 on an empty line
        ("line_count", np.int8, (MAX_PLAYERS, LINES)),
        ("full_lines", np.int8, MAX_PLAYERS),  # bit `line`
        ("floor_slots", np.int8, MAX_PLAYERS),  # slots in use, the marker's included
        ("on_table", np.int8),  # tiles left to draft; 0 until a deal is complete
        ("players", np.int8),
        ("grey", np.bool_),
        ("to_move", np.int8),
        ("starter", np.int8),  # who began this round
        ("marker", np.int8),  # its holder, or NOBODY while it is in the centre
        ("end_reason", np.int8),
    ],
    align=True,
)


def empty_table(setting: Setting, max_rounds: int, first_player: int = 0) -> States:
    """A game before its first deal, as an array of one state."""
    states = np.zeros(1, STATE)
    state = states[0]
    state["players"], state["grey"] = setting.num_players, setting.grey
    state["round"], state["max_rounds"] = 1, max_rounds
    state["to_move"] = state["starter"] = first_player
    state["marker"] = NOBODY
    state["bag"] = ALL_TILES
    state["allowed"] = EVERY_DRAFT
    return states


def setting_of(state: State) -> Setting:
    return Setting(int(state["players"]), "grey" if state["grey"] else "coloured")


@compiled
def player_count(state: State) -> int:
    """With its bounds known, the optimiser does not prepare each loop for hundreds of players."""
    return min(wide(state["players"]) & 7, MAX_PLAYERS)


@compiled
def num_sources(state: State) -> int:
    return 2 * player_count(state) + 2


@compiled
def mover_of(state: State) -> int:
    """The mask changes nothing, but tells the optimiser that a seat is a plain index."""
    return wide(state["to_move"]) & 3


@compiled
def seat_after(state: State, seat: int, steps: int) -> int:
    """The seat that is `steps` further round the table, for up to one lap."""
    later = wide(seat) + steps
    return (later - player_count(state) if later >= player_count(state) else later) & 3


@compiled
def is_over(state: State) -> bool:
    return state["end_reason"] != PLAYING


@compiled
def awaits_deal(state: State) -> bool:
    """There is nothing to draft, no line to place, and a round to come."""
    return not (state["on_table"] or state["full_lines"][mover_of(state)] or is_over(state))
