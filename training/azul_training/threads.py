"""How many threads a run computes with."""

import contextlib
from collections.abc import Iterator

import threadpoolctl
import torch


@contextlib.contextmanager
def using_threads(threads: int) -> Iterator[None]:
    """NumPy gets one thread: its idle ones would spin against torch's."""
    before = torch.get_num_threads()
    with threadpoolctl.threadpool_limits(1, user_api="blas"):
        torch.set_num_threads(threads)
        try:
            yield
        finally:
            torch.set_num_threads(before)
