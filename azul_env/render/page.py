"""Scenes as a player in one HTML page, which `player.html` drives."""

import html
import json
from collections.abc import Sequence
from importlib import resources
from typing import Any

from azul_env.render.picture import TABLE, WIDTH, height_of
from azul_env.render.scene import Kind, Scene
from azul_env.render.svg import css_colour, table_elements

_CONTROLS, _REVIEW = 110, 420  # pixels below the table, until the page has measured itself


def player_page(scenes: Sequence[Scene], *, first: int = 0, speed: float = 1) -> str:
    """It opens at scene `first`, and plays `speed` moves a second."""
    elements: dict[str, int] = {}  # most recur from scene to scene, so each is stored once

    def frame(scene: Scene) -> dict[str, Any]:
        return {
            "elements": [
                elements.setdefault(each, len(elements)) for each in table_elements(scene)
            ],
            "kind": scene.kind.name,
            "round": scene.round,
            "move": scene.moves_played,
            "beats": scene.beats,
            "caption": f"{scene.told} {scene.status}".strip(),
            "notes": scene.notes,
            "mover": next((seat for seat, each in enumerate(scene.boards) if each.to_move), None),
            "chances": [board.chance for board in scene.boards],
            "position": scene.game.to_text() if scene.game else "",
        }

    data = {
        "frames": [frame(scene) for scene in scenes if scene.kind != Kind.SUMMARY],
        "elements": list(elements),
        "summary": scenes[-1].notes if scenes[-1].kind == Kind.SUMMARY else [],
        "names": [board.name for board in scenes[0].boards],
        "size": [WIDTH, height_of(scenes[0])],
        "background": css_colour(TABLE),
        "first": first,
        "speed": speed,
    }
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")  # cannot end its script
    template = resources.files(__package__).joinpath("player.html").read_text("utf-8")
    return template.replace("{{data}}", text)


def player_frame(scenes: Sequence[Scene], caption: str) -> str:
    """The page inside a notebook's output. One that is not trusted shows only the caption."""
    height = height_of(scenes[0]) + _CONTROLS + (_REVIEW if scenes[-1].notes else 0)
    style = f"width: 100%; max-width: {WIDTH}px; height: {height}px; border: 0"
    page = player_page(scenes).replace("&", "&amp;").replace('"', "&quot;")
    frame = f'<iframe title="Azul replay" style="{style}" srcdoc="{page}"></iframe>'
    return f"<div>{frame}<pre>{html.escape(caption)}</pre></div>"
