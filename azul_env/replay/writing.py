"""Writing replay files. A name that ends in `.gz` is gzipped."""

import contextlib
import gzip
import json
import os
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, takewhile
from pathlib import Path
from typing import Any

from azul_env.replay.checking import checked_format
from azul_env.replay.reading import MAX_GAME, read_records
from azul_env.replay.replay import Replay
from azul_env.support.atomic import StrPath, append_whole, check_writable, is_stream, replacing
from azul_env.support.errors import AzulError
from azul_env.support.streams import CutOffError, name_of, open_bytes, text_chunks

Record = dict[str, Any]
_OUR_START = '{"format":"azul-replay"'


def write_replays(path: StrPath, replays: Iterable[Replay]) -> None:
    """Replace the file with these games. `ReplayLog` adds to a file instead."""
    _write_records(path, (replay.to_dict() for replay in replays), _named_gz(path))


class ReplayLog:
    """A replay file that grows one game at a time. Several processes can share one.

    Making one checks the path. A file that holds something else is refused and left alone.
    """

    def __init__(self, path: StrPath) -> None:
        check_writable(path)
        self.path = Path(path).absolute()
        if self.path.is_file():
            try:
                with _locked(self.path):
                    self._make_appendable()
            except AzulError as error:
                raise AzulError(f"Cannot add games to this file. {error}") from None

    def add(self, replay: Replay) -> None:
        self.add_record(replay.to_dict())

    def add_record(self, record: Record) -> None:
        """Append a game's JSON: all of it or, on a full disk, none."""
        if is_stream(self.path):
            _write_records(self.path, [record], _named_gz(self.path))
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with _locked(self.path):
            self.path.open("ab").close()
            if _is_gzipped(self.path):
                append_whole(self.path, gzip.compress(_line(record), mtime=0))
                return
            if not _ends_a_line(self.path):  # another writer was killed
                self._make_appendable()
            append_whole(self.path, _line(record))

    def replace_record(self, old: Record, new: Record) -> None:
        """Put `new` in the place of the first game that equals `old`, or else at the end."""
        if self.path.is_file():
            with _locked(self.path):
                records = read_records(self.path)
                before = takewhile(lambda record: record != old, records)  # this uses up `old` too
                _write_records(self.path, chain(before, [new], records), _is_gzipped(self.path))
        else:
            self.add_record(new)

    def _make_appendable(self) -> None:
        """Rewrite a file that is cut off, or is not one game to a line in UTF-8."""
        start = ""
        with contextlib.suppress(CutOffError):
            start = next(text_chunks(self.path), "").lstrip()[: len(_OUR_START)]
        cut_in_first_game = _OUR_START.startswith(start)
        if not cut_in_first_game and next(read_records(self.path), None) is None:
            raise AzulError(f"{name_of(self.path)} is not a replay file.")
        if start.startswith("[") or not _ends_with_a_game(self.path):
            _write_records(self.path, read_records(self.path), _is_gzipped(self.path))


def _write_records(path: StrPath, records: Iterable[Record], zipped: bool) -> None:
    with replacing(path) as file, contextlib.ExitStack() as stack:
        stream = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0)) if zipped else file
        for record in records:
            stream.write(_line(record))


def _line(record: Record) -> bytes:
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


def _named_gz(path: StrPath) -> bool:
    return Path(path).suffix.lower() == ".gz"


def _is_gzipped(path: Path) -> bool:
    with open_bytes(path) as stream:
        return isinstance(stream, gzip.GzipFile) if path.stat().st_size else _named_gz(path)


def _ends_a_line(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
        return file.read(1) in (b"", b"\n")


def _ends_with_a_game(path: Path) -> bool:
    """Whether the last line is a whole game in UTF-8, so that another may follow it."""
    try:
        with open_bytes(path) as stream:
            (last,) = deque(iter(lambda: stream.readline(MAX_GAME), b""), maxlen=1)
        checked_format(json.loads(last.decode()), "")
    except (ValueError, RecursionError):
        return False
    return last.endswith(b"\n")


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Keep other writers out, by a lock file that stands beside this one only meanwhile."""
    from filelock import FileLock  # slow to import

    target = path.resolve()
    lock_file = target.with_name(f".{target.name[:40]}.lock")
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # a file system without locks
            stack.enter_context(FileLock(lock_file, mode=0o666, poll_interval=0.005))
            if os.name == "posix":  # on Windows, filelock removes it
                stack.callback(lock_file.unlink, missing_ok=True)  # those who wait make a new one
        yield
