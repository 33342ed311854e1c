"""What a move would do, before it is played."""

from typing import NamedTuple

from azul_env.render import words
from azul_env.rules.board import floor_cost, room_on_line
from azul_env.rules.ending import line_to_place, place_on_wall
from azul_env.rules.game import Game, states_of
from azul_env.rules.heaps import count_of
from azul_env.rules.move import Move
from azul_env.rules.state import State
from azul_env.rules.turn import draft, split_draft, takes_marker
from azul_env.rules.wall import new_tile_points


class Preview(NamedTuple):
    words: str  # with no subject, as in "takes 2 red from factory 3 to line 2"
    fits: int = 0  # tiles that go to the line
    falls: int = 0  # tiles that go to the floor, without the marker
    cost: int = 0  # what the floor will cost more, with the marker


def preview(game: Game, move: Move) -> Preview:
    """For a legal move. The game is left unchanged."""
    return apply_move(states_of(game).repeat(1)[0], move, game.to_action(move))


def apply_move(state: State, move: Move, action: int) -> Preview:
    """Move the tiles, and do nothing of what follows from it."""
    seat = int(state["to_move"])
    if move.column is not None:
        row, wall = line_to_place(state, seat), int(state["wall"][seat])
        colour = int(state["line_colour"][seat, row])
        place_on_wall(state, seat, row, move.column)
        points = new_tile_points(wall, int(state["wall"][seat]))[row, move.column]
        return Preview(words.tell_placing(colour, row, move.column, points))
    source, colour, line = split_draft(action)
    count, marker = count_of(int(state["sources"][source]), colour), takes_marker(state, source)
    fits, slots = min(count, room_on_line(state, seat, line)), int(state["floor_slots"][seat])
    draft(state, seat, source, colour, line)
    cost = floor_cost(int(state["floor_slots"][seat])) - floor_cost(slots)
    told = words.tell_draft(source, colour, line, count, spilt=count - fits, marker=marker)
    return Preview(told, int(fits), int(count - fits), int(cost))
