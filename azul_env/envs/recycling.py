"""New arrays in old memory, since the system takes time to clear each large block that it gives."""

import collections
import weakref

import numpy as np

from azul_env.compiled.machine import Floats


class Recycler:
    """Arrays of one shape. Memory comes back only when its array and every view of it are gone."""

    def __init__(self, *shape: int) -> None:
        self._shape = shape
        self._spare: collections.deque[Floats] = collections.deque(maxlen=1)

    def empty(self) -> Floats:
        memory = self._spare.pop() if self._spare else np.empty(self._shape, np.float32)
        lease = np.frombuffer(memory.data, np.float32)  # through a buffer, so that views hold this
        weakref.finalize(lease, self._spare.append, memory)
        return lease.reshape(self._shape)

    def __reduce__(self) -> tuple[type["Recycler"], tuple[int, ...]]:
        return Recycler, self._shape
