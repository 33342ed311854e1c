"""Hearing when any code in this process is compiled, or loaded from the cache."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from numba.core import event


def around_compiling(
    before: Callable[[], None], after: Callable[[], None]
) -> AbstractContextManager[object]:
    return event.install_listener("numba:compiler_lock", _Listener(before, after))


class _Listener(event.Listener):
    def __init__(self, before: Callable[[], None], after: Callable[[], None]) -> None:
        self._before, self._after = before, after
        self._depth = 0  # compiling one function sets off others

    def on_start(self, _: object) -> None:
        self._depth += 1
        if self._depth == 1:
            self._before()

    def on_end(self, _: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._after()
