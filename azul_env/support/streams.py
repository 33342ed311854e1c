"""A file's text, whatever its encoding, and whether or not it is gzipped."""

import codecs
import contextlib
import gzip
import io
import json
import os
import zlib
from collections.abc import Iterator
from pathlib import Path

from azul_env.support.atomic import StrPath
from azul_env.support.errors import AzulError
from azul_env.support.printing import printable

GZIP_MAGIC = b"\x1f\x8b"
_CHUNK = 1 << 16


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
    """The text, piece by piece. All that comes before any damage is given before the error."""
    decoder = None
    try:
        for chunk in byte_chunks(path):
            decoder = decoder or codecs.getincrementaldecoder(json.detect_encoding(chunk))()
            yield decoder.decode(chunk)
    except UnicodeDecodeError as error:
        yield error.object[: error.start].decode(error.encoding, "ignore")
        raise AzulError(f"{name_of(path)} is not text in UTF-8 or UTF-16.") from None
    if decoder and decoder.getstate()[0]:
        raise CutOffError(f"{name_of(path)} is cut off in the middle of a character.")


def byte_chunks(path: StrPath) -> Iterator[bytes]:
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(Path(path).open("rb"))
        stream: io.BufferedIOBase = file
        if file.peek(2).startswith(GZIP_MAGIC):
            stream = stack.enter_context(gzip.GzipFile(fileobj=file))
        try:
            chunk = stream.read(4)  # enough to tell the encoding
            while chunk:
                yield chunk
                chunk = stream.read1(_CHUNK)
        except EOFError:
            raise CutOffError(f"{name_of(path)} is cut off: its gzip data stops short.") from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise AzulError(f"{name_of(path)} has damaged gzip data: {printable(error)}.") from None
