"""What one picture of the table shows. Tiles are letters, as in a position."""

import enum
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from azul_env.rules.setting import COLOUR_LETTERS, FACTORY_SIZE
from azul_env.rules.wall import printed_colour

MARKER = "1"  # among tiles, the first-player marker
NO_TILE = "."


class Kind(enum.Enum):
    TURN = enum.auto()  # a new deal, or a position
    MOVE = enum.auto()
    SCORING = enum.auto()
    RESULT = enum.auto()


class Bonuses(NamedTuple):
    rows: int
    columns: int
    colours: int

    def __str__(self) -> str:
        return f"rows +{self.rows}  columns +{self.columns}  colours +{self.colours}"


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
    bonuses: Bonuses | None = None

    def row_points(self, row: int) -> int:
        return sum(points for cell, points in self.new_on_wall.items() if cell[0] == row)

    def is_new_on_line(self, line: int, slot: int) -> bool:
        count = len(self.lines[line])
        return line == self.new_on_line[0] and count - self.new_on_line[1] <= slot < count

    def is_new_on_floor(self, slot: int) -> bool:
        return len(self.floor) - self.new_on_floor <= slot < len(self.floor)


@dataclass(frozen=True)
class Scene:
    round: int
    grey: bool
    factories: tuple[str, ...]
    centre: str
    bag: int
    lid: int
    boards: tuple[Board, ...]
    moves_played: int = 0
    source: int | None = None  # where the last move took tiles
    taken_from: str = ""  # what that factory held
    told: str = ""  # what has just happened
    status: str = ""  # what comes next
    kind: Kind = Kind.TURN

    @property
    def beats(self) -> float:
        """How long to show it, if a move takes 1."""
        return {Kind.SCORING: 3, Kind.RESULT: 6}.get(self.kind, 1)

    def without_caption(self) -> "Scene":
        return replace(self, told="", status="")

    @property
    def centre_capacity(self) -> int:
        """The most that play can put there, unless a written position holds more."""
        return max(len(self.centre), len(self.factories) * (FACTORY_SIZE - 1) + 1)


def printed_letter(row: int, column: int) -> str:
    """The colour that the coloured wall shows in an empty cell."""
    return COLOUR_LETTERS[printed_colour(row, column)]
