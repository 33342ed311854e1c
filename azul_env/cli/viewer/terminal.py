"""The terminal, or the pipe, that the table goes to, and the keys that come from it."""

import contextlib
import functools
import os
import queue
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from prompt_toolkit import ANSI, Application, PromptSession, print_formatted_text
from prompt_toolkit.application import get_app_session
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.layout import FormattedTextControl, Layout, Window
from prompt_toolkit.output import ColorDepth

from azul_env.render.ink import Ink, takes_colour
from azul_env.render.layout import clipped
from azul_env.render.scene import Scene
from azul_env.render.text import table_lines

_CAPTION_ROWS = 3  # kept free in every scene, so that the layout does not jump
_COLOURS = ColorDepth.DEPTH_8_BIT  # all that `Ink` may use
_CTRL_C = getattr(signal, "CTRL_C_EVENT", signal.SIGINT)  # Windows has its own


def is_interactive() -> bool:
    """Whether someone types at a terminal that can redraw."""
    terminals = all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout))
    return terminals and os.environ.get("TERM") != "dumb"


def current_ink() -> Ink:
    return Ink(takes_colour(sys.stdout))


def encodable(text: str) -> str:
    """With an escape for each character that standard output cannot take."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def say(*lines: str) -> None:
    print("\n".join(lines), flush=True)


def terminal_size() -> os.terminal_size:
    """The terminal's own word comes first, since COLUMNS does not follow a resized window."""
    try:
        size = os.get_terminal_size(sys.stdout.fileno())
    except (OSError, ValueError):
        return shutil.get_terminal_size()
    return size if all(size) else shutil.get_terminal_size()


def print_scene(scene: Scene) -> None:
    say(*table_lines(scene, current_ink(), terminal_size().columns), "")


def fitted(scene: Scene, below: Sequence[str], reserve: int) -> list[str]:
    """The table and the lines below it. It turns compact to leave them `reserve` rows."""
    (width, height), ink = terminal_size(), current_ink()
    bare = table_lines(replace(scene, told="", status="", notes=()), ink, width)
    compact = len(bare) + _CAPTION_ROWS + reserve > height
    for shown in _ever_shorter(scene):
        lines = [*table_lines(shown, ink, width, compact=compact), *below]
        if len(lines) <= height:
            break
    return [clipped(line, width) for line in lines]


def _ever_shorter(scene: Scene) -> Iterator[Scene]:
    """Words give way to the table: first explanations, then the oldest news, then the rest."""
    yield scene
    while scene.notes or scene.told:
        if scene.notes and not (scene.told and scene.notes[-1].label):
            scene = replace(scene, notes=scene.notes[:-1])
        else:
            scene = replace(scene, told=scene.told.partition("\n")[2])
        yield scene
    yield replace(scene, status="")


def draw_page(lines: Sequence[str]) -> None:
    """Replace what the screen shows, and leave the cursor at the end."""
    output = get_app_session().output
    output.cursor_goto(0, 0)
    output.erase_down()
    print_formatted_text(_formatted(lines), end="", color_depth=_COLOURS)


def line_editor() -> Callable[[str], str]:
    """Like `input`, with editing keys and a history."""
    os.environ.setdefault("PROMPT_TOOLKIT_NO_CPR", "1")  # never wait to hear where the cursor is
    return functools.partial(PromptSession(enable_suspend=True).prompt, handle_sigint=False)


class Screen:
    """The whole terminal, taken over for drawing and single keys.

    It has its own thread, so that Ctrl-C also stops an agent that is thinking.
    """

    def __init__(self, keys: Iterable[str]) -> None:
        self.pressed: queue.Queue[str] = queue.Queue()  # the end of input gives "q"
        self._lines: Sequence[str] = ()
        bindings = KeyBindings()
        for key in ("<any>", *keys):
            bindings.add(key)(lambda event, key=key: self.pressed.put(key))
        bindings.add("c-c")(lambda _: os.kill(0, _CTRL_C))  # as the terminal itself would
        bindings.add("c-z")(lambda event: event.app.suspend_to_background())
        page = Window(FormattedTextControl(lambda: _formatted(self._lines), show_cursor=False))
        self._app: Application[None] = Application(
            Layout(page), key_bindings=bindings, full_screen=True, color_depth=_COLOURS
        )
        self._app.ttimeoutlen = self._app.timeoutlen = 0.1  # seconds to tell Esc from an arrow key
        self._started = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def take(self) -> None:
        self._thread.start()

    def give_back(self) -> None:
        self._started.wait()
        if loop := self._app.loop:
            loop.call_soon_threadsafe(lambda: self._app.is_done or self._app.exit())
        self._thread.join()

    def draw(self, lines: Sequence[str]) -> None:
        if lines != self._lines:
            self._lines = lines
            self._app.invalidate()

    def _run(self) -> None:
        try:
            with contextlib.suppress(EOFError, OSError):  # the terminal has gone
                self._app.run(self._started.set, handle_sigint=False)
        finally:
            self._started.set()
            self.pressed.put("q")


def _formatted(lines: Sequence[str]) -> ANSI:
    return ANSI(encodable("\n".join(lines)))
