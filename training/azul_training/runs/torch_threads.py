"""How many threads a run computes with."""

import contextlib
from collections.abc import Iterator

import torch

from azul_env.agents.blas import one_blas_thread


@contextlib.contextmanager
def using_threads(threads: int) -> Iterator[None]:
    """NumPy gets one thread: its idle ones would spin against torch's."""
    before = torch.get_num_threads()
    with one_blas_thread():
        torch.set_num_threads(threads)
        try:
            yield
        finally:
            torch.set_num_threads(before)
