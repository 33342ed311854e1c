"""The course of play: which actions are legal, and what follows one."""

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import compiled, inlined
from azul_env.compiled.machine import lowest_bit, wide
from azul_env.rules.dealing import deal
from azul_env.rules.drafting import draft, legal_drafts, split_draft
from azul_env.rules.ending import add_bonuses, reason_to_end
from azul_env.rules.setting import DRAFTS_PER_SOURCE
from azul_env.rules.state import NOBODY, State, is_over, num_sources, seat_after
from azul_env.rules.tiling import (
    NO_LINE,
    charge_floor,
    columns_for_line,
    line_to_place,
    place_on_wall,
    tile_until_choice,
)


@compiled
def first_column_action(state: State) -> int:
    return num_sources(state) * DRAFTS_PER_SOURCE


@compiled
def legal_columns(state: State) -> int:
    """The grey wall's columns that the mover may choose now, as five bits."""
    if state["on_table"] or is_over(state):
        return 0
    player = wide(state["to_move"])
    line = line_to_place(state, player)
    return 0 if line == NO_LINE else columns_for_line(state, player, line)


@inlined
def legal_block(state: State, block: int) -> int:
    """Bit `i` says whether action `30 * block + i` is legal.

    Each source has a block of actions, and the grey wall's columns have the block after those.
    """
    if block < num_sources(state):
        return legal_drafts(state, wide(state["to_move"]), block)
    return legal_columns(state)


@compiled
def is_legal(state: State, action: int) -> bool:
    block, place = action // DRAFTS_PER_SOURCE, action % DRAFTS_PER_SOURCE
    return 0 <= block <= num_sources(state) and legal_block(state, block) >> place & 1 == 1


@compiled
def list_actions(state: State, actions: NDArray[np.int32]) -> int:
    """Write the legal actions in rising order, and return how many there are."""
    count = 0
    for block in range(num_sources(state) + 1):
        legal = legal_block(state, block)
        while legal:
            actions[count] = block * DRAFTS_PER_SOURCE + lowest_bit(legal)
            legal &= legal - 1  # clears the lowest bit
            count += 1
    return count


@compiled
def play(state: State, action: int) -> None:
    """Play a legal action, and all that follows from it until somebody must move."""
    if play_until_deal(state, action):
        deal(state)


@compiled
def play_until_deal(state: State, action: int) -> bool:
    """Like `play`, but stop short of the unknown. True if the next round awaits its deal."""
    player = wide(state["to_move"])
    if state["on_table"]:
        source, colour, line = split_draft(action)
        draft(state, player, source, colour, line)
        if state["on_table"]:
            state["to_move"] = seat_after(state, player, 1)
            return False
    else:
        place_on_wall(
            state, player, line_to_place(state, player), action - first_column_action(state)
        )
        if tile_until_choice(state, player):
            return False
    return _finish_round(state)


@compiled
def next_starter(state: State) -> int:
    return wide(state["starter"] if state["marker"] == NOBODY else state["marker"])


@compiled
def _finish_round(state: State) -> bool:
    """Tile, score and end the round, unless a player must choose a column first."""
    starter, players = next_starter(state), wide(state["players"])
    for turn in range(players):
        player = seat_after(state, starter, turn)
        if tile_until_choice(state, player):
            state["to_move"] = player
            return False
    for player in range(players):
        charge_floor(state, player)
    state["to_move"], state["marker"] = starter, NOBODY

    state["end_reason"] = reason_to_end(state)
    if is_over(state):
        for player in range(players):
            add_bonuses(state, player)
        return False
    state["round"] += 1
    state["starter"] = starter
    return True
