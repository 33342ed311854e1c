"""The whole terminal, taken over for drawing and single keys, and always given back."""

import contextlib
import os
import re
import select
import signal
import sys
from collections.abc import Sequence
from typing import Any

from azul_env.cli.viewer.output import encodable
from azul_env.support.signals import ending_with, heeding

_ENTER = "\x1b[?1049h\x1b[?25l\x1b[?7l"  # the second screen, no cursor, no wrapping
_LEAVE = "\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l"
_KEY = re.compile(rb"\x1b\[[0-?]*[@-~]|\x1bO.|.", re.DOTALL)
_UNFINISHED_KEY = re.compile(rb"\x1b(\[[0-?]*|O)?")
_ESCAPE_WAIT = 0.1  # seconds for the rest of an arrow key's bytes
_NAMES = {
    **{"A": "up", "B": "down", "C": "right", "D": "left", "H": "home", "F": "end"},
    **{"1~": "home", "7~": "home", "4~": "end", "8~": "end", "5~": "up", "6~": "down"},
}


class Screen:
    def __enter__(self) -> "Screen":
        self._input, self._typed = sys.stdin.fileno(), b""
        self._shown: list[str] = []
        with contextlib.ExitStack() as stack:
            self._modes = _termios().tcgetattr(self._input)
            stack.enter_context(ending_with(self._give_back))
            stack.enter_context(heeding(self._suspend, "SIGTSTP"))
            self._take()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._cleanup.__exit__(*error)

    def draw(self, lines: Sequence[str]) -> None:
        if lines != self._shown:
            self._shown = list(lines)
            rows = "".join(f"\x1b[{row}H\x1b[K{line}" for row, line in enumerate(lines, 1))
            _write(rows)

    def key(self, wait: float) -> str | None:
        """A character, a name such as "left", or None after `wait` seconds. End of input is "q"."""
        if not self._typed and not self._read(wait):
            return None
        while _UNFINISHED_KEY.fullmatch(self._typed) and self._read(_ESCAPE_WAIT):
            pass
        key = _KEY.findall(self._typed)[0]
        self._typed = self._typed[len(key) :]
        text = key.decode("ascii", "replace")
        return _NAMES.get(text[2:], "unknown") if len(text) > 1 else text

    def _read(self, wait: float) -> bool:
        if not select.select([self._input], [], [], wait)[0]:
            return False
        try:
            self._typed += os.read(self._input, 256) or b"q"
        except OSError:  # the terminal has gone
            self._typed += b"q"
        return True

    def _take(self) -> None:
        import tty

        tty.setcbreak(self._input, _termios().TCSANOW)
        _write(_ENTER)
        self._shown = []

    def _give_back(self) -> None:
        with contextlib.suppress(OSError, _termios().error):
            _termios().tcsetattr(self._input, _termios().TCSAFLUSH, self._modes)
        with contextlib.suppress(OSError):
            _write(_LEAVE)

    def _suspend(self, number: int, _: Any) -> None:
        self._give_back()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)  # returns when the shell brings us back
        signal.signal(number, self._suspend)
        self._take()


def _termios() -> Any:
    import termios  # Windows lacks it

    return termios


def _write(text: str) -> None:
    """Past Python's buffer, which a signal handler must not enter."""
    data = encodable(text).encode(sys.stdout.encoding)
    while data:
        data = data[os.write(sys.stdout.fileno(), data) :]
