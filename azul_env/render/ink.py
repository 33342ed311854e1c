"""The marks of a text table: colour and box lines, or plain ASCII. A tile is three cells wide."""

import os
import re
from typing import IO, NamedTuple

from rich.cells import cell_len, set_cell_size

from azul_env.render.scene import MARKER


class _Shades(NamedTuple):
    """Numbers in the 256-colour palette, which themes leave alone."""

    tile: int
    letter: int
    faint: int


# Black is dark grey and white is light grey, so that both show on any background.
_SHADES = {
    "B": _Shades(32, 231, 67),
    "Y": _Shades(220, 16, 136),
    "R": _Shades(160, 231, 131),
    "K": _Shades(238, 231, 241),
    "W": _Shades(253, 16, 247),
    MARKER: _Shades(79, 16, 72),
}
FAINT, STRONG, ACCENT = "38;5;244", "1", "1;38;5;37"
GOOD, BAD, GOLD = "1;38;5;34", "1;38;5;167", "1;38;5;172"

_ESCAPE = re.compile("(\x1b\\[[0-9;]*m)")
_FANCY = "╭╮╰╯─│□▐▌▸★"
_TO_PLAIN = str.maketrans(_FANCY, "++++-|.[]>*")


def takes_colour(stream: IO[str] | None) -> bool:
    """Whether to draw in colour: on a Unicode terminal, unless the environment says otherwise."""
    try:
        _FANCY.encode(getattr(stream, "encoding", None) or "ascii")
    except (UnicodeError, LookupError):
        return False
    if os.environ.get("NO_COLOR") or stream is None:
        return False
    forced = os.environ.get("FORCE_COLOR", "0") not in ("", "0")
    return forced or (stream.isatty() and os.environ.get("TERM") != "dumb")


class Ink(NamedTuple):
    colour: bool

    def styled(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour and text else text

    def mark(self, marks: str, style: str = FAINT) -> str:
        """Our own marks, never a user's text."""
        return self.styled(marks if self.colour else marks.translate(_TO_PLAIN), style)

    def tile(self, letter: str, *, new: bool = False) -> str:
        shades = _SHADES[letter]
        face = f"1;38;5;{shades.letter};48;5;{shades.tile}"
        if new:
            return self.styled(f"<{letter}>", face)
        edge = f"38;5;{shades.tile}"
        return self.mark("▐", edge) + self.styled(letter, face) + self.mark("▌", edge)

    def ghost(self, letter: str) -> str:
        """The place of a tile that is not there."""
        return self.styled(f" {letter.lower()} ", f"38;5;{_SHADES[letter].faint}")

    def slot(self) -> str:
        return self.mark(" □ ")

    def box(self, rows: list[str], inner: int, title: str, style: str, note: str = "") -> list[str]:
        """A frame, with `title` at the left of its top edge and `note` at the right."""
        rule = "─" * (inner - 1 - width_of(title + note))
        top = self.mark("╭─", style) + title + self.mark(rule, style) + note + self.mark("╮", style)
        side = self.mark("│", style)
        bottom = self.mark(f"╰{'─' * inner}╯", style)
        return [top, *(side + padded(row, inner) + side for row in rows), bottom]

    def bottom_edge(self, row: str, inner: int, style: str) -> str:
        """A frame's last row and its bottom edge in one line."""
        return self.mark("╰", style) + padded(row, inner) + self.mark("╯", style)


def width_of(text: str) -> int:
    return cell_len(_ESCAPE.sub("", text))


def padded(text: str, width: int) -> str:
    return text + " " * (width - width_of(text))


def clipped(text: str, width: int) -> str:
    """At most `width` cells. Every style is kept, so each is still closed."""
    if width_of(text) <= width:
        return text
    pieces = _ESCAPE.split(text)
    for index in range(0, len(pieces), 2):
        if cell_len(pieces[index]) > width:
            pieces[index] = set_cell_size(pieces[index], width) if width > 0 else ""
        width -= cell_len(pieces[index])
    return "".join(pieces)


def wrapped(text: str, width: int) -> list[str]:
    """Unstyled text, broken at spaces."""
    lines: list[str] = []
    for word in text.split():
        if lines and cell_len(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def flowed(blocks: list[list[str]], width: int, gap: int) -> list[str]:
    """Blocks side by side, as many to a row as fit."""
    rows: list[list[list[str]]] = []
    used = width
    for block in blocks:
        used += gap + width_of(block[0])
        if used > width:
            rows.append([])
            used = width_of(block[0])
        rows[-1].append(block)
    return [(" " * gap).join(parts) for row in rows for parts in zip(*row, strict=True)]
