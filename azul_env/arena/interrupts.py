"""Control over when Ctrl-C takes effect."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def handling_ctrl_c(handler: Any) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # Ctrl-C goes to no other
        yield
        return
    before = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back until the block ends."""
    pressed = []
    with handling_ctrl_c(lambda *_: pressed.append(True)):
        yield
    if pressed:
        signal.raise_signal(signal.SIGINT)
