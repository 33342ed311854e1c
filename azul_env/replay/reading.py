"""Reading replay files, one game at a time, and position files."""

import contextlib
import itertools
import os
import warnings
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from azul_env.replay.checking import checked_format, checked_replay, read_start
from azul_env.replay.recording import record_game
from azul_env.replay.replay import FORMAT, Replay
from azul_env.rules.game import Game
from azul_env.rules.position_text import is_position_text
from azul_env.support.atomic import StrPath, is_stream
from azul_env.support.errors import AzulError
from azul_env.support.printing import counted
from azul_env.support.streams import CutOffError, JsonValues, name_of, read_text, text_chunks

MAX_GAME = 1 << 23  # characters; a game of the most rounds allowed takes about half of this
_NEARBY = 200_000  # characters' worth of games, some 200, held on each side of the one in use


def read_replays(path: StrPath) -> Iterator[Replay]:
    """The games in a replay file, each checked against the rules as it is reached.

    A file that is cut off in its last game gives the games before that, and a warning.
    """
    path = os.path.expanduser(path)  # noqa: PTH111  (this never raises)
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
        warnings.warn(_cut_off_notice(error, number), stacklevel=3)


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
    """A game that continues from a file of `to_dict` or `to_text`, or from that text itself."""
    values = _position_texts(path) or list(itertools.islice(JsonValues(path, MAX_GAME), 2))
    if values and isinstance(values[0], dict) and values[0].get("format") == FORMAT:
        raise AzulError(f"{name_of(path)} is a replay, not a position.")
    if len(values) != 1:
        raise AzulError(f"{name_of(path)} must hold exactly one position.")
    return _position_in(values[0], path).copy(seed=seed)


class ReplayFile:
    """Games by number, each checked when asked for. A position counts as a game with no moves."""

    def __init__(self, path: StrPath) -> None:
        self.path = path
        self.total: int | None = None  # known once the end is near
        self.damage = ""  # why the file ends early
        self._rewind()

    def get(self, number: int) -> Replay:
        """Games count from 1."""
        if number <= self._read - len(self._held):
            if is_stream(self.path):
                raise AzulError(f"{name_of(self.path)} is a pipe, so it cannot be read again.")
            self._rewind()
        self._read_past(number)
        if number > self._read:
            raise AzulError(self.damage) if self.damage else no_such_game(self.path, self._read)
        record = self._held[number - self._read - 1][1]
        if _is_position(record):
            return record_game(_position_in(record, self.path), ())
        return checked_replay(record, game_name(self.path, number))

    def _rewind(self) -> None:
        self._values = JsonValues(self.path, MAX_GAME)
        self._records: Iterator[object] = iter(_position_texts(self.path) or self._values)
        self._held: deque[tuple[int, object]] = deque()  # where each game ends, and its JSON
        self._read = 0

    def _read_past(self, number: int) -> None:
        try:
            while self._read < number or self._values.characters - self._end_of(number) < _NEARBY:
                record = next(self._records)
                self._held.append((self._values.characters, record))
                self._read += 1
                while self._end_of(min(number, self._read)) - self._held[0][0] > _NEARBY:
                    self._held.popleft()
            return
        except StopIteration:
            pass
        except CutOffError as error:
            self.damage = _cut_off_notice(error, self._read)
        except AzulError as error:
            self.damage = str(error)
        self.total = self._read

    def _end_of(self, number: int) -> int:
        return self._held[number - self._read - 1][0]


def _position_texts(path: StrPath) -> list[Any]:
    """The position, as the only item, if this is its text or a file of that."""
    if not os.path.exists(path):  # noqa: PTH110  (this never raises)
        return [os.fspath(path)] if is_position_text(os.fspath(path)) else []
    with contextlib.suppress(AzulError):  # reading it as JSON will report the damage
        if not is_stream(path) and is_position_text(next(text_chunks(path), "")):
            return [read_text(path, MAX_GAME)]
    return []


def _is_position(record: object) -> bool:
    if not isinstance(record, dict):
        return is_position_text(record)
    return "players" in record and not {"format", "rounds"} & {*record}


def _position_in(record: Any, path: StrPath) -> Game:
    try:
        return read_start(record)
    except AzulError as error:
        raise error if record == path else AzulError(f"{name_of(path)}: {error}") from None


def game_name(path: StrPath, number: int) -> str:
    return f"{name_of(path)}, game {number}"


def no_such_game(path: StrPath, games: int) -> AzulError:
    return AzulError(f"{name_of(path)} holds {'only ' if games else ''}{counted(games, 'game')}.")


def _cut_off_notice(error: CutOffError, games: int) -> str:
    return f"{error} It holds {counted(games, 'whole game')}."
