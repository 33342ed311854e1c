"""Printing the table so that it suits the terminal, or the pipe, that it goes to."""

import os
import shutil
import sys
from collections.abc import Sequence

from azul_env.render.ink import Ink, clipped, takes_colour
from azul_env.render.scene import Scene
from azul_env.render.text import table_lines

_CAPTION_ROWS = 3  # kept free in every scene, so that the layout does not jump


def is_interactive() -> bool:
    """Whether someone types at a terminal that can redraw."""
    terminals = all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout))
    return terminals and os.environ.get("TERM") != "dumb" and sys.platform != "win32"


def current_ink() -> Ink:
    return Ink(takes_colour(sys.stdout))


def encodable(text: str) -> str:
    """With an escape for each character that standard output cannot take."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def say(*lines: str) -> None:
    print(encodable("\n".join(lines)), flush=True)


def terminal_size() -> os.terminal_size:
    """The terminal's own word comes first, since COLUMNS does not follow a resized window."""
    try:
        size = os.get_terminal_size(sys.stdout.fileno())
    except (OSError, ValueError):
        return shutil.get_terminal_size()
    return size if all(size) else shutil.get_terminal_size()


def print_scene(scene: Scene, notes: Sequence[str] = ()) -> None:
    say(*table_lines(scene, current_ink(), terminal_size().columns), *notes, "")


def fitted(scene: Scene, below: Sequence[str], reserve: int) -> list[str]:
    """The table and the lines below it. It turns compact to leave them `reserve` rows."""
    (width, height), ink = terminal_size(), current_ink()
    bare = table_lines(scene.without_caption(), ink, width)
    compact = len(bare) + _CAPTION_ROWS + reserve > height
    lines = [*table_lines(scene, ink, width, compact=compact), *below]
    return [clipped(line, width) for line in lines]
