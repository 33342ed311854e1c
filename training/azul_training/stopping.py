"""Ctrl-C and SIGTERM as requests to save and stop."""

import contextlib
import os
import signal
from collections.abc import Callable, Iterator
from typing import Any

from azul_env.arena.interrupts import handling


@contextlib.contextmanager
def stop_requests() -> Iterator[Callable[[], bool]]:
    """Gives a test of whether to carry on. The signal takes effect when the block ends.

    A second Ctrl-C takes effect at once.
    """
    received: list[int] = []

    def note(number: int, _: Any) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)
        with contextlib.suppress(OSError):
            os.write(2, b"\nStopping: saving first.\n")  # `print` is not safe in a handler

    with handling(signal.SIGINT, note), handling(signal.SIGTERM, note):
        yield lambda: not received
    if signal.SIGTERM in received:
        _terminate()
    if received:
        raise KeyboardInterrupt


def stopping_on_sigterm() -> contextlib.AbstractContextManager[None]:
    """SIGTERM unwinds the stack, as Ctrl-C does."""
    return handling(signal.SIGTERM, _terminate)


def _terminate(*_: Any) -> None:
    raise SystemExit(128 + signal.SIGTERM)
