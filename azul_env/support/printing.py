"""Text for people to read."""

import csv
import io
import os
import re
import shlex
import sys
import unicodedata
from collections.abc import Iterable

_UNPRINTABLE = {"Cc", "Cf", "Cs", "Co", "Zl", "Zp"}  # Unicode categories
# Joiners, the marks that count as one letter of either direction, and the tags of flag emoji.
_SPELLING = {*"\u200c\u200d\u200e\u200f\u061c", *map(chr, range(0xE0020, 0xE0080))}


def printable(text: object) -> str:
    """One line that cannot steer a terminal: control characters are spelt out, as in `\\x1b`.

    Brackets stay as they are, so give rich the result as a `Text`, never as markup.
    """
    return "".join(
        character
        if character in _SPELLING or unicodedata.category(character) not in _UNPRINTABLE
        else ascii(character)[1:-1]
        for character in str(text)
    )


def pasteable(path: str | os.PathLike[str]) -> str:
    """A path as one word of a command, for a POSIX shell or for both cmd and PowerShell."""
    word = printable(os.fspath(path))
    if word.startswith(("-", "~")):  # not a flag, nor the home folder
        word = f"./{word}"
    if sys.platform != "win32":
        return shlex.quote(word)
    return word if re.fullmatch(r"[\w.:\\/-]+", word) else f'"{word}"'


def csv_line(cells: Iterable[object]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(cells)
    return text.getvalue()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
