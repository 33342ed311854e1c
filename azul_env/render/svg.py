"""The table as the elements of an SVG drawing."""

import html

from azul_env.render.layout import width_of
from azul_env.render.picture import CORNER, EDGE, LETTER, TILE, WIDTH, Colour, Face, paint
from azul_env.render.scene import Scene

_ANCHORS = {0: "start", 0.5: "middle", 1: "end"}
_LETTER_WIDTH = 0.56  # as a fraction of the font's size; the browser chooses the font


def table_elements(scene: Scene) -> list[str]:
    canvas = _Elements()
    paint(canvas, scene)
    return canvas.elements


def css_colour(colour: Colour | None) -> str:
    return "none" if colour is None else f"#{bytes(colour).hex()}"


class _Elements:
    def __init__(self) -> None:
        self.elements: list[str] = []

    def plate(
        self,
        left: int,
        top: int,
        size: tuple[int, int],
        radius: int,
        fill: Colour,
        edge: Colour | None = None,
        line: int = EDGE,
    ) -> None:
        place = f"x='{left}' y='{top}' width='{size[0]}' height='{size[1]}' rx='{radius}'"
        stroke = f" stroke='{css_colour(edge)}' stroke-width='{line}'" if edge else ""
        self.elements.append(f"<rect {place} fill='{css_colour(fill)}'{stroke}/>")

    def tile(self, left: int, top: int, face: Face) -> None:
        self.plate(left, top, (TILE, TILE), CORNER, face.fill, face.edge, line=1)
        x, middle = left + TILE // 2, top + TILE // 2
        self.write(face.letter, x, middle, LETTER, face.ink, align=0.5, bold=True)
        self.elements[-2:] = ["".join(self.elements[-2:])]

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
        if not text:
            return
        size = min(size, round(room / _LETTER_WIDTH / max(1, width_of(text))))
        place = f"x='{x}' y='{middle}' text-anchor='{_ANCHORS[align]}'"
        font = f"font-size='{size}' fill='{css_colour(colour)}'" + bold * " class='bold'"
        self.elements.append(f"<text {place} {font}>{html.escape(text)}</text>")
