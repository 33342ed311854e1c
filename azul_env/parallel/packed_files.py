"""Files for a worker that cannot see our disk."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple


class PackedFiles(NamedTuple):
    """Files and their contents. It can be part of a task or a result, or be shared."""

    files: tuple[tuple[str, bytes], ...]

    @classmethod
    def pack(cls, folder: Path, paths: Iterable[Path]) -> "PackedFiles":
        """Pack files that lie under a folder."""
        return cls(
            tuple((each.relative_to(folder).as_posix(), each.read_bytes()) for each in paths)
        )

    def unpack(self, folder: Path) -> None:
        for name, content in self.files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
