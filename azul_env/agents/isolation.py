"""What users' code finds around it: seeded global generators, and no way to standard output."""

import contextlib
import os
import random
import sys
from collections.abc import Iterator

import numpy as np


@contextlib.contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed the global generators for a while, and meanwhile send prints to standard error."""
    with printing_to_stderr(), borrowing_globals():
        seed_globals(seed)
        yield


@contextlib.contextmanager
def printing_to_stderr() -> Iterator[None]:
    """Also what child processes print, which never passes `sys.stdout`."""
    sys.stdout.flush()
    with contextlib.ExitStack() as stack:
        stdout = os.dup(1)
        stack.callback(os.close, stdout)
        stack.callback(os.dup2, stdout, 1)
        stack.callback(sys.stdout.flush)
        os.dup2(2, 1)
        stack.enter_context(contextlib.redirect_stdout(sys.stderr))
        yield


@contextlib.contextmanager
def borrowing_globals() -> Iterator[None]:
    """Leave the global generators as they were."""
    with contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
        yield


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)
