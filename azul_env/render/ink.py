"""The marks of a text table: colour and box lines, or plain ASCII. A tile is three cells wide."""

import os
from typing import IO, NamedTuple

from azul_env.render.layout import padded, width_of
from azul_env.render.scene import MARKER

# A tile, its letter and its empty place, in the 256-colour palette, which themes leave alone.
# Black is dark grey and white is light grey, so that both show on any background.
_SHADES = {
    "B": (32, 231, 67),
    "Y": (220, 16, 136),
    "R": (160, 231, 131),
    "K": (238, 231, 241),
    "W": (253, 16, 247),
    MARKER: (79, 16, 72),
}
FAINT, STRONG, ACCENT = "38;5;244", "1", "1;38;5;37"
GOOD, BAD, GOLD = "1;38;5;34", "1;38;5;167", "1;38;5;172"

BARS = " ▁▂▃▄▅▆▇█"  # by eighths
_FANCY = "╭╮╰╯─│□▐▌▸★" + BARS
_TO_PLAIN = str.maketrans(_FANCY, "++++-|.[]>*" + " __..::##")


def takes_colour(stream: IO[str] | None) -> bool:
    """Whether to draw in colour: on a Unicode terminal, unless the environment says otherwise."""
    try:
        _FANCY.encode(getattr(stream, "encoding", None) or "ascii")
    except (UnicodeError, LookupError):
        return False
    if os.environ.get("NO_COLOR") or stream is None:
        return False
    forced = os.environ.get("FORCE_COLOR", "0") not in ("", "0")
    if forced or not stream.isatty():
        return forced
    from rich.console import detect_legacy_windows  # slow to import

    return os.environ.get("TERM") != "dumb" and not detect_legacy_windows()


class Ink(NamedTuple):
    colour: bool

    def styled(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour and text else text

    def mark(self, marks: str, style: str = FAINT) -> str:
        """Our own marks, never a user's text."""
        return self.styled(marks if self.colour else marks.translate(_TO_PLAIN), style)

    def tile(self, letter: str, *, new: bool = False) -> str:
        fill, ink, _ = _SHADES[letter]
        face, edge = f"1;38;5;{ink};48;5;{fill}", f"38;5;{fill}"
        if new:
            return self.styled(f"<{letter}>", face)
        return self.mark("▐", edge) + self.styled(letter, face) + self.mark("▌", edge)

    def narrow_tile(self, letter: str) -> str:
        """One cell wide. A small letter is the place of a tile that is not there."""
        fill, ink, ghost = _SHADES[letter.upper()]
        style = f"38;5;{ghost}" if letter.islower() else f"1;38;5;{ink};48;5;{fill}"
        return self.styled(letter, style)

    def ghost(self, letter: str) -> str:
        """The place of a tile that is not there."""
        return self.styled(f" {letter.lower()} ", f"38;5;{_SHADES[letter][-1]}")

    def slot(self) -> str:
        return self.mark(" □ ")

    def box(self, rows: list[str], inner: int, title: str, style: str, note: str = "") -> list[str]:
        """A frame, with `title` at the left of its top edge and `note` at the right."""
        rule = "─" * (inner - 1 - width_of(title + note))
        top = self.mark("╭─", style) + title + self.mark(rule, style) + note + self.mark("╮", style)
        side = self.mark("│", style)
        bottom = self.mark(f"╰{'─' * inner}╯", style)
        return [top, *(side + padded(row, inner) + side for row in rows), bottom]
