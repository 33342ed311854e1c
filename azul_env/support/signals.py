"""When a signal, such as Ctrl-C, takes effect. One that ends a command exits with 128 + N."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any


class _Stop(KeyboardInterrupt):
    """Not a `SystemExit`, which would count as the fault of the agent that it interrupts."""


@contextlib.contextmanager
def handling(number: int, handler: Any) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # signals go to no other
        yield
        return
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back until the block ends."""
    pressed = []
    with handling(signal.SIGINT, lambda *_: pressed.append(True)):
        yield
    if pressed:
        signal.raise_signal(signal.SIGINT)


@contextlib.contextmanager
def ending_with(last_step: Callable[[], None]) -> Iterator[None]:
    """Run `last_step` undisturbed, however the block ends. A closing window may signal twice."""
    ending = False

    def stop(number: int, _: Any) -> None:
        nonlocal ending
        if not ending:
            ending = True
            raise _Stop(number)

    with contextlib.ExitStack() as handlers:
        for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"):
            number = getattr(signal, name, None)  # Windows lacks the last two
            if number and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                handlers.enter_context(handling(number, stop))
        try:
            yield
        except _Stop as stopped:
            sys.exit(128 + stopped.args[0])
        finally:
            ending = True
            last_step()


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
        sys.exit(128 + signal.SIGTERM)
    if received:
        raise KeyboardInterrupt
