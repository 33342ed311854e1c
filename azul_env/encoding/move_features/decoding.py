"""The way back from an observation to a state, with the observer in seat 0."""

import numpy as np

from azul_env.compiled.jit import compiled, kernel
from azul_env.compiled.machine import Floats, wide
from azul_env.encoding.observation import CELLS
from azul_env.encoding.sections import (
    POINT_UNIT,
    ROUND_UNIT,
    ROUNDS_LEFT_UNIT,
    STARTS,
    SUPPLY_UNIT,
    TILE_UNIT,
    observation_size,
)
from azul_env.rules.board import add_to_line, add_to_wall
from azul_env.rules.heaps import heap_of, size_of
from azul_env.rules.setting import (
    CENTRE,
    COLOURS,
    COLUMNS,
    DEFAULT_MAX_ROUNDS,
    FLOOR_SLOTS,
    LINES,
    TILES_PER_COLOUR,
    Setting,
)
from azul_env.rules.state import ROUND_LIMIT, ROW, State, States, empty_table, num_sources
from azul_env.rules.wall import printed_column
from azul_env.support.errors import AzulError


def decode(observations: Floats, setting: Setting) -> States:
    """The state behind each row. Floor tiles are in the lid, though they keep their slots."""
    if observations.ndim != 2 or observations.shape[1] != observation_size(setting):
        raise AzulError(
            f"An observation of {setting} has {observation_size(setting)} numbers, "
            f"but these have the shape {observations.shape}."
        )
    states = empty_table(setting, DEFAULT_MAX_ROUNDS).repeat(len(observations))
    _decode(np.ascontiguousarray(observations, np.float32), states)
    return states


@kernel
def _decode(observations: Floats, states: States) -> None:
    for row in range(len(states)):
        _read_table(observations[row], states[row])
        for player in range(wide(states[row]["players"])):
            _read_player(observations[row], states[row], player)


@compiled
def _read_table(seen: Floats, state: State) -> None:
    at = STARTS[state["players"]]
    for source in range(num_sources(state)):
        start = at["centre"] if source == CENTRE else at["factories"] + (source - 1) * COLOURS
        state["sources"][source] = _read_heap(seen, start, TILE_UNIT)
        state["on_table"] += size_of(state["sources"][source])
    state["bag"] = _read_heap(seen, at["bag"], SUPPLY_UNIT)
    state["lid"] = _read_heap(seen, at["lid"], SUPPLY_UNIT)
    state["round"] = wide(seen[at["round"]] * ROUND_UNIT)
    state["max_rounds"] = state["round"] + wide(seen[at["rounds_left"]] * ROUNDS_LEFT_UNIT)
    for reason in range(ROW, ROUND_LIMIT + 1):
        if seen[at["end_reason"] + reason - 1]:
            state["end_reason"] = reason


@compiled
def _read_player(seen: Floats, state: State, player: int) -> None:
    at = STARTS[state["players"]]
    if seen[at["to_move"] + player]:
        state["to_move"] = player
    if seen[at["starter"] + player]:
        state["starter"] = player
    if seen[at["marker"] + player]:
        state["marker"] = player
    state["floor_slots"][player] = _read_count(seen[at["floor"] + player], TILE_UNIT, FLOOR_SLOTS)
    state["score"][player] = wide(seen[at["score"] + player] * POINT_UNIT)

    for row in range(LINES):
        for colour in range(COLOURS):
            tiles = seen[at["lines"] + (player * LINES + row) * COLOURS + colour]
            if tiles and not state["line_count"][player, row]:
                add_to_line(state, player, row, colour, _read_count(tiles, TILE_UNIT, row + 1))
            if state["grey"]:
                start = at["wall_colours"] + (player * COLOURS + colour) * CELLS + row * COLUMNS
                for column in range(COLUMNS):
                    if seen[start + column]:
                        add_to_wall(state, player, row, column, colour)
            elif seen[at["wall"] + player * CELLS + row * COLUMNS + printed_column(row, colour)]:
                add_to_wall(state, player, row, printed_column(row, colour), colour)


@compiled
def _read_heap(seen: Floats, start: int, unit: int) -> int:
    heap = 0
    for colour in range(COLOURS):
        heap += heap_of(colour, _read_count(seen[start + colour], unit, TILES_PER_COLOUR))
    return heap


@compiled
def _read_count(value: float, unit: int, most: int) -> int:
    """Counts index tables, so even a made-up observation must give one in range."""
    return wide(min(value * unit, most)) if value > 0 else 0
