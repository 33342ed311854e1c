"""Writing a file whole or not at all."""

import contextlib
import itertools
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from azul_env.support.errors import AzulError
from azul_env.support.printing import printable

StrPath = str | os.PathLike[str]

_PAUSES = [0.01, 0.03, 0.1, 0.3, 1.0] if os.name == "nt" else []  # in seconds


def check_writable(path: StrPath) -> None:
    """Refuse, before long work, a path that `write_atomically` would fail on. Creates nothing."""
    problem = f"Cannot write {printable(os.fspath(path))}"
    target = Path(path)
    if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        raise AzulError(f"{problem}: it is a folder. Give a file name.")
    if target.exists() and not os.access(target, os.W_OK):
        raise AzulError(f"{problem}: it is read-only.")
    if is_stream(target):
        return
    folder = next(each for each in Path(os.path.realpath(target)).parents if each.exists())
    if not folder.is_dir():
        raise AzulError(f"{problem}: {printable(folder)} is not a folder.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise AzulError(f"{problem}: the folder {printable(folder)} is read-only.")


def is_stream(path: StrPath) -> bool:
    """Whether this is a pipe or a device, such as /dev/stdout, which cannot be replaced."""
    return Path(path).exists() and not Path(path).is_file()


def unused_path(path: Path) -> Path:
    """For a.npz, the first of a-1.npz, a-2.npz and so on that does not exist."""
    paths = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(1))
    return next(each for each in paths if not each.exists())


def write_atomically(path: StrPath, data: bytes | str) -> None:
    """Replace a file, making its folder if need be. Text is written as UTF-8."""
    with replacing(path) as stream:
        stream.write(data.encode() if isinstance(data, str) else data)


@contextlib.contextmanager
def writing_to(name: StrPath, draft: Path | None = None) -> Iterator[None]:
    """Put this name in an error that has none, such as a full disk's, or only that of a draft."""
    try:
        yield
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            error.filename = os.fspath(name)
        raise


def append_whole(path: Path, data: bytes, *, sync: bool = False) -> None:
    """Add all of `data` to a file, or none of it. `sync` waits until it is on the disk."""
    with writing_to(path), path.open("ab", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        try:
            while data:
                data = data[file.write(data) :]
            if sync:
                os.fsync(file.fileno())
        except BaseException:
            file.truncate(size)
            raise


@contextlib.contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """A stream whose content replaces the file when the block ends, unless it raises."""
    check_writable(path)
    if is_stream(path):
        with writing_to(path), Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))  # a link stays a link
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.tmp")
    try:
        with writing_to(path, draft), draft.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        with contextlib.suppress(OSError):
            shutil.copymode(target, draft)
        with writing_to(path, draft):
            _move_over(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def _move_over(draft: Path, target: Path) -> None:
    """Windows refuses while the file is open, as a reader or a virus scanner has it briefly."""
    for pause in _PAUSES:
        with contextlib.suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(pause)
    draft.replace(target)
