"""Being told to stop, without losing a game or leaving the terminal changed."""

import contextlib
import signal
import sys
from collections.abc import Callable, Iterator
from typing import Any

from azul_env.arena.interrupts import handling


class _Stop(BaseException):
    """Not a `SystemExit`, which would count as the fault of the agent that it interrupts."""


@contextlib.contextmanager
def heeding(handler: Callable[[int, Any], None], *names: str) -> Iterator[None]:
    """Handle those of these signals that the platform has and that are not ignored."""
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    with contextlib.ExitStack() as stack:
        for number in numbers:
            if signal.getsignal(number) != signal.SIG_IGN:
                stack.enter_context(handling(number, handler))
        yield


@contextlib.contextmanager
def ending_with(last_step: Callable[[], None]) -> Iterator[None]:
    """Run `last_step` undisturbed, however the block ends. A closing window may signal twice."""
    ending = False

    def stop(number: int, _: Any) -> None:
        nonlocal ending
        if not ending:
            ending = True
            raise _Stop(number)

    with heeding(stop, "SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"):
        try:
            yield
        except _Stop as stopped:
            sys.exit(128 + stopped.args[0])
        finally:
            ending = True
            last_step()
