"""What one picture of the table shows. Tiles are letters, as in a position."""

import enum
from dataclasses import dataclass, field
from typing import NamedTuple

from azul_env.rules.game import Game
from azul_env.rules.move import Move
from azul_env.rules.setting import COLOUR_LETTERS, FACTORY_SIZE, FLOOR_SLOTS
from azul_env.rules.wall import printed_colour

MARKER = "1"  # among tiles, the first-player marker
NO_TILE = "."


class Kind(enum.Enum):
    TURN = enum.auto()  # a new deal, or a position
    MOVE = enum.auto()
    SCORING = enum.auto()
    RESULT = enum.auto()
    MISTAKE = enum.auto()  # in a review, the position before one
    SUMMARY = enum.auto()  # a review's last scene


class Link(NamedTuple):
    """Where a move in a note leads: to `moves`, played `after` so many of the game's own.

    With no `moves`, it is the game's next move.
    """

    after: int
    moves: tuple[Move, ...] = ()
    then: tuple[Move, ...] = ()  # how that line goes on


class Note(NamedTuple):
    """A line of a review, below the table. With no label it explains the others."""

    label: str
    text: str
    remark: str = ""
    tone: str = ""  # the remark's: "good" or "bad"
    links: tuple[Link, ...] = ()  # one for each move that it names, in order


class Arrow(NamedTuple):
    """A move of the player who is to move, drawn over the table."""

    move: Move
    label: str  # "played", "better", "best" or "reply"


class Cell(NamedTuple):
    """A place on a board. With nothing given, it is an empty slot."""

    tile: str = ""
    new: bool = False
    ghost: str = ""  # the colour that is printed there
    choice: int = 0  # its column, from 1, if the mover may pick it


@dataclass(frozen=True)
class Board:
    name: str  # printable
    score: int
    lines: tuple[str, ...]
    wall: tuple[str, ...]
    floor: str  # in the order of its slots
    to_move: bool = False
    won: bool = False
    new_on_line: tuple[int, int] = (0, 0)  # a line, and how many of its tiles have just come
    new_on_floor: int = 0
    new_on_wall: dict[tuple[int, int], int] = field(default_factory=dict)  # (row, column): points
    choices: frozenset[tuple[int, int]] = frozenset()  # cells that the mover may pick
    floor_cost: int = 0  # just charged
    gain: int | None = None  # the change of score that this scene explains
    bonuses: tuple[int, ...] = ()  # at the end of the game
    chance: float | None = None  # of winning, in a review

    def tell_chance(self) -> str:
        return "" if self.chance is None else f"{self.chance:.0%} to win"

    def tell_bonuses(self, gap: str) -> str:
        return gap.join(map("{} +{}".format, ("rows", "columns", "colours"), self.bonuses))

    def row_points(self, row: int) -> int:
        return sum(points for cell, points in self.new_on_wall.items() if cell[0] == row)

    def line_cells(self, row: int) -> list[Cell]:
        """A pattern line fills from the right."""
        new = self.new_on_line[1] if row == self.new_on_line[0] else 0
        return _cells(self.lines[row], new, row + 1)[::-1]

    def floor_cells(self) -> list[Cell]:
        return _cells(self.floor, self.new_on_floor, FLOOR_SLOTS)

    def wall_cell(self, row: int, column: int, grey: bool) -> Cell:
        if (tile := self.wall[row][column]) != NO_TILE:
            return Cell(tile, (row, column) in self.new_on_wall)
        if (row, column) in self.choices:
            return Cell(choice=column + 1)
        return Cell(ghost="" if grey else COLOUR_LETTERS[printed_colour(row, column)])


@dataclass(frozen=True)
class Scene:
    round: int
    grey: bool
    factories: tuple[str, ...]
    centre: str
    bag: str
    lid: str
    boards: tuple[Board, ...]
    moves_played: int = 0
    move: Move | None = None  # just played
    player: int | None = None  # who played it
    source: int | None = None  # where the last move took tiles
    taken_from: str = ""  # what that factory held
    told: str = ""  # what has just happened
    status: str = ""  # what comes next
    kind: Kind = Kind.TURN
    notes: tuple[Note, ...] = ()
    arrows: tuple[Arrow, ...] = ()
    mark: str = ""  # a review's, of the move just played
    graph: tuple["Scene", ...] = ()  # in a summary, the scenes whose chances it plots
    game: Game | None = field(default=None, compare=False)  # None while a round is being scored

    @property
    def beats(self) -> float:
        """How long to show it, if a move takes 1."""
        return {Kind.SCORING: 3, Kind.RESULT: 6, Kind.MISTAKE: 6}.get(self.kind, 1)

    @property
    def mover(self) -> int | None:
        return next((seat for seat, board in enumerate(self.boards) if board.to_move), None)

    @property
    def centre_capacity(self) -> int:
        """The most that play can put there, unless a written position holds more."""
        return max(len(self.centre), len(self.factories) * (FACTORY_SIZE - 1) + 1)


def _cells(tiles: str, new: int, slots: int) -> list[Cell]:
    filled = [Cell(tile, slot >= len(tiles) - new) for slot, tile in enumerate(tiles)]
    return filled + [Cell()] * (slots - len(tiles))
