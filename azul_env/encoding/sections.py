"""The table from which the observation's layout, bounds and manual page all come."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from azul_env.rules.setting import MAX_PLAYERS, MOST_ROUNDS, SETTINGS, Setting

# A section holds its counts divided by a unit, which keeps them near 1 for a network.
# Units are powers of two, so float32 loses nothing.
TILE_UNIT, SUPPLY_UNIT, POINT_UNIT, ROUND_UNIT, ROUNDS_LEFT_UNIT = 4, 16, 32, 8, 64
_MOST_POINTS = 1_500  # a position's 999, and all that a wall can add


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
    starts = np.zeros(MAX_PLAYERS + 1, [(entry.name, np.int64) for entry in TABLE])
    for setting in SETTINGS:  # the grey wall's own sections come last, so both walls agree
        for name, section in observation_sections(*setting).items():
            starts[setting.num_players][name] = section.slice.start
    return starts


STARTS = _starts()  # for compiled code: `STARTS[players]["bag"]` is where that section begins
