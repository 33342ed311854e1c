"""`greedy`: the best own projected score after the move; then most tiles on a line; then chance.

`_rank_by_playing` is the definition. `_mark_best_drafts` finds the same ones without playing them.
"""

import numpy as np
from numpy.typing import NDArray

from azul_env.agents.protocol import Actions, RankingBot, Rows, Streams, draw_best
from azul_env.compiled.jit import compiled, inlined, kernel
from azul_env.compiled.machine import Ints, count_bits, local_copy, local_ints, lowest_bit, wide
from azul_env.compiled.vectors import differing_places, greatest
from azul_env.encoding.outlook import groups_on_table
from azul_env.rules.board import floor_cost_in_lane, room_on_line
from azul_env.rules.ending import NO_LINE
from azul_env.rules.heaps import FIELD, ONE_OF_EACH, count_of
from azul_env.rules.playout import draw_action
from azul_env.rules.projection import project, project_lines
from azul_env.rules.setting import DESTINATIONS, FLOOR, LINES, MAX_ACTIONS, MAX_SOURCES
from azul_env.rules.state import EVERY_DRAFT, State, States, mover_of, num_sources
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
_ALL_LANES = MAX_SOURCES * _LANES
_COLOUR, _LINE = np.divmod(np.arange(_LANES), DESTINATIONS)
_SHIFT = (FIELD * _COLOUR).astype(np.uint32)  # to its colour's count in a heap
_ROOM_SHIFT = (3 * _LINE).astype(np.uint32)  # to its line's room, with three bits to a line
_TO_LINES = EVERY_DRAFT - (ONE_OF_EACH << FLOOR)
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
    legal, ranks, best = local_ints(MAX_ACTIONS), local_ints(MAX_ACTIONS), local_ints(MAX_SOURCES)
    for row in rows:
        state, mover = states[row], states[row]["to_move"]
        stream = streams[row, mover]
        if groups_on_table(state) > 1:
            count = _mark_best_drafts(state, best)
            stream, actions[row] = draw_action(best, count, stream)
        else:  # a column or the round's last draft, after which lines are tiled
            count = _rank_by_playing(state, legal, ranks)
            stream, actions[row] = draw_best(legal, ranks, count, stream)
        streams[row, mover] = stream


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
def _mark_best_drafts(state: State, best: Ints) -> int:
    """For each source, a bit for each draft that is among the best of all. Returns how many."""
    player, tops, ranks = mover_of(state), local_ints(_LANES), local_ints(_ALL_LANES)
    rooms, gains, falls = local_ints(_LANES), local_ints(_LANES), local_ints(_LANES)
    slots_now = _effects_of_filling(state, player, rooms, gains, falls)
    for lane in range(_LANES):
        tops[lane] = _ILLEGAL
    stocked = 0
    for source in range(MAX_SOURCES):
        stocked |= (1 if state["sources"][source] else 0) << source
        best[source] = 0

    left = stocked
    while left:
        source = lowest_bit(left)
        left &= left - 1
        tiles, drafts = state["sources"][source], np.int32(legal_drafts(state, player, source))
        slots = slots_now + (1 if takes_marker(state, source) else 0)
        for lane in range(_LANES):
            taken = _field(tiles, _SHIFT[lane], 63)
            fitting = min(taken, rooms[lane])
            gain = gains[lane] if taken >= rooms[lane] else _ZERO
            fall = falls[lane] if taken >= rooms[lane] else _ZERO
            cost = floor_cost_in_lane(np.int32(slots + fall + taken - fitting))
            rank = np.int32(_RANKS_PER_POINT * (gain - cost) + fitting)
            rank = rank if drafts & _BIT[lane] else _ILLEGAL
            ranks[source * _LANES + lane], tops[lane] = rank, max(tops[lane], rank)
    top, count = greatest(tops, _LANES), 0
    for lane in range(_LANES):
        tops[lane] = top
    while stocked:
        source = lowest_bit(stocked)
        stocked &= stocked - 1
        best[source] = ~differing_places(ranks[source * _LANES :], tops, _LANES) & EVERY_DRAFT
        count += count_bits(best[source])
    return count


@inlined
def _effects_of_filling(state: State, player: int, rooms: Ints, gains: Ints, falls: Ints) -> int:
    """For each draft: its line's room, and the points and floor slots that filling it would add.

    Returns the floor slots in use if no further line is filled.
    """
    room_by_line, most_fitting = 0, local_ints(_LANES)
    for line in range(LINES):
        room_by_line |= room_on_line(state, player, line) << 3 * line
    for lane in range(_LANES):
        rooms[lane] = _field(room_by_line, _ROOM_SHIFT[lane], 7)
        gains[lane] = falls[lane] = most_fitting[lane] = 0
    for source in range(num_sources(state)):
        tiles = state["sources"][source]
        for lane in range(_LANES):
            taken = _field(tiles, _SHIFT[lane], 63)
            most_fitting[lane] = max(most_fitting[lane], min(taken, rooms[lane]))
    fillable = wide(state["allowed"][player]) & _TO_LINES
    fillable &= ~differing_places(most_fitting, rooms, _LANES)

    _, points_now, slots_now = project_lines(state, player, NO_LINE, 0)
    while fillable:
        lane = lowest_bit(fillable)
        fillable &= fillable - 1
        _, points, slots = project_lines(state, player, _LINE[lane], _COLOUR[lane])
        gains[lane], falls[lane] = points - points_now, slots - slots_now
    return slots_now


@inlined
def _field(packed: int, shift: int, mask: int) -> np.int32:
    """A shift that is known to be below 32 keeps the lanes 32 bits wide."""
    return np.int32(np.uint32(packed) >> (shift & 31) & mask)
