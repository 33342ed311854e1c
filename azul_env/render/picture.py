"""Where each thing lies in a picture of the table. `image.py` paints it."""

import functools
import math
from typing import NamedTuple, Protocol

from azul_env.render.scene import MARKER, Board, Cell, Scene
from azul_env.rules.setting import CENTRE, COLUMNS, FLOOR_SLOT_COSTS, LINES

Colour = tuple[int, int, int]

TABLE: Colour = (28, 44, 58)
TRAY: Colour = (46, 68, 86)
BOARD: Colour = (232, 221, 198)
SLOT: Colour = (214, 200, 172)
LIGHT: Colour = (244, 240, 230)
MUTED: Colour = (150, 170, 186)
DARK: Colour = (46, 40, 34)
PENCIL: Colour = (128, 114, 92)
HIGHLIGHT: Colour = (0, 190, 130)
TURN: Colour = (84, 168, 250)
GOLD: Colour = (226, 160, 24)
GAIN: Colour = (10, 122, 72)
LOSS: Colour = (190, 36, 36)
TILES: dict[str, Colour] = {
    "B": (30, 118, 206),
    "Y": (246, 192, 40),
    "R": (212, 52, 48),
    "K": (30, 30, 34),
    "W": (252, 252, 252),
    MARKER: (132, 224, 208),
}

TILE, CORNER, LETTER, EDGE = 24, 5, 14, 2  # pixels: a tile, its radius and letter; a plate's edge
_DIGIT = 13  # of a score
WIDTH, _MARGIN = 768, 16
_PITCH = TILE + 4
_DISC, _DISC_PITCH = 78, 82
_BOARD_SIZE = (360, 244)
_HEADING, _CAPTION, _TRAY_ROW = 44, 58, 46


class Face(NamedTuple):
    """How a tile looks."""

    letter: str
    fill: Colour
    edge: Colour | None
    ink: Colour


class Canvas(Protocol):
    def plate(
        self,
        left: int,
        top: int,
        size: tuple[int, int],
        radius: int,
        fill: Colour,
        edge: Colour | None = None,
    ) -> None:
        """A rectangle with round corners, or a disc."""

    def tile(self, left: int, top: int, face: Face) -> None: ...

    def write(
        self,
        text: str,
        x: int,
        middle: int,
        size: int,
        colour: Colour,
        *,
        align: float = 0,
        room: int = WIDTH,
        bold: bool = False,
    ) -> None:
        """`align` is the fraction of the text that lies left of `x`. Long text shrinks to fit."""


def height_of(scene: Scene) -> int:
    """It depends only on the number of players."""
    return 16 * math.ceil((_boards_span(scene)[1] + _CAPTION - _MARGIN) / 16)


def paint(canvas: Canvas, scene: Scene) -> None:
    boards_top, boards_bottom = _boards_span(scene)
    canvas.write(f"Round {scene.round}", _MARGIN, 22, 18, LIGHT, bold=True)
    supply = f"bag {len(scene.bag)}    lid {len(scene.lid)}"
    canvas.write(supply, WIDTH - _MARGIN, 22, 13, MUTED, align=1)
    _factories(canvas, scene)
    _centre(canvas, scene)
    for seat, board in enumerate(scene.boards):
        left = _MARGIN + seat % 2 * (_BOARD_SIZE[0] + _MARGIN)
        _board(canvas, board, scene.grey, left, boards_top + seat // 2 * (_BOARD_SIZE[1] + _MARGIN))
    room = WIDTH - 2 * _MARGIN
    canvas.write(scene.told, _MARGIN, boards_bottom + 4, 15, LIGHT, room=room)
    canvas.write(scene.status, _MARGIN, boards_bottom + 27, 15, LIGHT, room=room, bold=True)


def _boards_span(scene: Scene) -> tuple[int, int]:
    top = _HEADING + _DISC + _MARGIN + (0 if len(scene.boards) == 2 else _TRAY_ROW)
    return top, top + math.ceil(len(scene.boards) / 2) * (_BOARD_SIZE[1] + _MARGIN)


def _factories(canvas: Canvas, scene: Scene) -> None:
    for source, tiles in enumerate(scene.factories, 1):
        left, taken = _MARGIN + (source - 1) * _DISC_PITCH, source == scene.source
        canvas.plate(left, _HEADING, (_DISC, _DISC), _DISC // 2, TRAY, HIGHLIGHT if taken else None)
        canvas.write(str(source), left, _HEADING + 3, 12, HIGHLIGHT if taken else MUTED, bold=True)
        for place, letter in enumerate(scene.taken_from if taken else tiles):
            face = _ghost(letter, TRAY) if taken else _face(letter)
            x, y = (14 + (TILE + 2) * step for step in (place % 2, place // 2))
            canvas.tile(left + x, _HEADING + y, face)


def _centre(canvas: Canvas, scene: Scene) -> None:
    """Beside the factories, in two rows, if there is room; else below them, in one."""
    if len(scene.boards) == 2:
        left, top, height, rows = _MARGIN + 5 * _DISC_PITCH + 8, _HEADING, _DISC, 2
    else:
        left, top, height, rows = _MARGIN, _HEADING + _DISC + 10, _TRAY_ROW - 8, 1
    width, taken = WIDTH - _MARGIN - left, scene.source == CENTRE
    canvas.plate(left, top, (width, height), 14, TRAY, HIGHLIGHT if taken else None)
    canvas.write("C", left + 10, top + height // 2, 12, HIGHLIGHT if taken else MUTED, bold=True)
    across = math.ceil(scene.centre_capacity / rows)
    pitch = min(TILE + 2, (width - 32) // across)
    for place, letter in enumerate(scene.centre):
        y = top + (height + 2 - rows * (TILE + 2)) // 2 + place // across * (TILE + 2)
        canvas.tile(left + 28 + place % across * pitch, y, _face(letter))


def _board(canvas: Canvas, board: Board, grey: bool, left: int, top: int) -> None:
    if edge := GOLD if board.won else TURN if board.to_move else None:
        canvas.plate(left - 4, top - 4, (_BOARD_SIZE[0] + 8, _BOARD_SIZE[1] + 8), 15, edge)
    canvas.plate(left, top, _BOARD_SIZE, 12, BOARD)
    right = left + _BOARD_SIZE[0] - 12
    canvas.write(board.name, left + 14, top + 22, 16, DARK, room=220, bold=True)
    canvas.write(str(board.score), right, top + 22, 22, DARK, align=1, bold=True)
    if board.gain is not None:
        x = right - _DIGIT * len(str(board.score)) - 10
        colour = LOSS if board.gain < 0 else GAIN
        canvas.write(f"{board.gain:+}", x, top + 23, 14, colour, align=1, bold=True)
    for row in range(LINES):
        y = top + 44 + row * _PITCH
        for place, cell in enumerate(board.line_cells(row), LINES - 1 - row):
            _cell(canvas, cell, left + 14 + place * _PITCH, y)
        canvas.write(str(row + 1), left + 165, y + TILE // 2, 12, PENCIL, align=0.5, bold=True)
        for column in range(COLUMNS):
            _cell(canvas, board.wall_cell(row, column, grey), left + 180 + column * _PITCH, y)
        if points := board.row_points(row):
            canvas.write(f"+{points}", right + 2, y + TILE // 2, 14, GAIN, align=1, bold=True)
    if board.bonuses:
        canvas.write(board.tell_bonuses(" " * 6), left + 14, top + 212, 15, GAIN, bold=True)
    else:
        for slot, cell in enumerate(board.floor_cells()):
            x, cost = left + 14 + slot * _PITCH, FLOOR_SLOT_COSTS[slot]
            _cell(canvas, cell, x, top + 196)
            canvas.write(f"-{cost}", x + TILE // 2, top + 231, 11, PENCIL, align=0.5)
    if board.floor_cost:
        canvas.write(f"-{board.floor_cost}", right + 2, top + 208, 14, LOSS, align=1, bold=True)
    if board.chance is not None:
        canvas.write(board.tell_chance(), right, top + 231, 13, DARK, align=1, bold=True)


def _cell(canvas: Canvas, cell: Cell, left: int, top: int) -> None:
    if cell.new:
        canvas.plate(left - 3, top - 3, (TILE + 6, TILE + 6), 8, GAIN)
    if cell.tile or cell.ghost:
        canvas.tile(left, top, _face(cell.tile) if cell.tile else _ghost(cell.ghost, BOARD))
    else:
        canvas.plate(left, top, (TILE, TILE), CORNER, SLOT, GAIN if cell.choice else None)
    if cell.choice:
        canvas.write(str(cell.choice), left + TILE // 2, top + TILE // 2, 12, GAIN, align=0.5)


@functools.cache
def _face(letter: str) -> Face:
    fill = TILES[letter]
    edge = _blend(fill, LIGHT, 0.35) if letter == "K" else _blend(fill, DARK, 0.3)
    return Face(letter, fill, edge, LIGHT if letter in "BRK" else DARK)


@functools.cache
def _ghost(letter: str, ground: Colour) -> Face:
    """The place of a tile that is not there."""
    fill = _blend(TILES[letter], ground, 0.55 if letter == "W" and ground == BOARD else 0.78)
    return Face(letter, fill, None, _blend(fill, DARK if ground == BOARD else LIGHT, 0.6))


def _blend(colour: Colour, towards: Colour, fraction: float) -> Colour:
    pairs = zip(colour, towards, strict=True)
    red, green, blue = (round(a + (b - a) * fraction) for a, b in pairs)
    return red, green, blue
