"""Writing replay files. A name that ends in `.gz` is gzipped."""

import contextlib
import gzip
import json
import os
import zlib
from collections.abc import Iterable
from itertools import chain, takewhile
from pathlib import Path
from typing import Any

from azul_env.replay.checking import checked_format
from azul_env.replay.reading import MAX_GAME, read_records
from azul_env.replay.replay import Replay
from azul_env.support.atomic import StrPath, append_whole, check_writable, is_stream, replacing
from azul_env.support.errors import AzulError
from azul_env.support.locks import locked
from azul_env.support.streams import DECODER, CutOffError, name_of, open_bytes, text_chunks

Record = dict[str, Any]
_OUR_START = '{"format":"azul-replay"'


def write_replays(path: StrPath, replays: Iterable[Replay]) -> None:
    """Replace the file with these games. `ReplayLog` adds to a file instead."""
    write_records(path, (replay.to_dict() for replay in replays), _named_gz(path))


class ReplayLog:
    """A replay file that grows one game at a time. Several processes can share one.

    Making one checks the path. A file that holds something else, or damage that would hide the
    games after it, is refused and left alone.
    """

    _checked = 0  # bytes at the start of the file that are known to be whole games

    def __init__(self, path: StrPath) -> None:
        path = os.path.expanduser(path)  # noqa: PTH111  (this never raises)
        check_writable(path)
        self.path = Path(path).absolute()
        if self.path.is_file():
            with locked(self.path, wait=True):
                self._make_appendable()

    def add(self, replay: Replay) -> None:
        self.add_record(replay.to_dict())

    def add_record(self, record: Record) -> None:
        """Append a game's JSON: all of it or, on a full disk, none."""
        if is_stream(self.path):
            write_records(self.path, [record], _named_gz(self.path))
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with locked(self.path, wait=True):
            self.path.open("ab").close()
            self._make_appendable()  # another writer may have been killed
            data = (
                gzip.compress(_line(record), mtime=0) if _is_gzipped(self.path) else _line(record)
            )
            append_whole(self.path, data)
            self._checked += len(data)

    def replace_record(self, old: Record, new: Record) -> None:
        """Put `new` in the place of the first game that equals `old`, or else at the end."""
        if self.path.is_file():
            with locked(self.path, wait=True):
                records = read_records(self.path)
                before = takewhile(lambda record: record != old, records)  # this uses up `old` too
                write_records(self.path, chain(before, [new], records), _is_gzipped(self.path))
                self._checked = self.path.stat().st_size
        else:
            self.add_record(new)

    def _make_appendable(self) -> None:
        """Read what is new in the file. Where another game cannot follow that, rewrite it."""
        size = self.path.stat().st_size
        news_is_whole = size == self._checked or _is_whole_from(self.path, self._checked)
        if not news_is_whole and not _is_whole_from(self.path, 0):
            try:
                self._rewrite()
            except AzulError as error:
                raise AzulError(f"Cannot add games to this file. {error}") from None
            size = self.path.stat().st_size
        self._checked = size

    def _rewrite(self) -> None:
        """As one game to a line in UTF-8, less a last game that is cut off."""
        start = ""
        with contextlib.suppress(CutOffError):
            start = next(text_chunks(self.path), "").lstrip()[: len(_OUR_START)]
        cut_in_first_game = _OUR_START.startswith(start)
        if not cut_in_first_game and next(read_records(self.path), None) is None:
            raise AzulError(f"{name_of(self.path)} is not a replay file.")
        write_records(self.path, read_records(self.path), _is_gzipped(self.path))


def write_records(path: StrPath, records: Iterable[Record], zipped: bool) -> None:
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


def _is_whole_from(path: Path, offset: int) -> bool:
    """Whether there are lines from this byte on, and each is blank or a whole game in UTF-8."""
    line = b""
    try:
        with path.open("rb") as file:
            file.seek(offset)
            stream = gzip.GzipFile(fileobj=file) if _is_gzipped(path) else file
            for line in iter(lambda: stream.readline(MAX_GAME), b""):
                if line.strip():
                    checked_format(DECODER.decode(line.decode("utf-8-sig")), "")
    except (ValueError, RecursionError, EOFError, gzip.BadGzipFile, zlib.error):
        return False
    return line.endswith(b"\n")
