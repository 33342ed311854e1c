"""NumPy's .npz, written from pieces, so that no array is ever whole in memory."""

import contextlib
import gzip
import math
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib.format import dtype_to_descr, write_array, write_array_header_1_0
from numpy.typing import NDArray

from azul_env.support.atomic import StrPath, replacing, writing_to

_FASTEST, _BLOCK = 1, 1 << 20  # a level of compression, and bytes to copy at once


class Piece(NamedTuple):
    """Some rows of an array, compressed."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    content: bytes

    @classmethod
    def of(cls, rows: NDArray[Any]) -> "Piece":
        return cls(rows.dtype, rows.shape, gzip.compress(rows.tobytes(), _FASTEST))


class GrowingArrays(contextlib.ExitStack):
    """Arrays of one length. Until `save` they wait in nameless files on the disk of `path`."""

    def __init__(self, path: StrPath) -> None:
        super().__init__()
        self.enter_context(writing_to(path))
        self.rows, self.path = 0, path
        self._arrays: dict[str, tuple[Piece, IO[bytes]]] = {}

    def add(self, pieces: Mapping[str, Piece]) -> None:
        """If a write fails, as on a full disk, none of the pieces counts."""
        for name, piece in pieces.items():
            if name not in self._arrays:
                self._arrays[name] = piece, self.enter_context(self._open_spool())
            self._arrays[name][1].write(piece.content)
        self.rows += piece.shape[0]

    def save(self, **texts: str) -> None:
        with (
            replacing(self.path) as stream,
            zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=_FASTEST) as archive,
        ):
            for name, (first, spool) in self._arrays.items():
                shape, dtype = (self.rows, *first.shape[1:]), dtype_to_descr(first.dtype)
                with spool, archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    header = {"descr": dtype, "fortran_order": False, "shape": shape}
                    write_array_header_1_0(member, header)
                    spool.seek(0)
                    rows = gzip.GzipFile(fileobj=spool, mode="rb")
                    size = math.prod(shape) * first.dtype.itemsize
                    for start in range(0, size, _BLOCK):
                        member.write(rows.read(min(_BLOCK, size - start)))
            for name, text in texts.items():
                with archive.open(f"{name}.npy", "w") as member:
                    write_array(member, np.array(text))

    def _open_spool(self) -> IO[bytes]:
        """The system's own folder for such files is often in memory."""
        return tempfile.TemporaryFile(dir=Path(self.path).parent)
