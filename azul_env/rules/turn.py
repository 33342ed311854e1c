"""The course of play: drafts, which actions are legal, and what follows one."""

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import compiled, inlined
from azul_env.compiled.machine import lowest_bit, wide
from azul_env.rules.board import add_to_floor, add_to_line, room_on_line, take_marker
from azul_env.rules.dealing import deal
from azul_env.rules.ending import (
    NO_LINE,
    add_bonuses,
    charge_floor,
    columns_for_line,
    line_to_place,
    place_on_wall,
    reason_to_end,
    tile_until_choice,
)
from azul_env.rules.heaps import colours_in, count_of, heap_of
from azul_env.rules.setting import CENTRE, COLUMNS, DESTINATIONS, DRAFTS_PER_SOURCE, FLOOR
from azul_env.rules.state import (
    NOBODY,
    State,
    awaits_deal,
    is_over,
    mover_of,
    num_sources,
    player_count,
    seat_after,
)

_EVERY_DESTINATION = (1 << DESTINATIONS) - 1


@compiled
def legal_drafts(state: State, player: int, source: int) -> int:
    """The drafts from one source, as bits `colour * 6 + line`."""
    on_offer = colours_in(state["sources"][source]) * _EVERY_DESTINATION
    return on_offer & wide(state["allowed"][player])


@compiled
def split_action(action: int) -> tuple[int, int]:
    """An action's block and its place there. A small number without a sign divides faster."""
    small = wide(action) & 0xFFFF
    return small // DRAFTS_PER_SOURCE, small % DRAFTS_PER_SOURCE


@compiled
def split_draft(action: int) -> tuple[int, int, int]:
    """A draft's source, colour and line."""
    source, rest = split_action(action)
    return source, rest // DESTINATIONS, rest % DESTINATIONS


@compiled
def takes_marker(state: State, source: int) -> bool:
    return source == CENTRE and state["marker"] == NOBODY


@inlined
def draft(state: State, player: int, source: int, colour: int, line: int) -> None:
    count = count_of(state["sources"][source], colour)
    others = state["sources"][source] - heap_of(colour, count)
    state["sources"][source] = 0
    state["sources"][CENTRE] += others
    state["on_table"] -= count
    if takes_marker(state, source):
        take_marker(state, player)

    fitting = min(count, room_on_line(state, player, line))
    if line != FLOOR:
        add_to_line(state, player, line, colour, fitting)
    add_to_floor(state, player, colour, count - fitting)


@compiled
def first_column_action(state: State) -> int:
    return num_sources(state) * DRAFTS_PER_SOURCE


@compiled
def legal_columns(state: State) -> int:
    """The grey wall's columns that the mover may choose now, as five bits."""
    if state["on_table"] or is_over(state) or not state["grey"]:
        return 0
    player = mover_of(state)
    line = line_to_place(state, player)
    return 0 if line == NO_LINE else columns_for_line(state, player, line)


@inlined
def legal_block(state: State, block: int) -> int:
    """Bit `i` says whether action `30 * block + i` is legal.

    Each source has a block of actions, and the grey wall's columns have the block after those.
    The state must not await a deal. To test that here, for each source, slows playouts by a fifth.
    """
    if block < num_sources(state):
        return legal_drafts(state, mover_of(state), block)
    return legal_columns(state)


@inlined
def is_legal(state: State, action: int) -> bool:
    block, place = split_action(action)
    is_action = 0 <= action < first_column_action(state) + COLUMNS
    return is_action and not awaits_deal(state) and legal_block(state, block) >> place & 1 == 1


@compiled
def list_actions(state: State, actions: NDArray[np.int32]) -> int:
    """Write the legal actions in rising order, and return how many there are."""
    if awaits_deal(state):
        return 0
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
    player = mover_of(state)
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
    starter, players = next_starter(state), player_count(state)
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
