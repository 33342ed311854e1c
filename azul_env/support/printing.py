"""Text for people to read."""

import csv
import io
import unicodedata
from collections.abc import Iterable

_UNPRINTABLE = {"Cc", "Cf", "Cs", "Co", "Cn", "Zl", "Zp"}  # Unicode categories


def printable(text: object) -> str:
    """One line that cannot steer a terminal: control characters are spelt out, as in `\\x1b`.

    Brackets stay as they are, so give rich the result as a `Text`, never as markup.
    """
    return "".join(
        ascii(character)[1:-1] if unicodedata.category(character) in _UNPRINTABLE else character
        for character in str(text)
    )


def csv_line(cells: Iterable[object]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(cells)
    return text.getvalue()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
