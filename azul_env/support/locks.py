"""Keeping other processes from writing to the same place."""

import contextlib
import os
import warnings
from collections.abc import Iterator
from pathlib import Path

from azul_env.support.errors import AzulError, quote

FOLDER_LOCK = ".lock"


@contextlib.contextmanager
def locked(path: Path, *, wait: bool = False) -> Iterator[None]:
    """Be the only writer of a file or a folder. The system frees the lock if the process dies."""
    from filelock import FileLock, Timeout  # slow to import

    target, name = path.resolve(), quote(str(path))
    is_folder = target.is_dir()
    file = target / FOLDER_LOCK if is_folder else target.with_name(f".{target.name[:60]}.lock")
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(FileLock(file, -1 if wait else 0, 0o666, poll_interval=0.005))
        except Timeout:
            raise AzulError(f"Another process is writing to {name}.") from None
        except (OSError, NotImplementedError) as error:  # as on some network mounts
            reason = getattr(error, "strerror", None) or error
            message = f"{name} cannot be locked ({reason}). Let no other process write to it."
            warnings.warn(message, stacklevel=1)
        if os.name == "posix":  # on Windows, filelock removes it
            stack.callback(_remove, file)  # those who wait make a new one
        yield


def _remove(file: Path) -> None:
    with contextlib.suppress(OSError):
        file.unlink()
