"""Fitting text into a terminal's cells."""

import re

from rich.cells import cell_len, set_cell_size

_ESCAPE = re.compile("(\x1b\\[[0-9;]*m)")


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
