"""The observation and the action mask."""

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import compiled, inlined, kernel
from azul_env.compiled.machine import Floats, wide
from azul_env.compiled.unpacking import unpack
from azul_env.encoding.sections import (
    POINT_UNIT,
    ROUND_UNIT,
    ROUNDS_LEFT_UNIT,
    STARTS,
    SUPPLY_UNIT,
    TILE_UNIT,
    observation_size,
)
from azul_env.rules.drafting import legal_drafts
from azul_env.rules.game import Game, states_of
from azul_env.rules.heaps import FIELD, heap_of
from azul_env.rules.projection import project
from azul_env.rules.setting import CENTRE, COLOURS, COLUMNS, DRAFTS_PER_SOURCE, LINES, Setting
from azul_env.rules.state import ROUND_LIMIT, ROW, State, States, is_over, num_sources, seat_after
from azul_env.rules.tiling import line_to_place
from azul_env.rules.turn import first_column_action, legal_columns
from azul_env.support.errors import whole_number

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


@inlined
def write_mask(state: State, mask: Mask, may_move: bool) -> None:
    for source in range(num_sources(state)):
        drafts = legal_drafts(state, wide(state["to_move"]), source) if may_move else 0
        unpack(mask, source * DRAFTS_PER_SOURCE, drafts, DRAFTS_PER_SOURCE, 1, 1)
    if state["grey"]:
        columns = legal_columns(state) if may_move else 0
        unpack(mask, first_column_action(state), columns, COLUMNS, 1, 1)


@compiled
def write_observation(state: State, observer: int, out: Floats) -> None:
    """Writes every number, so `out` need not be cleared."""
    players = wide(state["players"])
    at, discarded = STARTS[players], wide(state["lid"])
    for place in range(players):
        player = seat_after(state, observer, place)
        _write_player(state, player, place, out)
        discarded += state["floor"][player]
    for factory in range(num_sources(state) - 1):
        tiles = state["sources"][factory + 1]
        unpack(out, at["factories"] + factory * COLOURS, tiles, COLOURS, FIELD, TILE_UNIT)
    unpack(out, at["centre"], state["sources"][CENTRE], COLOURS, FIELD, TILE_UNIT)
    unpack(out, at["bag"], state["bag"], COLOURS, FIELD, SUPPLY_UNIT)
    unpack(out, at["lid"], discarded, COLOURS, FIELD, SUPPLY_UNIT)

    out[at["round"]] = state["round"] / ROUND_UNIT
    out[at["rounds_left"]] = max(state["max_rounds"] - state["round"], 0) / ROUNDS_LEFT_UNIT
    for reason in range(ROW, ROUND_LIMIT + 1):
        out[at["end_reason"] + reason - ROW] = state["end_reason"] == reason
    if state["grey"]:
        placing = 1 << line_to_place(state, wide(state["to_move"])) if legal_columns(state) else 0
        unpack(out, at["placing"], placing, LINES, 1, 1)


@inlined
def _write_player(state: State, player: int, place: int, out: Floats) -> None:
    """`place` is the player's distance from the observer."""
    at = STARTS[state["players"]]
    out[at["to_move"] + place] = state["to_move"] == player
    out[at["starter"] + place] = state["starter"] == player
    out[at["marker"] + place] = state["marker"] == player
    for line in range(LINES):
        tiles = heap_of(state["line_colour"][player, line], state["line_count"][player, line])
        start = at["lines"] + (place * LINES + line) * COLOURS
        unpack(out, start, tiles, COLOURS, FIELD, TILE_UNIT)
    unpack(out, at["wall"] + place * CELLS, state["wall"][player], CELLS, 1, 1)
    out[at["floor"] + place] = state["floor_slots"][player] / TILE_UNIT
    out[at["score"] + place] = state["score"][player] / POINT_UNIT

    wall, score = project(state, player)
    unpack(out, at["projected_wall"] + place * CELLS, wall, CELLS, 1, 1)
    out[at["projected_score"] + place] = score / POINT_UNIT
    if state["grey"]:
        for colour in range(COLOURS):
            start = at["wall_colours"] + (place * COLOURS + colour) * CELLS
            unpack(out, start, state["wall_colours"][player, colour], CELLS, 1, 1)
