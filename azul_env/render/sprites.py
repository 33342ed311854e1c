"""The small pictures that a table's image is pasted together from. Each is drawn once."""

import functools
import unicodedata

from PIL import Image, ImageDraw, ImageFont

from azul_env.render.scene import MARKER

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


def blend(colour: Colour, towards: Colour, share: float) -> Colour:
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(colour, towards, strict=True))
    return red, green, blue


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def drawable(text: str) -> str:
    """Pillow's own font has little beyond ASCII. Accents are dropped, and the rest is `?`."""
    letters = (
        each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each)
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
def tile(letter: str) -> Image.Image:
    fill = TILES[letter]
    edge = blend(fill, LIGHT, 0.35) if letter == "K" else blend(fill, DARK, 0.3)
    return _lettered(letter, fill, edge, LIGHT if letter in "BRK" else DARK)


@functools.cache
def ghost(letter: str, ground: Colour) -> Image.Image:
    """The place of a tile that is not there."""
    fill = blend(TILES[letter], ground, 0.55 if letter == "W" and ground == BOARD else 0.78)
    return _lettered(letter, fill, None, blend(fill, DARK if ground == BOARD else LIGHT, 0.22))


def _lettered(letter: str, fill: Colour, edge: Colour | None, ink: Colour) -> Image.Image:
    image, text = plate((TILE, TILE), 5, fill, edge).copy(), label(letter, 14, ink, bold=True)
    image.alpha_composite(text, ((TILE - text.width) // 2, (TILE - text.height) // 2))
    return image
