"""The `azul` command on a real pseudo-terminal, whose screen pyte keeps."""

import contextlib
import os
import select
import subprocess
import sys
import termios
import time

import pyte

_PATIENCE = 120  # seconds; a cold compile on a busy machine is slow
_START = """
import fcntl, signal, sys, termios
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
signal.signal(signal.SIGINT, signal.default_int_handler)
for number in signal.SIGHUP, signal.SIGTSTP:
    signal.signal(number, signal.SIG_DFL)
from azul_env.cli.main import main
sys.exit(main())
"""


class Terminal:
    def __init__(self, *arguments, **environment):
        self.keyboard, self.device = os.openpty()
        self.screen, self.output = pyte.Screen(80, 24), b""
        self._stream = pyte.ByteStream(self.screen)
        self.resize(80, 24)
        self.modes = termios.tcgetattr(self.device)
        usual = {"TERM": "xterm", "PYTHONIOENCODING": "utf-8", "NO_COLOR": ""}
        self.process = subprocess.Popen(
            [sys.executable, "-c", _START, *map(str, arguments)],
            stdin=self.device,
            stdout=self.device,
            stderr=self.device,
            env=os.environ | usual | environment,
            start_new_session=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        for descriptor in (self.keyboard, self.device):
            with contextlib.suppress(OSError):
                os.close(descriptor)

    @property
    def text(self):
        return "\n".join(self.screen.display)

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        termios.tcsetwinsize(self.device, (rows, columns))

    def type(self, keys, *expected):
        """Type, and wait until the screen shows all that is expected."""
        os.write(self.keyboard, keys.encode())
        self.wait_until(lambda: all(each in self.text for each in expected))

    def wait_until(self, condition):
        deadline = time.monotonic() + _PATIENCE
        while not condition():
            alive = self.process.poll() is None
            assert self._read() or alive or condition(), self.text
            assert time.monotonic() < deadline, self.text

    def exit_status(self):
        """Wait for the end, and check that the terminal is as it was found."""
        self.wait_until(lambda: self.process.poll() is not None)
        while self._read():
            pass
        assert termios.tcgetattr(self.keyboard) == self.modes
        assert not self.screen.cursor.hidden
        assert self.output.count(b"\x1b[?1049h") == self.output.count(b"\x1b[?1049l")
        assert b"Traceback" not in self.output
        return self.process.returncode

    def _read(self):
        if not select.select([self.keyboard], [], [], 0.05)[0]:
            return False
        data = os.read(self.keyboard, 1 << 16)
        self.output += data
        self._stream.feed(data)
        return True
