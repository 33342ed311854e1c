"""`greedy`: the best own projected score after the move; then most tiles on a line; then chance.

`_rank_by_playing` is the definition. `_shortlist` finds the same best drafts without playing them.
"""

import numpy as np
from numpy.typing import NDArray

from azul_env.agents.protocol import Actions, RankingBot, Rows, Streams, draw_best
from azul_env.compiled.jit import compiled, inlined, kernel
from azul_env.compiled.machine import Ints, local_copy, local_ints, lowest_bit, wide
from azul_env.encoding.outlook import groups_on_table
from azul_env.rules.board import floor_cost_in_lane, room_on_line
from azul_env.rules.ending import NO_LINE
from azul_env.rules.heaps import FIELD, ONE_OF_EACH, count_of
from azul_env.rules.projection import project, project_lines
from azul_env.rules.setting import DESTINATIONS, DRAFTS_PER_SOURCE, LINES, MAX_ACTIONS
from azul_env.rules.state import State, States, num_sources
from azul_env.rules.turn import (
    legal_drafts,
    list_actions,
    play_until_deal,
    split_draft,
    takes_marker,
)

_RANKS_PER_POINT = LINES + 1  # in a rank, a point outweighs any number of tiles put on a line

# A source's 30 drafts are ranked side by side, as the 32-bit lanes of vector instructions.
_LANES = 32
_LINE = np.arange(_LANES) % DESTINATIONS
_SHIFT = (np.arange(_LANES) // DESTINATIONS * FIELD).astype(np.uint32)  # to its colour in a heap
_BIT = (1 << np.arange(_LANES)).astype(np.int32)
_ZERO, _ILLEGAL = np.int32(0), np.int32(-9999)


class GreedyBot(RankingBot):
    name = "greedy"

    def choose(self, states: States, rows: Rows, streams: Streams, actions: Actions) -> None:
        _choose(states, rows, streams, actions)

    def _points(self, states: States, legal: Ints, values: Ints) -> NDArray[np.float64]:
        return (values[: _rank_first(states, legal, values)] // _RANKS_PER_POINT).astype(np.float64)


@kernel
def _choose(states: States, rows: Rows, streams: Streams, actions: Actions) -> None:
    legal, ranks = local_ints(MAX_ACTIONS), local_ints(MAX_ACTIONS)
    for row in rows:
        state, mover = states[row], states[row]["to_move"]
        if groups_on_table(state) > 1:
            count = _shortlist(state, legal, ranks)
        else:  # a column or the round's last draft, after which lines are tiled
            count = _rank_by_playing(state, legal, ranks)
        streams[row, mover], actions[row] = draw_best(legal, ranks, count, streams[row, mover])


@kernel
def _rank_first(states: States, legal: Ints, ranks: Ints) -> int:
    return _rank_by_playing(states[0], legal, ranks)


@compiled
def _rank_by_playing(state: State, legal: Ints, ranks: Ints) -> int:
    player, count = wide(state["to_move"]), list_actions(state, legal)
    for index in range(count):
        after, action, fitting = local_copy(state), wide(legal[index]), 0
        if state["on_table"]:
            source, colour, line = split_draft(action)
            taken = count_of(state["sources"][source], colour)
            fitting = min(taken, room_on_line(state, player, line))
        play_until_deal(after, action)
        ranks[index] = _RANKS_PER_POINT * project(after, player)[1] + fitting
    return count


@inlined
def _shortlist(state: State, legal: Ints, ranks: Ints) -> int:
    """List, in rising order, some drafts among which are all the best."""
    player, lanes = wide(state["to_move"]), local_ints(_LANES)
    rooms, gains, falls = local_ints(_LANES), local_ints(_LANES), local_ints(_LANES)
    slots_now = _effects_of_filling(state, player, rooms, gains, falls)
    best, count = _ILLEGAL, 0
    for source in range(num_sources(state)):
        tiles, top = np.uint32(state["sources"][source]), _ILLEGAL
        if tiles == 0:
            continue
        drafts = np.int32(legal_drafts(state, player, source))
        slots = slots_now + (1 if takes_marker(state, source) else 0)
        for lane in range(_LANES):
            taken = np.int32(tiles >> _SHIFT[lane] & 63)
            fitting = min(taken, rooms[lane])
            gain = gains[lane] if taken >= rooms[lane] else _ZERO
            fall = falls[lane] if taken >= rooms[lane] else _ZERO
            cost = floor_cost_in_lane(np.int32(slots + fall + taken - fitting))
            rank = np.int32(_RANKS_PER_POINT * (gain - cost) + fitting)
            lanes[lane] = rank = rank if drafts & _BIT[lane] else _ILLEGAL
            top = max(top, rank)
        if top >= best:
            best, ties = top, 0
            for lane in range(_LANES):
                ties |= _BIT[lane] if lanes[lane] == top else 0
            while ties:
                legal[count], ranks[count] = source * DRAFTS_PER_SOURCE + lowest_bit(ties), top
                ties &= ties - 1
                count += 1
    return count


@inlined
def _effects_of_filling(state: State, player: int, rooms: Ints, gains: Ints, falls: Ints) -> int:
    """For each draft: its line's room, and the points and floor slots that filling it would add.

    Returns the floor slots in use if no further line is filled.
    """
    for lane in range(_LANES):
        rooms[lane], gains[lane], falls[lane] = room_on_line(state, player, _LINE[lane]), 0, 0
    _, points_now, slots_now = project_lines(state, player, NO_LINE, 0)
    fillable = 0
    for line in range(LINES):
        enough = 0  # adding `32 - room` sets a count's top bit if it is at least `room`
        for source in range(num_sources(state)):
            enough |= state["sources"][source] + (32 - wide(rooms[line])) * ONE_OF_EACH
        fillable |= (enough >> 5 & ONE_OF_EACH) << line
    fillable &= wide(state["allowed"][player])
    while fillable:
        lane = lowest_bit(fillable)
        fillable &= fillable - 1
        _, points, slots = project_lines(state, player, _LINE[lane], wide(_SHIFT[lane]) // FIELD)
        gains[lane], falls[lane] = points - points_now, slots - slots_now
    return slots_now
