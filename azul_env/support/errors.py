"""The errors that bad input raises, and the checks that every layer shares."""

import difflib
import operator
import re
import reprlib
from collections.abc import Collection, Iterable
from typing import Any

_ESCAPED_JOINER = re.compile(r"(?<=[^\0-\x7f])\\u(200[cd])")  # inside a Persian word or an emoji


class AzulError(ValueError):
    """Bad input. The message names the cause, and is all that a command prints."""


class IllegalMoveError(AzulError):
    """A move that the rules do not allow in this position."""


def quote(value: object) -> str:
    """A user's value, safe to put in a message: short, and with control characters escaped."""
    shortener = reprlib.Repr()
    shortener.maxstring = shortener.maxother = 60
    shortener.maxlevel = 2
    try:
        return _ESCAPED_JOINER.sub(lambda found: chr(int(found[1], 16)), shortener.repr(value))
    except ValueError:  # Python refuses to print an integer of thousands of digits
        return "a huge number"


def suggest(word: object, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or all of them if none is near."""
    known = list(choices)
    text = word[:100].lower() if isinstance(word, str) else ""
    if nearest := difflib.get_close_matches(text, known, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from {', '.join(known)}."


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    """The choice that `value` spells. One in lower case may be typed in any case."""
    for spelling in (value, value.lower()) if isinstance(value, str) else ():
        if spelling in choices:
            return spelling
    raise AzulError(f"Unknown {name} {quote(value)}. {suggest(value, choices)}")


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int:
    """`value` as an int. NumPy's integers pass; booleans and floats do not."""
    try:
        number = None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        number = None
    if number is None or number < low or (high is not None and number > high):
        limits = f"of {low} or more" if high is None else f"from {low} to {high}"
        raise AzulError(f"{name} must be a whole number {limits}, not {quote(value)}.")
    return number


def true_or_false(name: str, value: Any) -> bool:
    """`value` as a bool. NumPy's pass, and so do 0 and 1; a list or a text does not."""
    if getattr(value, "ndim", 0) or value not in (True, False):
        raise AzulError(f"{name} must be True or False, not {quote(value)}.")
    return bool(value)
