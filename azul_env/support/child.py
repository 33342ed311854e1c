"""Another program, to which we talk in lines. It cannot block us, fill our memory or outlive us."""

import contextlib
import math
import os
import queue
import subprocess
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any

import psutil

_LONGEST_LINE = 1 << 16  # in bytes. The rest of a longer one is dropped.
_READS_AHEAD = 2  # so that the reading thread waits in the pipe, and an answer wakes it only once
_SECONDS_TO_QUIT = 1.0
_SECONDS_BETWEEN_CHECKS = 0.1  # that it lives, since its own children may hold its output open
# This leads the child's process group, and kills it once we close its input, or die in any way.
_GUARD = ["/bin/sh", "-c", "read _; kill -s KILL 0"]


class Child:
    """What it writes to standard error goes to `on_errors`, from another thread."""

    def __init__(
        self, command: Sequence[str], folder: Path | None, on_errors: Callable[[bytes], None]
    ) -> None:
        pipe, self._parent = subprocess.PIPE, os.getpid()
        self._wanted: queue.SimpleQueue[bool] = queue.SimpleQueue()  # whether to read on
        self._output: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        for _ in range(_READS_AHEAD):
            self._wanted.put(True)
        self.half_line = b""
        self._family: list[psutil.Process] = []
        self._counted_at, self._cpu_seconds = -math.inf, 0.0
        with contextlib.ExitStack() as cleanup:
            options: dict[str, Any] = {"stdin": pipe, "stdout": pipe, "stderr": pipe, "cwd": folder}
            if os.name == "posix":
                guard = subprocess.Popen(_GUARD, stdin=pipe, process_group=0)
                cleanup.callback(guard.communicate)
                options["process_group"] = guard.pid
            process: Any = subprocess.Popen(command, **options)
            cleanup.callback(self._wanted.put, False)
            self.stop = weakref.finalize(self, _stop, process, self._parent, cleanup.pop_all())
        self._process = process
        _start_reading(process.stdout, self._wanted.get, self._output.put)
        _start_reading(process.stderr, lambda: True, on_errors)

    @property
    def is_ours(self) -> bool:
        """Not after `stop`, nor in a fork of the process that started it."""
        return self.stop.alive and os.getpid() == self._parent

    def write(self, *lines: str) -> None:
        with contextlib.suppress(OSError):  # it has ended, which `read` will find
            self._process.stdin.write("\n".join([*lines, ""]).encode())
            self._process.stdin.flush()

    def read(self, seconds: float) -> list[str]:
        """The next lines, or none after at most this long. Raises `EOFError` if it has ended.

        Little is read before it is asked for, so a flood waits in the pipe.
        """
        try:
            data = self._output.get(timeout=max(0, min(seconds, _SECONDS_BETWEEN_CHECKS)))
        except queue.Empty:
            if self._process.poll() is None:
                return []
            data = b""
        if not data:
            raise EOFError(self._how_it_ended())
        *lines, rest = (self.half_line + data).split(b"\n")
        self.half_line = rest[:_LONGEST_LINE]
        self._wanted.put(True)
        return [line.decode("utf-8-sig", "replace") for line in lines]

    def cpu_seconds(self) -> float:
        """The processor time so far, with that of its own children."""
        if self.is_ours:
            if time.monotonic() > self._counted_at + 1:  # finding those takes milliseconds
                self._family, self._counted_at = _family_of(self._process), time.monotonic()
            total = 0.0
            for each in self._family:  # one that has ended counts in its parent's time
                with contextlib.suppress(psutil.Error):
                    total += sum(each.cpu_times()[:4])
            self._cpu_seconds = max(self._cpu_seconds, total)
        return self._cpu_seconds

    def kill(self) -> None:
        """`stop`, without the time to quit."""
        if self.is_ours:
            self.cpu_seconds()
            kill_all(_family_of(self._process))
        self.stop()

    def _how_it_ended(self) -> str:
        try:
            status = self._process.wait(_SECONDS_TO_QUIT)
        except subprocess.TimeoutExpired:
            return "closed its output"
        return f"exited with status {status}" if status >= 0 else f"died of signal {-status}"


def _start_reading(pipe: IO[bytes], wanted: Callable[[], bool], take: Callable[..., None]) -> None:
    """On a thread, since Windows cannot wait for a pipe with a time limit."""

    def relay() -> None:
        with pipe:
            while wanted() and (data := os.read(pipe.fileno(), _LONGEST_LINE)):
                take(data)
            take(b"")

    threading.Thread(target=relay, daemon=True).start()


def _stop(process: Any, parent: int, cleanup: contextlib.ExitStack) -> None:
    """Close its input, give it a moment to quit, and kill whatever is left."""
    if os.getpid() == parent:
        with cleanup:
            cleanup.callback(process.wait)
            cleanup.callback(kill_all, _family_of(process))
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                process.stdin.close()
                process.wait(_SECONDS_TO_QUIT)


def _family_of(process: Any) -> list[psutil.Process]:
    """Nobody once it has ended, since its number may be another's by now."""
    return family_of(process.pid) if process.returncode is None else []


def family_of(pid: int) -> list[psutil.Process]:
    """A process, and all that descend from it."""
    with contextlib.suppress(psutil.Error):
        head = psutil.Process(pid)
        return [head, *head.children(recursive=True)]
    return []


def kill_all(family: list[psutil.Process]) -> None:
    for each in family:
        with contextlib.suppress(psutil.Error):
            each.kill()
