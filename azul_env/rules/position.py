"""Positions and deals as plain JSON, with tiles as letters. A position is a state's public part."""

import functools
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from azul_env.compiled.jit import kernel
from azul_env.rules.board import add_to_floor, add_to_line, add_to_wall, take_marker
from azul_env.rules.dealing import Deal, Script, tile_supply
from azul_env.rules.ending import NO_LINE, line_to_place
from azul_env.rules.heaps import ALL_TILES, count_of, heap_of, letters_of, size_of
from azul_env.rules.position_text import is_position_text, read_text
from azul_env.rules.setting import (
    CENTRE,
    COLOUR_LETTERS,
    COLOUR_NAMES,
    COLOURS,
    COLUMNS,
    FACTORY_SIZE,
    FLOOR_SLOTS,
    LINES,
    MOST_POINTS,
    MOST_ROUNDS,
    TILES_PER_COLOUR,
    Setting,
)
from azul_env.rules.state import (
    END_REASONS,
    NOBODY,
    STATE,
    State,
    States,
    awaits_deal,
    empty_table,
    setting_of,
)
from azul_env.rules.wall import allowed_columns, bonus_points, cell, full_colours, row_of
from azul_env.support.errors import AzulError, one_of, quote, suggest, true_or_false, whole_number

VERSION = 1
_DEFAULTS: dict[str, Any] = {
    "version": VERSION,
    "wall": "coloured",
    "round": 1,
    "to_move": 0,
    "starter": 0,
    "marker": None,
    "end_reason": None,
    "awaits_deal": False,
    "factories": None,
    "centre": "",
    "lid": "",
    "players": None,
}
_PLAYER_DEFAULTS = {"score": 0, "lines": [""] * LINES, "wall": ["." * COLUMNS] * LINES, "floor": ""}

_TILES = {
    letter: heap_of(colour, 1)
    for colour, capital in enumerate(COLOUR_LETTERS)
    for letter in (capital, capital.lower())
}


def write_position(record: State) -> dict[str, Any]:
    # All of a record's fields are read at once in the time that four take one by one.
    state = dict(zip(STATE.fields or (), record.item(), strict=True))
    setting = setting_of(state)
    return {
        "version": VERSION,
        "wall": setting.wall,
        "round": state["round"],
        "to_move": state["to_move"],
        "starter": state["starter"],
        "marker": None if state["marker"] == NOBODY else state["marker"],
        "end_reason": END_REASONS[state["end_reason"]],
        **({"awaits_deal": True} if awaits_deal(state) else {}),
        "factories": write_factories(state),
        "centre": letters_of(int(state["sources"][CENTRE])),
        "lid": letters_of(state["lid"]),
        "players": [_write_player(state, player) for player in range(setting.num_players)],
    }


def write_factories(state: State) -> list[str]:
    return list(map(letters_of, state["sources"][1 : setting_of(state).factories + 1].tolist()))


def _write_player(state: State, player: int) -> dict[str, Any]:
    colours, counts = state["line_colour"][player].tolist(), state["line_count"][player].tolist()
    lines = zip(colours, counts, strict=True)
    return {
        "score": int(state["score"][player]),
        "lines": [COLOUR_LETTERS[colour] * count for colour, count in lines],
        "wall": list(_write_wall(*state["wall_colours"][player].tolist())),
        "floor": letters_of(int(state["floor"][player])),
    }


@functools.lru_cache(256)  # a wall changes only once a round
def _write_wall(*cells_by_colour: int) -> tuple[str, ...]:
    wall = [["."] * COLUMNS for _ in range(LINES)]
    for letter, cells in zip(COLOUR_LETTERS, cells_by_colour, strict=True):
        for place in range(cells.bit_length()):
            if cells >> place & 1:
                wall[place // COLUMNS][place % COLUMNS] = letter
    return tuple(map("".join, wall))


def read_position(position: object, max_rounds: int) -> States:
    """A state, in an array of one, from a position that breaks no rule."""
    if is_position_text(position):
        position = read_text(position)
    version = position.get("version", VERSION) if isinstance(position, Mapping) else VERSION
    if whole_number("version", version, 1) > VERSION:  # first: a later one may have other keys
        raise AzulError(
            f"The position has version {quote(version)}, but this azul-env reads up to "
            f"version {VERSION}. Upgrade azul-env."
        )
    fields = _with_defaults("The position", position, _DEFAULTS)
    boards = fields["players"]
    if not isinstance(boards, list | tuple):
        raise AzulError("The position needs 'players', a list with an object for each player.")
    setting = Setting.checked(len(boards), fields["wall"])

    states = empty_table(setting, max_rounds)
    state, last_seat = states[0], setting.num_players - 1
    state["round"] = whole_number("round", fields["round"], 1, MOST_ROUNDS)
    state["to_move"] = whole_number("to_move", fields["to_move"], 0, last_seat)
    state["starter"] = whole_number("starter", fields["starter"], 0, last_seat)
    if fields["end_reason"] is not None:
        reason = one_of("end_reason", fields["end_reason"], [each for each in END_REASONS if each])
        state["end_reason"] = END_REASONS.index(reason)

    if fields["factories"] is not None:
        factories = read_factories("factories", fields["factories"], setting)
        state["sources"][1 : setting.factories + 1] = factories
    state["sources"][CENTRE] = read_heap("centre", fields["centre"])
    state["lid"] = read_heap("lid", fields["lid"])
    heaps = [*state["sources"].tolist(), int(state["lid"])]
    for player, board in enumerate(boards):
        heaps += _read_player(states, player, board)
    if fields["marker"] is not None:
        take_marker(state, whole_number("marker", fields["marker"], 0, last_seat))

    tiles = "".join(map(letters_of, heaps))
    check_supply("The position", [tiles.count(letter) for letter in COLOUR_LETTERS])
    state["bag"] = ALL_TILES - sum(heaps)
    if true_or_false("awaits_deal", fields["awaits_deal"]):
        _check_deal_is_due(state)
    else:
        state["on_table"] = size_of(int(state["sources"].sum()))
        _check_somebody_moves(state)
    if isinstance(position, Mapping) and "lid" not in position:
        _warn_of_discards(state)
    return states


def _warn_of_discards(state: State) -> None:
    """Until the lid is first poured, the round tells what the bag holds."""
    deals, in_bag = int(state["round"]), size_of(state["bag"])
    per_deal = setting_of(state).factories * FACTORY_SIZE
    still_due = per_deal - size_of(state["sources"].sum()) if awaits_deal(state) else 0
    left = size_of(ALL_TILES) - deals * per_deal + still_due
    if deals > 1 and 0 <= left < in_bag:
        warnings.warn(
            f"The position has no 'lid', so its bag gets {in_bag} tiles, but in round {deals} "
            f"a bag holds {left}. Add 'lid' with the letters of the {in_bag - left} other tiles, "
            'as in "lid": "BBYRK" or, in one line, lid=BBYRK.',
            stacklevel=4,
        )


def _with_defaults(name: str, given: object, defaults: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise AzulError(f"{name} must be an object with keys, not {quote(given)}.")
    for key in given:
        if key not in defaults:
            raise AzulError(f"{name} has an unknown key {quote(key)}. {suggest(key, defaults)}")
    return {**defaults, **given}


def _read_player(states: States, player: int, board: object) -> list[int]:
    """Fill in one board, and return the heaps of tiles on it."""
    state, name = states[0], f"Player {player}"
    fields = _with_defaults(name, board, _PLAYER_DEFAULTS)
    floor = read_heap(f"{name}'s floor", fields["floor"], FLOOR_SLOTS)
    for colour in range(COLOURS if floor else 0):
        add_to_floor(state, player, colour, count_of(floor, colour))
    rows = read_list(f"{name}'s wall", fields["wall"], LINES)
    lines = read_list(f"{name}'s lines", fields["lines"], LINES)
    heaps = [
        floor,
        *(_read_wall_row(states, player, row, letters) for row, letters in enumerate(rows)),
        *(_read_line(states, player, line, letters) for line, letters in enumerate(lines)),
    ]
    most = _most_points(state, player)
    state["score"][player] = whole_number(f"{name}'s score", fields["score"], 0, most)
    return heaps


def _most_points(state: State, player: int) -> int:
    """It grows by all that play can add, so whatever follows from a position is one too."""
    wall = int(state["wall"][player])
    bonuses = bonus_points(wall, full_colours(state, player)) if state["end_reason"] else 0
    return MOST_POINTS + (LINES + COLUMNS) * wall.bit_count() + bonuses


def _read_wall_row(states: States, player: int, row: int, letters: object) -> int:
    name = f"Player {player}'s wall row {row + 1}"
    if not isinstance(letters, str) or len(letters) != COLUMNS:
        raise AzulError(f"{name} must be {COLUMNS} letters or dots, not {quote(letters)}.")
    tiles = read_heap(name, letters.replace(".", ""))
    for column, letter in enumerate(capitals := letters.upper()):
        if letter == ".":
            continue
        colour = COLOUR_LETTERS.index(letter)
        problem = f"{name} has {COLOUR_NAMES[colour]}"
        if capitals.count(letter) > 1:
            raise AzulError(f"{problem} twice.")
        if not _put_on_wall(states, player, row, column, colour):
            why = "already has it" if states[0]["grey"] else "is another colour's"
            raise AzulError(f"{problem} in column {column + 1}, which {why}.")
    return tiles


def _read_line(states: States, player: int, line: int, letters: object) -> int:
    name = f"Player {player}'s line {line + 1}"
    tiles = read_heap(name, letters, line + 1)
    if tiles:
        capitals = letters_of(tiles)
        colour = COLOUR_LETTERS.index(capitals[0])
        if capitals[0] != capitals[-1]:
            raise AzulError(f"{name} mixes colours: {capitals}.")
        if not _put_on_line(states, player, line, colour, len(capitals)):
            raise AzulError(f"{name} holds {COLOUR_NAMES[colour]}, which its wall row already has.")
    return tiles


@kernel
def _put_on_wall(states: States, player: int, row: int, column: int, colour: int) -> bool:
    """Returns whether the tile may go there."""
    if not allowed_columns(states[0], player, row, colour) & cell(0, column):
        return False
    add_to_wall(states[0], player, row, column, colour)
    return True


@kernel
def _put_on_line(states: States, player: int, line: int, colour: int, count: int) -> bool:
    """Returns whether the tiles may go there."""
    if row_of(states[0]["wall_colours"][player, colour], line):
        return False
    add_to_line(states[0], player, line, colour, count)
    return True


def _check_somebody_moves(state: State) -> None:
    if state["end_reason"]:
        if state["on_table"]:
            raise AzulError("The position has an end_reason, but tiles are still on the table.")
    elif not state["on_table"] and not (
        state["grey"] and line_to_place(state, int(state["to_move"])) != NO_LINE
    ):
        raise AzulError(
            "The position has no tiles on the table. That is valid only in a finished game, "
            "with awaits_deal, or on the grey wall when to_move has a line to place."
        )


def _check_deal_is_due(state: State) -> None:
    sizes = [len(letters) for letters in write_factories(state)]
    full = sum(sizes) // FACTORY_SIZE
    problems = {
        "it has an end_reason": state["end_reason"],
        "the centre has tiles": state["sources"][CENTRE],
        "a line is full": state["full_lines"].any(),
        "a floor has tiles or the marker": state["floor_slots"].any(),
        "the factories are full": full == len(sizes),
        "the factories are not filled in order": sizes[:full] != [FACTORY_SIZE] * full
        or any(sizes[full + 1 :]),
        "bag and lid are empty": not tile_supply(state),
    }
    for problem, is_found in problems.items():
        if is_found:
            raise AzulError(f"The position awaits a deal, but {problem}.")


def read_deals(deals: object, setting: Setting) -> Script:
    if isinstance(deals, str) or not isinstance(deals, Iterable):
        raise AzulError(f"deals must be a list of lists of factories, not {quote(deals)}.")
    return tuple(
        read_factories(f"Deal {number}", factories, setting)
        for number, factories in enumerate(deals, 1)
    )


def read_factories(name: str, factories: object, setting: Setting) -> Deal:
    return tuple(
        read_heap(f"{name}: factory {number}", letters, FACTORY_SIZE)
        for number, letters in enumerate(read_list(name, factories, setting.factories), 1)
    )


def read_heap(name: str, letters: object, most: int = 100) -> int:
    """The heap that `letters` spell, in any order and letter case."""
    if not isinstance(letters, str) or not _TILES.keys() >= set(letters):
        raise AzulError(f"{name} must be letters from {COLOUR_LETTERS}, not {quote(letters)}.")
    if len(letters) > most:
        raise AzulError(f"{name} has {len(letters)} tiles, but holds at most {most}.")
    if len(letters) > TILES_PER_COLOUR:
        check_supply(name, [letters.upper().count(letter) for letter in COLOUR_LETTERS])
    return sum(map(_TILES.__getitem__, letters))


def check_supply(name: str, counts: list[int]) -> None:
    for colour, count in zip(COLOUR_NAMES, counts, strict=True):
        if count > TILES_PER_COLOUR:
            raise AzulError(
                f"{name} has {count} {colour} tiles, but the game has only {TILES_PER_COLOUR}."
            )


def read_list(name: str, items: object, length: int) -> list[object]:
    if not isinstance(items, list | tuple) or len(items) != length:
        raise AzulError(f"{name} must be a list of {length} strings, not {quote(items)}.")
    return list(items)
