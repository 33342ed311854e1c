"""A file's games by number, for a viewer that steps from one to the next."""

from collections import deque
from collections.abc import Iterator

from azul_env.replay.checking import checked_replay
from azul_env.replay.reading import MAX_GAME, cut_off_notice, game_name, no_such_game, position_in
from azul_env.replay.recording import record_game
from azul_env.replay.replay import Replay
from azul_env.support.atomic import StrPath, is_stream
from azul_env.support.errors import AzulError
from azul_env.support.json_values import JsonValues
from azul_env.support.streams import CutOffError, name_of

_NEARBY = 200_000  # characters' worth of games, some 200, held on each side of the one in use


class Shelf:
    """Only the games that are asked for are checked. A position counts as a game with no moves."""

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
            return record_game(position_in(record, name_of(self.path)), ())
        return checked_replay(record, game_name(self.path, number))

    def _rewind(self) -> None:
        self._values = JsonValues(self.path, MAX_GAME)
        self._records: Iterator[object] = iter(self._values)
        self._held: deque[tuple[int, object]] = deque()  # where each game ends, and its JSON
        self._read = 0

    def _read_past(self, number: int) -> None:
        try:
            while self._read < number:
                self._read_one()
                self._forget_before(self._read)
            self._forget_before(number)
            while self._values.characters - self._end_of(number) < _NEARBY:
                self._read_one()
            return
        except StopIteration:
            pass
        except CutOffError as error:
            self.damage = cut_off_notice(error, self._read)
        except AzulError as error:
            self.damage = str(error)
        self.total = self._read

    def _read_one(self) -> None:
        record = next(self._records)
        self._held.append((self._values.characters, record))
        self._read += 1

    def _forget_before(self, number: int) -> None:
        while self._end_of(number) - self._held[0][0] > _NEARBY:
            self._held.popleft()

    def _end_of(self, number: int) -> int:
        return self._held[number - self._read - 1][0]


def _is_position(record: object) -> bool:
    return isinstance(record, dict) and "players" in record and not {"format", "rounds"} & {*record}
