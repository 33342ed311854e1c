"""The game's fixed numbers, and the six settings in which it is played."""

from typing import NamedTuple

from azul_env.support.errors import one_of, whole_number

COLOUR_LETTERS = "BYRKW"
COLOUR_NAMES = ("blue", "yellow", "red", "black", "white")
COLOURS = 5
TILES_PER_COLOUR = 20
FACTORY_SIZE = 4
MAX_PLAYERS = 4

CENTRE = 0  # the first source; the factories follow
MAX_SOURCES = 2 * MAX_PLAYERS + 2

LINES = 5  # line `i` holds `i + 1` tiles and feeds wall row `i`
COLUMNS = 5
FLOOR = 5  # as a draft's destination, the floor follows the lines
FLOOR_SLOT_COSTS = (1, 1, 2, 2, 2, 3, 3)
FLOOR_SLOTS = len(FLOOR_SLOT_COSTS)

ROW_BONUS = 2
COLUMN_BONUS = 7
COLOUR_BONUS = 10

DESTINATIONS = LINES + 1
DRAFTS_PER_SOURCE = COLOURS * DESTINATIONS
MAX_ACTIONS = MAX_SOURCES * DRAFTS_PER_SOURCE + COLUMNS

DEFAULT_MAX_ROUNDS = 50
MOST_ROUNDS = 10_000
MOST_POINTS = 1000  # in a position with an empty wall; play can add to it

_WALLS = {"coloured": "coloured", "colored": "coloured", "grey": "grey", "gray": "grey"}


class Setting(NamedTuple):
    """A player count and a wall. Build one from a user's values with `checked`."""

    num_players: int = 2
    wall: str = "coloured"

    @classmethod
    def checked(cls, num_players: object, wall: object) -> "Setting":
        players = whole_number("The number of players", num_players, 2, MAX_PLAYERS)
        return cls(players, _WALLS[one_of("wall", wall, _WALLS)])

    @property
    def grey(self) -> bool:
        return self.wall == "grey"

    @property
    def factories(self) -> int:
        return 2 * self.num_players + 1

    @property
    def num_drafts(self) -> int:
        return (self.factories + 1) * DRAFTS_PER_SOURCE

    @property
    def num_actions(self) -> int:
        return self.num_drafts + (COLUMNS if self.grey else 0)

    def __str__(self) -> str:
        return f"{self.num_players} players on the {self.wall} wall"


SETTINGS = tuple(Setting(players, wall) for wall in ("coloured", "grey") for players in (2, 3, 4))
