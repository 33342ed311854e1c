"""A file's text, or its JSON values, in constant memory: in any Unicode, gzipped or not."""

import codecs
import contextlib
import gzip
import io
import json
import os
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from azul_env.support.atomic import StrPath
from azul_env.support.errors import AzulError, quote
from azul_env.support.printing import printable

_CHUNK = 1 << 16
MAX_DEPTH = 32
TOO_DEEP = f"nested too deeply: the limit is {MAX_DEPTH} levels"

_BLANK = re.compile(r"[\s\ufeff\0]*")  # joined files have byte-order marks inside
_UNFINISHED = re.compile(r"(t|tr|tru|f|fa|fal|fals|n|nu|nul|-|\.|[eE][+-]?|\\?u\w{0,4})?[\s\0]*\Z")


class CutOffError(AzulError):
    """A file that stops in the middle of something."""


def name_of(path: StrPath) -> str:
    return printable(os.fspath(path))


def read_text(path: StrPath, limit: int) -> str:
    """A whole file of at most `limit` characters."""
    text = ""
    for chunk in text_chunks(path):
        text += chunk
        if len(text) > limit:
            raise AzulError(f"{name_of(path)} is too large: the limit is {limit:,} characters.")
    return text


def text_chunks(path: StrPath) -> Iterator[str]:
    """All that comes before any damage is given before the error, unlike by `TextIOWrapper`."""
    try:
        with open_bytes(path) as stream:
            encoding = json.detect_encoding(stream.peek(4))
            yield from codecs.iterdecode(iter(lambda: stream.read1(_CHUNK), b""), encoding)
    except UnicodeDecodeError as error:
        yield error.object[: error.start].decode(error.encoding, "ignore")
        if error.reason in ("unexpected end of data", "truncated data"):
            raise CutOffError(f"{name_of(path)} is cut off in the middle of a character.") from None
        raise AzulError(f"{name_of(path)} is not text in UTF-8 or UTF-16.") from None


@contextlib.contextmanager
def open_bytes(path: StrPath) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    try:
        with Path(path).open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    except EOFError:
        raise CutOffError(f"{name_of(path)} is cut off: its gzip data stops short.") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise AzulError(f"{name_of(path)} has damaged gzip data: {printable(error)}.") from None


class JsonValues:
    """The values in a file: one to a line, spread over lines, or the items of one outer list.

    Each may take `limit` characters, with the blanks before it.
    """

    def __init__(self, path: StrPath, limit: int) -> None:
        self._name, self._limit = name_of(path), limit
        self._chunks = text_chunks(path)
        self._text, self._start, self._at = "", 0, 0  # the current value begins at `_start`
        self._lines_dropped = 0
        self.characters = 0  # that the values so far have taken
        self._damage: AzulError | None = None

    def __iter__(self) -> Iterator[Any]:
        while first := self._peek():
            if first == "[":
                yield from self._items()
            else:
                yield self._value()

    def only(self) -> Any:
        """The file's one value."""
        if not self._peek():
            raise AzulError(f"{self._name} is empty.")
        value = self._value()
        if self._peek():
            raise self._error("there is more after the end of the JSON", self._at)
        return value

    def _items(self) -> Iterator[Any]:
        self._at += 1
        while self._peek() != "]":
            yield self._value()
            if self._peek() == ",":
                self._at += 1
            elif self._peek() not in ("]", ""):
                raise self._error("expecting ',' or ']'", self._at)
        self._at += 1

    def _peek(self) -> str:
        """Skip blanks, and return the next character: none at the end of the file."""
        while True:
            self._at = _BLANK.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _value(self) -> Any:
        while True:
            try:
                value, end = DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if not _stops_short(error):
                    problem = error.msg.removesuffix(" at")
                    raise self._error(f"not valid JSON ({problem})", error.pos) from None
                if not self._read_more():
                    raise CutOffError(f"{self._name} is cut off in its last line.") from None
            except RecursionError:
                raise self._error(TOO_DEEP, self._at) from None
            except AzulError as error:
                raise self._error(str(error), self._at) from None
            except ValueError:
                raise self._error("a number has too many digits", self._at) from None
            else:
                self._check_size(end)
                brackets = sum(self._text.count(each, self._at, end) for each in "[{")
                if brackets > MAX_DEPTH and _too_deep(value):
                    raise self._error(TOO_DEEP, self._at)
                self.characters += end - self._start
                self._start = self._at = end
                return value

    def _read_more(self) -> bool:
        """At least double what is held, so that a long value is not parsed many times over."""
        self._check_size(len(self._text))
        self._lines_dropped += self._text.count("\n", 0, self._start)
        held, more = self._text[self._start :], ""
        try:
            for chunk in self._chunks:
                more += chunk
                if len(more) > len(held):
                    break
        except AzulError as error:
            self._damage = error
        self._text, self._start, self._at = held + more, 0, self._at - self._start
        if self._damage and not more:
            raise self._damage
        return bool(more)

    def _check_size(self, end: int) -> None:
        if end - self._start > self._limit:
            raise self._error(f"too large: the limit is {self._limit:,} characters", self._at)

    def _error(self, problem: str, place: int) -> AzulError:
        line = self._lines_dropped + self._text.count("\n", 0, place) + 1
        return AzulError(f"{self._name}, line {line}: {problem}.")


def _stops_short(error: json.JSONDecodeError) -> bool:
    """Whether more text could mend the error."""
    return error.msg.startswith("Unterminated") or bool(_UNFINISHED.match(error.doc, error.pos))


def _too_deep(value: object) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        inside = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for items in inside for item in items if isinstance(item, dict | list)]
    return bool(level)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise AzulError(f"the key {quote(key)} is given twice")
        mapping[key] = value
    return mapping


DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)
