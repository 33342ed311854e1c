"""A position as one line of text, to and from its JSON. The JSON's reader applies the rules.

    BBYR/-/-/-/- KK | 12 B/-/RR/-/- .x/x/-/-/- KK | 0 -/-/-/-/- -/-/-/-/- 1 | round=3 lid=BBW

The parts are the table (factories, centre), each player (score, lines, wall, floor), and the keys.
"""

import functools
import re
import warnings
from collections.abc import Mapping
from typing import Any

from azul_env.rules.setting import COLOUR_LETTERS, COLUMNS, LINES, Setting
from azul_env.rules.wall import printed_colour
from azul_env.support.errors import AzulError, one_of, quote

_EMPTY, _TILE, _MARKER = "-", "x", "1"
_KEYS = {
    "wall": "coloured",
    "round": 1,
    "to_move": 0,
    "starter": 0,
    "end_reason": None,
    "awaits_deal": False,
    "lid": "",
}
_WORDS = {_EMPTY: "", "true": True, "false": False}
_WITHOUT_COLOURS = str.maketrans(dict.fromkeys(COLOUR_LETTERS, _TILE))
_EXAMPLE = "BBYR/KKWW R | 12 B/-/RR .x/x 1 | 7 | to_move=1"


def is_position_text(text: object) -> bool:
    """Whether this is meant as a position, and not as JSON or a file's name."""
    return isinstance(text, str) and "|" in text and not text.lstrip().startswith(("{", "["))


def write_text(position: Mapping[str, Any]) -> str:
    parts = [f"{_joined(position['factories'])} {position['centre'] or _EMPTY}"]
    for seat, board in enumerate(position["players"]):
        wall = _joined([row.rstrip(".") for row in board["wall"]])
        if position["wall"] == "coloured":
            wall = wall.translate(_WITHOUT_COLOURS)
        floor = (_MARKER if position["marker"] == seat else "") + board["floor"]
        fields = str(board["score"]), _joined(board["lines"]), wall, floor or _EMPTY
        parts.append(" ".join(fields))
    keys = {key: position[key] for key, usual in _KEYS.items() if position.get(key, usual) != usual}
    if position["round"] > 1:
        keys["lid"] = position["lid"] or _EMPTY  # so that it does not seem forgotten
    if keys:
        parts.append(" ".join(f"{key}={value}" for key, value in keys.items()))
    return " | ".join(parts)


def _joined(items: list[str]) -> str:
    return "/".join([item or _EMPTY for item in items])


def read_text(text: object, wall: str = "coloured") -> dict[str, Any]:
    """`wall` holds where the text names none."""
    if not isinstance(text, str) or text.count("|") < 2:
        raise AzulError(
            f"{quote(text)} is not a position. Write the table and each player, with | between "
            f"them, as in: {_EXAMPLE}"
        )
    # A slash with a space on one side only is the edge of a field, as in `BBYR//// KKWW`.
    text = re.sub(" (/ )+| ?= ?", lambda found: found[0].replace(" ", ""), " ".join(text.split()))
    table, *boards = text.split("|")
    has_keys = "=" in boards[-1] or not boards[-1].strip()
    position = {"wall": wall, **_read_keys(boards.pop() if has_keys else "")}
    setting = Setting.checked(len(boards), position["wall"])

    factories, centre = _fields("The table", table, "factories", "centre")
    position["factories"] = _items("The table", factories, setting.factories, "factories")
    position["centre"] = centre.replace(_MARKER, "", 1)
    position["players"] = []
    holders: list[int | None] = [None] * (_MARKER in centre)
    for seat, board in enumerate(boards):
        player = _read_player(f"Player {seat}", board, setting)
        if _MARKER in player["floor"]:
            holders.append(seat)
        position["players"].append(player | {"floor": player["floor"].replace(_MARKER, "", 1)})
    if len(holders) > 1:
        raise AzulError(f"The position has the marker, {_MARKER}, in {len(holders)} places.")
    return position | {"marker": holders[0] if holders else None}


def _read_keys(text: str) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    for pair in text.lower().split():
        key, _, value = pair.partition("=")
        if one_of("key of a position:", key, _KEYS) in keys:
            raise AzulError(f"The position gives {key} twice.")
        keys[key] = _WORDS.get(value, _number_or_text(value))
    return keys


def _read_player(name: str, text: str, setting: Setting) -> dict[str, Any]:
    score, lines, wall, floor = _fields(name, text, "score", "lines", "wall", "floor")
    rows = _items(name, wall, LINES, "wall rows")
    if setting.grey and _TILE in wall.lower():
        raise AzulError(f"{name}'s wall is grey, so each tile needs its colour, not {_TILE}.")
    return {
        "score": _number_or_text(score or "0"),
        "lines": _items(name, lines, LINES, "lines"),
        "wall": [_wall_row(row, cells) for row, cells in enumerate(rows)],
        "floor": floor,
    }


@functools.lru_cache(256)
def _wall_row(row: int, cells: str) -> str:
    return "".join(
        COLOUR_LETTERS[printed_colour(row, column)]
        if cell.lower() == _TILE and column < COLUMNS
        else cell
        for column, cell in enumerate(cells.ljust(COLUMNS, "."))
    )


def _fields(owner: str, text: str, *names: str) -> list[str]:
    fields, joined = text.split(), re.sub(" ?/ ?", "/", text).split()
    if len(fields) > len(names) >= len(joined):  # as in `BBYR/ KKWW/ RRYY`
        advice = "Put a space on both sides of a slash, or on neither."
        warnings.warn(f"{owner} is read as {quote(' '.join(joined))}. {advice}", stacklevel=2)
        fields = joined
    if len(fields) > len(names):
        raise AzulError(
            f"{owner} has {len(fields)} fields in {quote(text.strip())}, but takes only "
            f"{', '.join(names)}. Put / between the items of a field, and | before the keys."
        )
    return _filled(fields, len(names))


def _items(owner: str, text: str, length: int, name: str) -> list[str]:
    items = text.split("/")
    if len(items) > length:
        raise AzulError(f"{owner} has {len(items)} {name}, but room for {length}.")
    return _filled(items, length)


def _filled(items: list[str], length: int) -> list[str]:
    """What is left out at the end is empty."""
    return ["" if item == _EMPTY else item for item in items] + [""] * (length - len(items))


def _number_or_text(text: str) -> int | str:
    return int(text) if re.fullmatch("[0-9]{1,9}", text) else text
