"""The observation and the action mask: their layout, how they are written, and the way back.

The layout, the bounds and the manual's page all come from `TABLE`.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import compiled, inlined, kernel
from azul_env.compiled.machine import Floats, lowest_bit, wide
from azul_env.compiled.unpacking import spread_rows, unpack, unpack_rows
from azul_env.encoding.outlook import accepts
from azul_env.rules.board import add_to_line, add_to_wall
from azul_env.rules.ending import line_to_place
from azul_env.rules.game import Game, states_of
from azul_env.rules.heaps import ALL_TILES, FIELD, count_of, heap_of, size_of
from azul_env.rules.projection import project
from azul_env.rules.setting import (
    CENTRE,
    COLOURS,
    COLUMNS,
    DEFAULT_MAX_ROUNDS,
    DRAFTS_PER_SOURCE,
    FACTORY_SIZE,
    FLOOR_SLOTS,
    LINES,
    MAX_PLAYERS,
    MOST_ROUNDS,
    SETTINGS,
    Setting,
)
from azul_env.rules.state import (
    EVERY_DRAFT,
    NOBODY,
    ROUND_LIMIT,
    ROW,
    State,
    States,
    empty_table,
    is_over,
    mover_of,
    num_sources,
    player_count,
    seat_after,
)
from azul_env.rules.turn import first_column_action, legal_columns, legal_drafts
from azul_env.rules.wall import allowed_columns
from azul_env.support.errors import AzulError, whole_number

# A section holds its counts divided by a unit, which keeps them near 1 for a network.
# Units are powers of two, so float32 loses nothing.
TILE_UNIT, SUPPLY_UNIT, POINT_UNIT, ROUND_UNIT, ROUNDS_LEFT_UNIT = 4, 16, 32, 8, 64
_MOST_POINTS = 1_500  # above a position's 1,000 and all that a wall can add

Mask = NDArray[np.int8]

CELLS = LINES * COLUMNS
_FEWEST_FACTORIES = 5  # as many as there are colours
_ANY_ROOM = size_of(ALL_TILES)  # in the centre, the bag or the lid
MOVER = -1  # as an observer


class Entry(NamedTuple):
    """One row of the table. In a shape, "F" counts the factories and "P" the players."""

    name: str
    shape: tuple[int | str, ...]
    meaning: str
    unit: int = 1
    high: int = 1
    low: int = 0
    grey_only: bool = False


TABLE = (
    Entry("factories", ("F", 5), "tiles of each colour", TILE_UNIT, 4),
    Entry("centre", (5,), "tiles of each colour", TILE_UNIT, 20),
    Entry("bag", (5,), "tiles of each colour", SUPPLY_UNIT, 20),
    Entry("lid", (5,), "tiles of each colour, with those on the floors", SUPPLY_UNIT, 20),
    Entry("to_move", ("P",), "1 for the mover"),
    Entry("starter", ("P",), "1 for the player who began this round"),
    Entry("marker", ("P",), "1 for its holder; all 0 while it is in the centre"),
    Entry("round", (1,), "the round, from 1", ROUND_UNIT, MOST_ROUNDS),
    Entry("rounds_left", (1,), "rounds allowed after this one", ROUNDS_LEFT_UNIT, MOST_ROUNDS),
    Entry("end_reason", (3,), "1 for row, blocked or round_limit; all 0 until the end"),
    Entry("lines", ("P", 5, 5), "tiles by line and colour", TILE_UNIT, 5),
    Entry("wall", ("P", 5, 5), "1 for a tile, by row and column"),
    Entry("floor", ("P",), "slots in use, the marker's included", TILE_UNIT, 7),
    Entry("score", ("P",), "points", POINT_UNIT, _MOST_POINTS),
    Entry("projected_wall", ("P", 5, 5), "the wall if the round were scored now"),
    Entry("projected_score", ("P",), "the score likewise", POINT_UNIT, _MOST_POINTS, -14),
    Entry("wall_colours", ("P", 5, 5, 5), "1 by colour, row and column", grey_only=True),
    Entry("placing", (5,), "1 for the line whose column the mover must choose", grey_only=True),
)


class Section(NamedTuple):
    """A named part of the observation: `observation[..., slice].reshape(shape)`."""

    slice: slice
    shape: tuple[int, ...]


def observation_sections(num_players: int = 2, wall: str = "coloured") -> dict[str, Section]:
    """Each section's place in the flat observation. Players are listed from the observer on."""
    setting = Setting.checked(num_players, wall)
    sizes = {"F": setting.factories, "P": setting.num_players}
    sections, start = {}, 0
    for entry in TABLE:
        if setting.grey or not entry.grey_only:
            shape = tuple(sizes[size] if isinstance(size, str) else size for size in entry.shape)
            sections[entry.name] = Section(slice(start, start + math.prod(shape)), shape)
            start += math.prod(shape)
    return sections


@functools.cache
def observation_size(setting: Setting) -> int:
    return max(section.slice.stop for section in observation_sections(*setting).values())


def observation_bounds(setting: Setting) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    low, high = np.zeros((2, observation_size(setting)), np.float32)
    sections = observation_sections(*setting)
    for entry in TABLE:
        if entry.name in sections:
            low[sections[entry.name].slice] = entry.low / entry.unit
            high[sections[entry.name].slice] = entry.high / entry.unit
    return low, high


def _starts() -> NDArray[np.void]:
    starts = np.zeros(MAX_PLAYERS + 1, [(entry.name, np.uint16) for entry in TABLE])
    for setting in SETTINGS:  # the grey wall's own sections come last, so both walls agree
        for name, section in observation_sections(*setting).items():
            starts[setting.num_players][name] = section.slice.start
    return starts


STARTS = _starts()  # for compiled code: `STARTS[players]["bag"]` is where that section begins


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
    mover, allowed = mover_of(state), EVERY_DRAFT if may_move and state["on_table"] else 0
    for source in range(num_sources(state)):
        drafts = legal_drafts(state, mover, source) & allowed
        unpack(mask, source * DRAFTS_PER_SOURCE, drafts, DRAFTS_PER_SOURCE, 1, 1)
    if state["grey"]:
        columns = legal_columns(state) if may_move else 0
        unpack(mask, first_column_action(state), columns, COLUMNS, 1, 1)


@compiled
def write_observation(state: State, observer: int, out: Floats) -> None:
    """Writes every number, so `out` need not be cleared."""
    players = player_count(state)
    write_position(state, players, observer, out)
    for place in range(players):
        wall, score = project(state, seat_after(state, observer, place))
        write_projection(players, place, wall, score, out)


@inlined
def write_projection(players: int, place: int, wall: int, score: int, out: Floats) -> None:
    """`place` is the player's distance from the observer."""
    at = STARTS[players]
    unpack(out, at["projected_wall"] + place * CELLS, wall, CELLS, 1, 1)
    out[at["projected_score"] + place] = _in_units(score, POINT_UNIT)


@inlined
def write_position(state: State, players: int, observer: int, out: Floats) -> None:
    """All of the observation but the projections. A constant `players` fixes the layout."""
    at, sources, discarded = STARTS[players], state["sources"], wide(state["lid"])
    more = 2 * players + 1 - _FEWEST_FACTORIES
    unpack_rows(out, at["factories"], sources[1:], _FEWEST_FACTORIES, FIELD, TILE_UNIT)
    if more:  # the last five, of which some are written again
        start = at["factories"] + more * COLOURS
        unpack_rows(out, start, sources[1 + more :], _FEWEST_FACTORIES, FIELD, TILE_UNIT)
    unpack(out, at["centre"], sources[CENTRE], COLOURS, FIELD, TILE_UNIT)
    unpack(out, at["bag"], state["bag"], COLOURS, FIELD, SUPPLY_UNIT)
    for player in range(players):
        discarded += state["floor"][player]
    unpack(out, at["lid"], discarded, COLOURS, FIELD, SUPPLY_UNIT)

    # Three sections at once. What runs past their end is overwritten by those that follow.
    seats = _seen_from(state, observer, state["to_move"])
    seats |= _seen_from(state, observer, state["starter"]) << players
    seats |= _seen_from(state, observer, state["marker"]) << 2 * players
    unpack(out, at["to_move"], seats, 16, 1, 1)
    out[at["round"]] = _in_units(state["round"], ROUND_UNIT)
    rounds_left = max(state["max_rounds"] - state["round"], 0)
    out[at["rounds_left"]] = _in_units(rounds_left, ROUNDS_LEFT_UNIT)
    unpack(out, at["end_reason"], 1 << wide(state["end_reason"]) >> ROW, ROUND_LIMIT, 1, 1)

    for place in range(players):
        _write_board(state, seat_after(state, observer, place), at, place, out)
    if state["grey"]:
        placing = 1 << line_to_place(state, wide(state["to_move"])) if legal_columns(state) else 0
        unpack(out, at["placing"], placing, LINES, 1, 1)


@inlined
def _write_board(state: State, player: int, at: np.void, place: int, out: Floats) -> None:
    colours, counts = state["line_colour"][player], state["line_count"][player]
    spread_rows(out, at["lines"] + place * CELLS, colours, counts, LINES, TILE_UNIT)
    unpack(out, at["wall"] + place * CELLS, state["wall"][player], CELLS, 1, 1)
    out[at["floor"] + place] = _in_units(state["floor_slots"][player], TILE_UNIT)
    out[at["score"] + place] = _in_units(state["score"][player], POINT_UNIT)
    if state["grey"]:
        for colour in range(COLOURS):
            start = at["wall_colours"] + (place * COLOURS + colour) * CELLS
            unpack(out, start, state["wall_colours"][player, colour], CELLS, 1, 1)


@compiled
def _seen_from(state: State, observer: int, seat: int) -> int:
    """A bit at the seat's distance from the observer, or none for NOBODY."""
    distance = seat_after(state, player_count(state) - observer, wide(seat))
    return 0 if seat == NOBODY else 1 << distance


@compiled
def _in_units(count: int, unit: int) -> np.float32:
    return np.float32(count) / np.float32(unit)


def decode(observations: NDArray[Any], setting: Setting) -> States:
    """Each row's state, with the observer in seat 0. Floor tiles keep their slots, in the lid.

    Libraries probe networks with zeros and noise, so any numbers give a state that kernels can
    trust: counts are rounded into their range, and tiles that would break a rule are left out.
    Like the afterstate of a round's last move, such a state may have no legal move.
    """
    size = observation_size(setting)
    if observations.shape[1:] != (size,) or observations.dtype.kind not in "biuf":
        raise AzulError(
            f"An observation of {setting} has {size} real numbers, but these are "
            f"{observations.dtype} of the shape {observations.shape}."
        )
    states = empty_table(setting, DEFAULT_MAX_ROUNDS).repeat(len(observations))
    with np.errstate(over="ignore"):
        _decode(np.require(observations, np.float32, ["C", "A", "W"]), states)
    return states


@kernel
def _decode(observations: Floats, states: States) -> None:
    """Each state's bag starts with all tiles, and every tile that is read comes out of it."""
    for row in range(len(states)):
        _read_table(observations[row], states[row])
        for player in range(player_count(states[row])):
            _read_player(observations[row], states[row], player)
        at = STARTS[player_count(states[row])]
        states[row]["lid"] = _take_heap(observations[row], at["lid"], SUPPLY_UNIT, states[row])
        states[row]["bag"] = _take_heap(observations[row], at["bag"], SUPPLY_UNIT, states[row])


@compiled
def _read_table(seen: Floats, state: State) -> None:
    at = STARTS[player_count(state)]
    for factory in range(1, num_sources(state)):
        start = at["factories"] + (factory - 1) * COLOURS
        state["sources"][factory] = _take_heap(seen, start, TILE_UNIT, state, FACTORY_SIZE)
    state["sources"][CENTRE] = _take_heap(seen, at["centre"], TILE_UNIT, state)
    state["on_table"] = size_of(ALL_TILES - state["bag"])
    state["round"] = max(_read_count(seen[at["round"]], ROUND_UNIT, MOST_ROUNDS), 1)
    rounds_left = _read_count(seen[at["rounds_left"]], ROUNDS_LEFT_UNIT, MOST_ROUNDS)
    state["max_rounds"] = min(state["round"] + rounds_left, MOST_ROUNDS)
    for reason in range(ROW, ROUND_LIMIT + 1):
        if _is_set(seen[at["end_reason"] + reason - 1]) and not state["on_table"]:
            state["end_reason"] = reason


@compiled
def _read_player(seen: Floats, state: State, player: int) -> None:
    at = STARTS[player_count(state)]
    if _is_set(seen[at["to_move"] + player]):
        state["to_move"] = player
    if _is_set(seen[at["starter"] + player]):
        state["starter"] = player
    if _is_set(seen[at["marker"] + player]):
        state["marker"] = player
    state["floor_slots"][player] = _read_count(seen[at["floor"] + player], TILE_UNIT, FLOOR_SLOTS)
    state["score"][player] = _read_count(seen[at["score"] + player], POINT_UNIT, _MOST_POINTS)

    for row in range(LINES):
        for colour in range(COLOURS):
            _read_wall_tile(seen, state, player, row, colour)
        for colour in range(COLOURS):
            held = seen[at["lines"] + (player * LINES + row) * COLOURS + colour]
            room = row + 1 if accepts(state, player, row, colour) else 0
            count = _take(state, colour, _read_count(held, TILE_UNIT, room))
            if count:
                add_to_line(state, player, row, colour, count)


@inlined
def _read_wall_tile(seen: Floats, state: State, player: int, row: int, colour: int) -> None:
    at, columns = STARTS[player_count(state)], allowed_columns(state, player, row, colour)
    start = at["wall"] + player * CELLS
    if state["grey"]:
        start = at["wall_colours"] + (player * COLOURS + colour) * CELLS
    while columns and not _is_set(seen[start + row * COLUMNS + lowest_bit(columns)]):
        columns &= columns - 1
    if columns and _take(state, colour, 1):
        add_to_wall(state, player, row, lowest_bit(columns), colour)


@compiled
def _take_heap(seen: Floats, start: int, unit: int, state: State, room: int = _ANY_ROOM) -> int:
    heap = 0
    for colour in range(COLOURS):
        count = _take(state, colour, _read_count(seen[start + colour], unit, room))
        heap, room = heap + heap_of(colour, count), room - count
    return heap


@inlined
def _take(state: State, colour: int, count: int) -> int:
    """Take up to `count` tiles from the bag, and return how many it had."""
    taken = min(count, count_of(state["bag"], colour))
    state["bag"] -= heap_of(colour, taken)
    return taken


@inlined
def _read_count(value: float, unit: int, most: int) -> int:
    """The nearest count from 0 to `most`. NaN gives 0."""
    return wide(min(value, most / unit) * unit + 0.5) if value > 0 else 0


@inlined
def _is_set(value: float) -> bool:
    return value >= 0.5
