"""Files for a worker that cannot see our disk."""

import atexit
import functools
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple


class Parcel(NamedTuple):
    """Files and their contents. It can be part of a task or a result, or be shared."""

    files: tuple[tuple[str, bytes], ...]

    @classmethod
    def pack(cls, folder: Path, paths: Iterable[Path]) -> "Parcel":
        """Pack files that lie under a folder."""
        return cls(
            tuple((each.relative_to(folder).as_posix(), each.read_bytes()) for each in paths)
        )

    def unpack(self, folder: Path) -> None:
        for name, content in self.files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


@functools.cache
def unpacked(parcel: Parcel) -> Path:
    """A temporary folder that holds a parcel's files for as long as this process runs."""
    folder = Path(tempfile.mkdtemp(prefix="azul-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    parcel.unpack(folder)
    return folder
