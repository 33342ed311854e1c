"""New arrays in old memory, since the system takes time to clear each large block that it gives."""

import functools
import weakref
from typing import Any

import numpy as np

from azul_env.compiled.machine import Floats


class Recycler:
    """Arrays of one shape. Memory is used again only when its array and every view are gone."""

    def __init__(self, rows: int, size: int) -> None:
        self._shape, self._row = (rows, size), np.dtype((np.float32, (size,)))
        self._lent: list[tuple[memoryview, weakref.ref[Floats]]] = []  # the last two

    def empty(self) -> Floats:
        memory, lease = self._lent.pop(0) if len(self._lent) == 2 else (None, None)
        if memory is None or lease is None or lease() is not None:
            memory = np.empty(self._shape, np.float32).data
        array: Any = np.frombuffer(memory, self._row)  # through a buffer, so that views hold it
        self._lent.append((memory, weakref.ref(array)))
        return array

    @functools.cached_property
    def shared(self) -> Floats:
        """The one array, for callers who keep none."""
        return np.empty(self._shape, np.float32)
