"""Each seat's chance of winning over a game, as text."""

from collections.abc import Sequence
from itertools import groupby, pairwise

from azul_env.render.ink import ACCENT, BAD, BARS, FAINT, STRONG, Ink
from azul_env.render.layout import clipped, padded
from azul_env.render.scene import Kind, Scene

_ROWS = 12  # for all seats together
_NAME, _SCALE = 12, 6  # cells
_EIGHTHS = len(BARS) - 1


def graph_lines(scenes: Sequence[Scene], ink: Ink, width: int) -> list[str]:
    """A bar chart for each seat. A red column is a mistake of that seat's."""
    across = max(1, min(width, 80) - 1 - _NAME - _SCALE)
    starts = [column * len(scenes) // across for column in range(across + 1)]
    columns = [scenes[start : max(start + 1, end)] for start, end in pairwise(starts)]
    height = _ROWS // len(scenes[0].boards)
    lines = [ink.styled("Chance of winning", STRONG)]
    for seat, board in enumerate(scenes[0].boards):
        for row in reversed(range(height)):
            name = clipped(board.name, _NAME) if row == height - 1 else ""
            scale = {height - 1: "100%", 0: "0%"}.get(row, "")
            bars = "".join(_bar(column, seat, row, height, ink) for column in columns)
            lines.append(padded(name, _NAME) + ink.mark(f"{scale:>{_SCALE - 1}}│") + bars)
    rounds = ""
    for number, group in groupby(range(across), lambda place: columns[place][-1].round):
        if (place := next(group)) >= len(rounds):
            rounds = f"{rounds.ljust(place)}{number} "
    return [*lines, ink.styled(f"{'round ':>{_NAME + _SCALE}}{rounds}", FAINT)]


def _bar(column: Sequence[Scene], seat: int, row: int, height: int, ink: Ink) -> str:
    eighths = round((column[-1].boards[seat].chance or 0) * height * _EIGHTHS) - row * _EIGHTHS
    erred = any(each.kind == Kind.MISTAKE and each.boards[seat].to_move for each in column)
    return ink.mark(BARS[min(max(eighths, 0), _EIGHTHS)], BAD if erred else ACCENT)
