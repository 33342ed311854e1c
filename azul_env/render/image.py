"""The table as an image, pasted together from sprites that are each drawn once."""

import functools
import unicodedata

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from azul_env.render.picture import (
    CORNER,
    EDGE,
    LETTER,
    TABLE,
    TILE,
    WIDTH,
    Colour,
    Face,
    height_of,
    paint,
)
from azul_env.render.scene import Scene

_FINE = 4  # shapes are drawn this many times too large and scaled down, for smooth edges


def table_array(scene: Scene) -> NDArray[np.uint8]:
    """Shape (height, width, 3). Both are multiples of 16, as video encoders like."""
    return np.array(table_image(scene))


def table_image(scene: Scene) -> Image.Image:
    canvas = _Pixels(height_of(scene))
    paint(canvas, scene)
    return canvas.image


class _Pixels:
    def __init__(self, height: int) -> None:
        self.image = Image.new("RGB", (WIDTH, height), TABLE)

    def plate(
        self,
        left: int,
        top: int,
        size: tuple[int, int],
        radius: int,
        fill: Colour,
        edge: Colour | None = None,
    ) -> None:
        self._paste(plate(size, radius, fill, edge, EDGE), left, top)

    def tile(self, left: int, top: int, face: Face) -> None:
        self._paste(_tile(face), left, top)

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
        sprite = label(text, size, colour, bold=bold)
        if sprite.width > room:
            sprite = label(text, max(9, size * room // sprite.width), colour, bold=bold)
            sprite = sprite.crop((0, 0, min(room, sprite.width), sprite.height))
        self._paste(sprite, x - round(sprite.width * align), middle - sprite.height // 2)

    def _paste(self, sprite: Image.Image, left: int, top: int) -> None:
        self.image.paste(sprite, (left, top), sprite)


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
    size: tuple[int, int], radius: int, fill: Colour, edge: Colour | None, line: int
) -> Image.Image:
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
def _tile(face: Face) -> Image.Image:
    image = plate((TILE, TILE), CORNER, face.fill, face.edge, 1).copy()
    text = label(face.letter, LETTER, face.ink, bold=True)
    image.alpha_composite(text, ((TILE - text.width) // 2, (TILE - text.height) // 2))
    return image
