"""When a signal, such as Ctrl-C, takes effect. One that ends a command exits with 128 + N."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

# What a scheduler, a closing window or another key sends to ask what Ctrl-C asks.
_OTHER_STOPS = [n for n in signal.Signals if n.name in ("SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")]
_STOPS = [signal.SIGINT, *_OTHER_STOPS]


class _Stop(KeyboardInterrupt):
    """Not a `SystemExit`, which would count as the fault of the agent that it interrupts."""


class Abandoned(KeyboardInterrupt):
    """A request to stop has ended some `expendable` work."""


class _Requests(threading.local):
    """Of this thread's `stop_requests`."""

    received: Sequence[int] = ()
    act_at_once = False


_requests = _Requests()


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
def _handling_all(numbers: Iterable[int], handler: Any) -> Iterator[None]:
    """All but those that are ignored, as under nohup, or that compiled code handles."""
    with contextlib.ExitStack() as handlers:
        for number in numbers:
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                handlers.enter_context(handling(number, handler))
        yield


def _is_unwinding() -> bool:
    """Whether an earlier stop is at work, and a further signal would only disturb its tidying up.

    A closing window may signal twice. But a stop may also get lost: LLVM's callbacks swallow
    exceptions while numba compiles, and then the next signal must count.
    """
    return sys.exception() is not None


@contextlib.contextmanager
def stopping_as_on_ctrl_c() -> Iterator[None]:
    """SIGTERM and its like raise `KeyboardInterrupt`."""
    received: list[int] = []

    def stop(number: int, _: Any) -> None:
        received.append(number)
        if len(received) == 1 or not _is_unwinding():
            raise KeyboardInterrupt

    try:
        with _handling_all(_OTHER_STOPS, stop):
            yield
    except (KeyboardInterrupt, SystemExit, OSError):  # the terminal may have gone
        if not received:
            raise
    if received:
        sys.exit(128 + received[0])


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C and its like back until the block ends, or until a second Ctrl-C."""
    received: list[int] = []
    try:
        with _handling_all(_STOPS, lambda number, _: _note(number, received)):
            yield
    finally:
        if received:
            signal.raise_signal(received[0])


def _note(number: int, received: list[int]) -> None:
    if number == signal.SIGINT and number in received:
        raise KeyboardInterrupt
    received.append(number)


@contextlib.contextmanager
def ending_with(last_step: Callable[[], None]) -> Iterator[None]:
    """Run `last_step` undisturbed, however the block ends."""
    signalled = ending = False

    def stop(number: int, _: Any) -> None:
        nonlocal signalled
        if not ending and not (signalled and _is_unwinding()):
            signalled = True
            raise _Stop(number)

    with _handling_all(_STOPS, stop):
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

    A second Ctrl-C takes effect at once, and so does any signal during `expendable` work.
    """
    received: list[int] = []

    def note(number: int, _: Any) -> None:
        _note(number, received)
        with contextlib.suppress(OSError):
            os.write(2, b"\nStopping: saving first.\n")  # `print` is not safe in a handler
        if _requests.act_at_once:
            _requests.act_at_once = False  # a second signal must not disturb the tidying up
            raise Abandoned

    outer, _requests.received = _requests.received, received
    try:
        with _handling_all(_OTHER_STOPS, note), handling(signal.SIGINT, note):
            yield lambda: not received
    except Abandoned:
        pass
    finally:
        _requests.received = outer
    if others := [number for number in received if number != signal.SIGINT]:
        sys.exit(128 + others[0])
    if received:
        raise KeyboardInterrupt


@contextlib.contextmanager
def expendable() -> Iterator[None]:
    """Work that a request to stop does not wait for, such as a match. It raises `Abandoned`."""
    before, _requests.act_at_once = _requests.act_at_once, True
    try:
        if _requests.received:
            raise Abandoned
        yield
    finally:
        _requests.act_at_once = before
