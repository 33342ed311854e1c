"""The table as an image, pasted together from sprites that are each drawn once.

Its size depends only on the number of players.
"""

import functools
import math
import unicodedata

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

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

TILE = 24  # pixels
_FINE = 4  # shapes are drawn this many times too large and scaled down, for smooth edges
_WIDTH, _MARGIN = 768, 16
_PITCH = TILE + 4
_DISC, _DISC_PITCH = 78, 82
_BOARD_SIZE = (360, 244)
_HEADING, _CAPTION, _TRAY_ROW = 44, 58, 46


def table_array(scene: Scene) -> NDArray[np.uint8]:
    """Shape (height, width, 3). Both are multiples of 16, as video encoders like."""
    return np.array(table_image(scene))


def table_image(scene: Scene) -> Image.Image:
    boards_top = _HEADING + _DISC + _MARGIN + (0 if len(scene.boards) == 2 else _TRAY_ROW)
    boards_bottom = boards_top + math.ceil(len(scene.boards) / 2) * (_BOARD_SIZE[1] + _MARGIN)
    canvas = _Canvas(16 * math.ceil((boards_bottom + _CAPTION - _MARGIN) / 16))
    canvas.write(f"Round {scene.round}", _MARGIN, 22, 18, LIGHT, bold=True)
    canvas.write(f"bag {scene.bag}    lid {scene.lid}", _WIDTH - _MARGIN, 22, 13, MUTED, align=1)
    _factories(canvas, scene)
    _centre(canvas, scene)
    for seat, board in enumerate(scene.boards):
        left = _MARGIN + seat % 2 * (_BOARD_SIZE[0] + _MARGIN)
        _board(canvas, board, scene.grey, left, boards_top + seat // 2 * (_BOARD_SIZE[1] + _MARGIN))
    room = _WIDTH - 2 * _MARGIN
    canvas.write(scene.told, _MARGIN, boards_bottom + 4, 15, LIGHT, room=room)
    canvas.write(scene.status, _MARGIN, boards_bottom + 27, 15, LIGHT, room=room, bold=True)
    return canvas.image


class _Canvas:
    def __init__(self, height: int) -> None:
        self.image = Image.new("RGB", (_WIDTH, height), TABLE)

    def paste(self, sprite: Image.Image, left: int, top: int) -> None:
        self.image.paste(sprite, (left, top), sprite)

    def write(
        self,
        text: str,
        x: int,
        middle: int,
        size: int,
        colour: Colour,
        *,
        align: float = 0,
        room: int = _WIDTH,
        bold: bool = False,
    ) -> None:
        """`align` is the share of the text that lies left of `x`. Long text shrinks to fit."""
        sprite = label(text, size, colour, bold=bold)
        if sprite.width > room:
            sprite = label(text, max(9, size * room // sprite.width), colour, bold=bold)
            sprite = sprite.crop((0, 0, min(room, sprite.width), sprite.height))
        self.paste(sprite, x - round(sprite.width * align), middle - sprite.height // 2)

    def cell(self, cell: Cell, left: int, top: int) -> None:
        if cell.new:
            self.paste(plate((TILE + 6, TILE + 6), 8, HIGHLIGHT), left - 3, top - 3)
        if cell.choice:
            self.paste(plate((TILE, TILE), 5, SLOT, HIGHLIGHT, 2), left, top)
            self.write(str(cell.choice), left + TILE // 2, top + TILE // 2, 12, GAIN, align=0.5)
        elif cell.ghost:
            self.paste(ghost_sprite(cell.ghost, BOARD), left, top)
        else:
            sprite = tile_sprite(cell.tile) if cell.tile else plate((TILE, TILE), 5, SLOT)
            self.paste(sprite, left, top)


def _factories(canvas: _Canvas, scene: Scene) -> None:
    for source, tiles in enumerate(scene.factories, 1):
        left, taken = _MARGIN + (source - 1) * _DISC_PITCH, source == scene.source
        disc = plate((_DISC, _DISC), _DISC // 2, TRAY, HIGHLIGHT if taken else None, 2)
        canvas.paste(disc, left, _HEADING)
        canvas.write(str(source), left, _HEADING + 3, 12, HIGHLIGHT if taken else MUTED, bold=True)
        for place, letter in enumerate(scene.taken_from if taken else tiles):
            sprite = ghost_sprite(letter, TRAY) if taken else tile_sprite(letter)
            x, y = (14 + (TILE + 2) * step for step in (place % 2, place // 2))
            canvas.paste(sprite, left + x, _HEADING + y)


def _centre(canvas: _Canvas, scene: Scene) -> None:
    """Beside the factories, in two rows, if there is room; else below them, in one."""
    if len(scene.boards) == 2:
        left, top, height, rows = _MARGIN + 5 * _DISC_PITCH + 8, _HEADING, _DISC, 2
    else:
        left, top, height, rows = _MARGIN, _HEADING + _DISC + 10, _TRAY_ROW - 8, 1
    width, taken = _WIDTH - _MARGIN - left, scene.source == CENTRE
    canvas.paste(plate((width, height), 14, TRAY, HIGHLIGHT if taken else None, 2), left, top)
    canvas.write("C", left + 10, top + height // 2, 12, HIGHLIGHT if taken else MUTED, bold=True)
    across = math.ceil(scene.centre_capacity / rows)
    pitch = min(TILE + 2, (width - 32) // across)
    for place, letter in enumerate(scene.centre):
        y = top + (height + 2 - rows * (TILE + 2)) // 2 + place // across * (TILE + 2)
        canvas.paste(tile_sprite(letter), left + 28 + place % across * pitch, y)


def _board(canvas: _Canvas, board: Board, grey: bool, left: int, top: int) -> None:
    if edge := GOLD if board.won else TURN if board.to_move else None:
        canvas.paste(plate((_BOARD_SIZE[0] + 8, _BOARD_SIZE[1] + 8), 15, edge), left - 4, top - 4)
    canvas.paste(plate(_BOARD_SIZE, 12, BOARD), left, top)
    right = left + _BOARD_SIZE[0] - 12
    canvas.write(board.name, left + 14, top + 22, 16, DARK, room=220, bold=True)
    canvas.write(str(board.score), right, top + 22, 22, DARK, align=1, bold=True)
    if board.gain is not None:
        x = right - label(str(board.score), 22, DARK, bold=True).width - 8
        colour = LOSS if board.gain < 0 else GAIN
        canvas.write(f"{board.gain:+}", x, top + 23, 14, colour, align=1, bold=True)
    for row in range(LINES):
        y = top + 44 + row * _PITCH
        for place, cell in enumerate(board.line_cells(row), LINES - 1 - row):
            canvas.cell(cell, left + 14 + place * _PITCH, y)
        canvas.write(str(row + 1), left + 165, y + TILE // 2, 12, PENCIL, align=0.5, bold=True)
        for column in range(COLUMNS):
            canvas.cell(board.wall_cell(row, column, grey), left + 180 + column * _PITCH, y)
        if points := board.row_points(row):
            canvas.write(f"+{points}", right + 2, y + TILE // 2, 14, GAIN, align=1, bold=True)
    if board.bonuses:
        canvas.write(board.tell_bonuses(" " * 6), left + 14, top + 212, 15, GAIN, bold=True)
    else:
        for slot, cell in enumerate(board.floor_cells()):
            x, cost = left + 14 + slot * _PITCH, FLOOR_SLOT_COSTS[slot]
            canvas.cell(cell, x, top + 196)
            canvas.write(f"-{cost}", x + TILE // 2, top + 231, 11, PENCIL, align=0.5)
    if board.floor_cost:
        canvas.write(f"-{board.floor_cost}", right + 2, top + 208, 14, LOSS, align=1, bold=True)


def blend(colour: Colour, towards: Colour, share: float) -> Colour:
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(colour, towards, strict=True))
    return red, green, blue


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def drawable(text: str) -> str:
    """Pillow's own font has little beyond ASCII. Accents are dropped, and the rest is `?`."""
    letters = (
        each
        for each in unicodedata.normalize("NFKD", text)
        if unicodedata.category(each) not in ("Mn", "Cf")  # accents and joiners
    )
    return "".join(letters).encode("ascii", "replace").decode()


@functools.cache
def plate(
    size: tuple[int, int],
    radius: int,
    fill: Colour | None,
    edge: Colour | None = None,
    line: int = 1,
) -> Image.Image:
    """A rectangle with round corners, or a disc."""
    image = Image.new("RGBA", (size[0] * _FINE, size[1] * _FINE))
    box = (0, 0, image.width - 1, image.height - 1)
    ImageDraw.Draw(image).rounded_rectangle(box, radius * _FINE, fill, edge, line * _FINE)
    return image.reduce(_FINE)


@functools.lru_cache(maxsize=512)
def label(text: str, size: int, colour: Colour, *, bold: bool = False) -> Image.Image:
    """A line of text. Capitals are centred in its height."""
    text, face = drawable(text), font(size * _FINE)
    image = Image.new("RGBA", (round(face.getlength(text)) + 2 * _FINE, 6 * size), (*colour, 0))
    baseline = (_FINE, image.height / 2 + size * _FINE * 0.35)
    ImageDraw.Draw(image).text(baseline, text, colour, face, "ls", stroke_width=int(bold))
    return image.reduce(_FINE)


@functools.cache
def tile_sprite(letter: str) -> Image.Image:
    fill = TILES[letter]
    edge = blend(fill, LIGHT, 0.35) if letter == "K" else blend(fill, DARK, 0.3)
    return _lettered(letter, fill, edge, LIGHT if letter in "BRK" else DARK)


@functools.cache
def ghost_sprite(letter: str, ground: Colour) -> Image.Image:
    """The place of a tile that is not there."""
    fill = blend(TILES[letter], ground, 0.55 if letter == "W" and ground == BOARD else 0.78)
    return _lettered(letter, fill, None, blend(fill, DARK if ground == BOARD else LIGHT, 0.22))


def _lettered(letter: str, fill: Colour, edge: Colour | None, ink: Colour) -> Image.Image:
    image, text = plate((TILE, TILE), 5, fill, edge).copy(), label(letter, 14, ink, bold=True)
    image.alpha_composite(text, ((TILE - text.width) // 2, (TILE - text.height) // 2))
    return image
