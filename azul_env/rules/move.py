"""Moves: their notation, their action numbers, and why one is not allowed."""

import functools
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from azul_env.rules.ending import line_to_place
from azul_env.rules.heaps import count_of
from azul_env.rules.setting import (
    CENTRE,
    COLOUR_LETTERS,
    COLOUR_NAMES,
    COLOURS,
    COLUMNS,
    DESTINATIONS,
    FLOOR,
    MAX_SOURCES,
    Setting,
)
from azul_env.rules.state import State, awaits_deal, is_over, setting_of
from azul_env.rules.wall import cell, row_of
from azul_env.support.errors import AzulError, IllegalMoveError, one_of, quote, whole_number

_SOURCES, _LINES = "C123456789", "12345F"
_NOTATION = re.compile(f"([{_SOURCES}])([{COLOUR_LETTERS}])([{_LINES}])|@([1-5])")


@dataclass(frozen=True, slots=True, repr=False)
class Move:
    """A draft, such as `3R2`, or a choice of column on the grey wall, such as `@4`.

    Source 0 is the centre and 1 to 9 are the factories. Colours, lines and columns count
    from 0, and line 5 is the floor. The fields that do not apply are None.
    """

    source: int | None = None
    colour: int | None = None
    line: int | None = None
    column: int | None = None

    def __post_init__(self) -> None:
        limits = {"source": MAX_SOURCES - 1, "colour": COLOURS - 1, "line": FLOOR}
        if self.column is not None:
            if any(getattr(self, name) is not None for name in limits):
                raise AzulError("A move has a source, a colour and a line, or a column alone.")
            limits = {"column": COLUMNS - 1}
        for name, high in limits.items():
            value = whole_number(f"A move's {name}", getattr(self, name), 0, high)
            object.__setattr__(self, name, value)

    @classmethod
    def parse(cls, notation: str) -> "Move":
        """Read a move. Letter case and spaces do not matter."""
        text = "".join(notation.split()).upper() if isinstance(notation, str) else ""
        if not _NOTATION.fullmatch(text):
            raise AzulError(
                f"{quote(notation)} is not a move. Write a source (C or 1-9), a colour "
                "(B, Y, R, K or W) and a line (1-5 or F), as in 3R2, or a column, as in @4."
            )
        return _read(text)

    def __str__(self) -> str:
        if self.column is not None:
            return f"@{self.column + 1}"
        assert self.source is not None
        assert self.colour is not None
        assert self.line is not None
        return _SOURCES[self.source] + COLOUR_LETTERS[self.colour] + _LINES[self.line]

    def __repr__(self) -> str:
        return f"Move.parse('{self}')"

    def __reduce__(self) -> tuple[Any, ...]:
        return Move.parse, (str(self),)


@functools.cache
def _read(text: str) -> Move:
    if text[0] == "@":
        return Move(column=int(text[1]) - 1)
    return Move(_SOURCES.index(text[0]), COLOUR_LETTERS.index(text[1]), _LINES.index(text[2]))


def read_move(name: str, given: Any, num_actions: int) -> Move | int:
    """A move, a notation or an action, which may be the only item of a list, array or tensor."""
    if not isinstance(given, (int, np.integer, str)):
        given = given.tolist() if hasattr(given, "tolist") else given
        while isinstance(given, list | tuple) and len(given) == 1:
            given = given[0]
    try:
        if isinstance(given, str):
            return Move.parse(given)
        return given if isinstance(given, Move) else whole_number(name, given, 0, num_actions - 1)
    except AzulError as error:
        raise IllegalMoveError(str(error)) from None


def read_colour(name: str, given: object) -> int:
    """A colour's number, from that number or from its letter."""
    if isinstance(given, str):
        return COLOUR_LETTERS.index(one_of("colour", given.upper(), list(COLOUR_LETTERS)))
    return whole_number(name, given, 0, COLOURS - 1)


def lacking_colour(state: State, colour: int) -> str:
    """Why a colour cannot be the next tile."""
    return f"the {'bag' if state['bag'] else 'lid'} has no {COLOUR_NAMES[colour]} tile."


@functools.cache
def moves_by_action(setting: Setting) -> tuple[Move, ...]:
    drafts = [
        Move(source, colour, line)
        for source in range(setting.factories + 1)
        for colour in range(COLOURS)
        for line in range(DESTINATIONS)
    ]
    columns = [Move(column=column) for column in range(COLUMNS) if setting.grey]
    return (*drafts, *columns)


def refusal(state: State, move: Move) -> IllegalMoveError:
    """The error for a move that is known to be illegal."""
    if is_over(state):
        reason = "the game is over"
    elif awaits_deal(state):
        reason = "the game awaits a deal"
    elif move.column is not None:
        reason = _against_column(state, move.column)
    else:
        assert move.source is not None
        assert move.colour is not None
        assert move.line is not None
        reason = _against_draft(state, move.source, move.colour, move.line)
    return IllegalMoveError(f"{move} is not allowed: {reason}.")


def _against_column(state: State, column: int) -> str:
    if not state["grey"]:
        return "columns are chosen only on the grey wall"
    if state["on_table"]:
        return "there are still tiles to draft"
    player = int(state["to_move"])
    line = line_to_place(state, player)
    if state["wall"][player] & cell(line, column):
        return f"row {line + 1} already has a tile in column {column + 1}"
    return f"column {column + 1} already has {COLOUR_NAMES[state['line_colour'][player, line]]}"


def _against_draft(state: State, source: int, colour: int, line: int) -> str:
    player, name = int(state["to_move"]), COLOUR_NAMES[colour]
    if source > (factories := setting_of(state).factories):
        return f"there are only {factories} factories"
    if not state["on_table"]:
        return f"line {line_to_place(state, player) + 1} needs a column, from @1 to @5"
    if not count_of(state["sources"][source], colour):
        place = "the centre" if source == CENTRE else f"factory {source}"
        return f"{place} has no {name} tile" if state["sources"][source] else f"{place} is empty"
    if row_of(state["wall_colours"][player, colour], line):
        return f"wall row {line + 1} already has {name}"
    if state["line_count"][player, line] > line:
        return f"line {line + 1} is full"
    return f"line {line + 1} holds {COLOUR_NAMES[state['line_colour'][player, line]]}"
