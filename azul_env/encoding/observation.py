"""The observation and the action mask."""

import numpy as np
from numpy.typing import NDArray

from azul_env.encoding.sections import (
    POINT_UNIT,
    ROUND_UNIT,
    ROUNDS_LEFT_UNIT,
    STARTS,
    SUPPLY_UNIT,
    TILE_UNIT,
    observation_size,
)
from azul_env.rules.errors import whole_number
from azul_env.rules.game import Game, states_of
from azul_env.rules.heaps import count_of
from azul_env.rules.jit import compiled, inlined, kernel
from azul_env.rules.machine import lowest_bit, wide
from azul_env.rules.projection import project
from azul_env.rules.setting import CENTRE, COLOURS, COLUMNS, DRAFTS_PER_SOURCE, LINES, Setting
from azul_env.rules.state import State, States, is_over, num_sources, seat_after
from azul_env.rules.tiling import line_to_place
from azul_env.rules.turn import legal_block, legal_columns

Floats = NDArray[np.float32]
Mask = NDArray[np.int8]

CELLS = LINES * COLUMNS
MOVER = -1  # as an observer


def observe(game: Game, seat: int | None = None) -> Floats:
    """The whole public position as `seat` sees it; by default, as the mover does."""
    states = states_of(game)
    seat = MOVER if seat is None else whole_number("seat", seat, 0, game.num_players - 1)
    return encode(states, Setting(game.num_players, game.wall), seat)[0][0]


def action_mask(game: Game) -> Mask:
    """1 for each of the mover's legal actions."""
    return encode(states_of(game), Setting(game.num_players, game.wall))[1][0]


def encode(states: States, setting: Setting, seat: int = MOVER) -> tuple[Floats, Mask]:
    """Each state's observation, and its mover's mask."""
    observations = np.empty((len(states), observation_size(setting)), np.float32)
    masks = np.empty((len(states), setting.num_actions), np.int8)
    _encode(states, seat, observations, masks)
    return observations, masks


@kernel
def _encode(states: States, seat: int, observations: Floats, masks: Mask) -> None:
    for row in range(len(states)):
        observer = wide(states[row]["to_move"]) if seat == MOVER else seat
        write_observation(states[row], observer, observations[row])
        write_mask(states[row], masks[row], not is_over(states[row]))


@compiled
def write_mask(state: State, mask: Mask, may_move: bool) -> None:
    for action in range(len(mask)):
        mask[action] = 0
    if may_move:
        for block in range(num_sources(state) + 1):
            _write_bits(mask, block * DRAFTS_PER_SOURCE, legal_block(state, block))


@compiled
def write_observation(state: State, observer: int, out: Floats) -> None:
    players = wide(state["players"])
    at = STARTS[players]
    for index in range(len(out)):
        out[index] = 0

    discarded = wide(state["lid"])
    for place in range(players):
        player = seat_after(state, observer, place)
        _write_player(state, player, place, out)
        discarded += state["floor"][player]
    for factory in range(num_sources(state) - 1):
        tiles = state["sources"][factory + 1]
        _write_heap(out, at["factories"] + factory * COLOURS, tiles, TILE_UNIT)
    _write_heap(out, at["centre"], state["sources"][CENTRE], TILE_UNIT)
    _write_heap(out, at["bag"], state["bag"], SUPPLY_UNIT)
    _write_heap(out, at["lid"], discarded, SUPPLY_UNIT)

    out[at["round"]] = state["round"] / ROUND_UNIT
    out[at["rounds_left"]] = max(state["max_rounds"] - state["round"], 0) / ROUNDS_LEFT_UNIT
    if is_over(state):
        out[at["end_reason"] + state["end_reason"] - 1] = 1
    if legal_columns(state):
        out[at["placing"] + line_to_place(state, wide(state["to_move"]))] = 1


@inlined
def _write_player(state: State, player: int, place: int, out: Floats) -> None:
    """`place` is the player's distance from the observer."""
    at = STARTS[state["players"]]
    out[at["to_move"] + place] = state["to_move"] == player
    out[at["starter"] + place] = state["starter"] == player
    out[at["marker"] + place] = state["marker"] == player
    for line in range(LINES):
        index = at["lines"] + (place * LINES + line) * COLOURS + state["line_colour"][player, line]
        out[index] = state["line_count"][player, line] / TILE_UNIT
    _write_bits(out, at["wall"] + place * CELLS, wide(state["wall"][player]))
    out[at["floor"] + place] = state["floor_slots"][player] / TILE_UNIT
    out[at["score"] + place] = state["score"][player] / POINT_UNIT

    wall, score = project(state, player)
    _write_bits(out, at["projected_wall"] + place * CELLS, wall)
    out[at["projected_score"] + place] = score / POINT_UNIT
    if state["grey"]:
        for colour in range(COLOURS):
            start = at["wall_colours"] + (place * COLOURS + colour) * CELLS
            _write_bits(out, start, wide(state["wall_colours"][player, colour]))


@inlined
def _write_heap(out: Floats, start: int, heap: int, unit: int) -> None:
    for colour in range(COLOURS):
        out[start + colour] = count_of(heap, colour) / unit


@inlined
def _write_bits(out: Floats | Mask, start: int, bits: int) -> None:
    while bits:
        out[start + lowest_bit(bits)] = 1
        bits &= bits - 1
