"""Why a move is not allowed, in words."""

from azul_env.rules.heaps import count_of
from azul_env.rules.move import Move
from azul_env.rules.setting import CENTRE, COLOUR_NAMES
from azul_env.rules.state import State, is_over, setting_of
from azul_env.rules.tiling import line_to_place
from azul_env.rules.wall import cell, row_of
from azul_env.support.errors import IllegalMoveError


def refusal(state: State, move: Move) -> IllegalMoveError:
    """The error for a move that is known to be illegal."""
    if is_over(state):
        reason = "the game is over"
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
