"""Reading replay files, one game at a time, and position files."""

import itertools
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from azul_env.replay.checking import checked_format, checked_replay
from azul_env.replay.replay import FORMAT, Replay
from azul_env.rules.game import Game
from azul_env.support.atomic import StrPath
from azul_env.support.errors import AzulError
from azul_env.support.json_values import JsonValues
from azul_env.support.printing import counted
from azul_env.support.streams import CutOffError, name_of

MAX_GAME = 1 << 23  # characters; a game of the most rounds allowed takes about half of this


def read_replays(path: StrPath) -> Iterator[Replay]:
    """The games in a replay file, each checked against the rules as it is reached.

    A file that is cut off in its last game gives the games before that, and a warning.
    """
    Path(path).stat()  # a missing file is reported now, not at the first game
    return (
        checked_replay(record, game_name(path, number))
        for number, record in enumerate(read_records(path), 1)
    )


def read_records(path: StrPath) -> Iterator[dict[str, Any]]:
    """Each game's JSON, with only its format and version checked."""
    number = 0
    try:
        for number, record in enumerate(JsonValues(path, MAX_GAME), 1):
            yield checked_format(record, game_name(path, number))
    except CutOffError as error:
        warnings.warn(cut_off_notice(error, number), stacklevel=3)


def find_record(path: StrPath, number: int | None) -> tuple[int, dict[str, Any]]:
    """A game's number, from 1, and its JSON. None means the last game."""
    count, record = 0, None
    for count, record in enumerate(read_records(path), 1):
        if count == number:
            return count, record
    if record is None or number is not None:
        raise no_such_game(path, count)
    return count, record


def read_position_file(path: StrPath, *, seed: int | None = None) -> Game:
    """A game that continues from a file written with `json.dump(game.to_dict(), ...)`."""
    values = list(itertools.islice(JsonValues(path, MAX_GAME), 2))
    if values and isinstance(values[0], dict) and values[0].get("format") == FORMAT:
        raise AzulError(f"{name_of(path)} is a replay, not a position.")
    if len(values) != 1:
        raise AzulError(f"{name_of(path)} must hold exactly one position.")
    return position_in(values[0], name_of(path)).copy(seed=seed)


def position_in(record: Any, name: str) -> Game:
    try:
        return Game.from_dict(record)
    except AzulError as error:
        raise AzulError(f"{name}: {error}") from None


def game_name(path: StrPath, number: int) -> str:
    return f"{name_of(path)}, game {number}"


def no_such_game(path: StrPath, games: int) -> AzulError:
    return AzulError(f"{name_of(path)} holds {'only ' if games else ''}{counted(games, 'game')}.")


def cut_off_notice(error: CutOffError, games: int) -> str:
    return f"{error} It holds {counted(games, 'whole game')}."
