"""Scenes as a page. The files in `static/` draw them, for `--html`, notebooks and `--web`."""

import html
import json
import re
from collections.abc import Sequence
from importlib import resources
from typing import Any

from azul_env.render.scene import NO_TILE, Board, Cell, Kind, Note, Scene
from azul_env.rules.setting import COLUMNS, FLOOR_SLOT_COSTS, LINES

_FRAME_HEIGHT = 800  # pixels, until a notebook's page has measured itself
Json = dict[str, Any]


def player_page(
    scenes: Sequence[Scene], *, first: int = 0, speed: float = 1, seat: int | None = None
) -> str:
    """It opens at scene `first`, plays `speed` moves a second, and keeps to `seat`'s mistakes."""
    options = json.dumps({"first": first, "speed": speed, "seat": seat})
    game = json.dumps(game_json(scenes), separators=(",", ":"))
    escaped = game.replace("<", "\\u003c")  # so that no name can end the script
    return page_running(f"start({escaped}, {options});")


def player_frame(scenes: Sequence[Scene], caption: str) -> str:
    """The page inside a notebook's output. One that is not trusted shows only the caption."""
    style = f"width: 100%; height: {_FRAME_HEIGHT}px; border: 0"
    page = player_page(scenes).replace("&", "&amp;").replace('"', "&quot;")
    frame = f'<iframe title="Azul replay" style="{style}" srcdoc="{page}"></iframe>'
    return f"<div>{frame}<pre>{html.escape(caption)}</pre></div>"


def page_running(script: str) -> str:
    """The player as one file, which ends with this script."""
    parts = {
        "style": _static("player.css"),
        "script": _static("table.js") + _static("player.js") + script,
    }
    return re.sub("{{(style|script)}}", lambda slot: parts[slot[1]], _static("player.html"))


def game_json(scenes: Sequence[Scene]) -> Json:
    """What the player loads. A review's summary stands beside every frame, and is not one."""
    summary = scenes[-1].notes if scenes[-1].kind == Kind.SUMMARY else ()
    return {
        "names": [board.name for board in scenes[0].boards],
        "floorCosts": list(FLOOR_SLOT_COSTS),
        "frames": [_frame(scene) for scene in scenes if scene.kind != Kind.SUMMARY],
        "summary": list(map(_note, summary)),
    }


def _static(name: str) -> str:
    return resources.files(__package__).joinpath("static", name).read_text("utf-8")


def _frame(scene: Scene) -> Json:
    factories = [
        scene.taken_from.lower() if source == scene.source else tiles
        for source, tiles in enumerate(scene.factories, 1)
    ]
    return {
        "kind": scene.kind.name,
        "round": scene.round,
        "move": scene.moves_played,
        "played": scene.move and str(scene.move),
        "player": scene.player,
        "mover": scene.mover,
        "mark": scene.mark,
        "beats": scene.beats,
        "told": scene.told,
        "status": scene.status,
        "notes": list(map(_note, scene.notes)),
        "arrows": [(str(move), label) for move, label in scene.arrows],
        "factories": factories,
        "centre": scene.centre,
        "bag": scene.bag,
        "lid": scene.lid,
        "boards": [_board(board, scene.grey) for board in scene.boards],
        "position": scene.game.to_text() if scene.game else "",
    }


def _note(note: Note) -> Json:
    links = [
        {"after": after, "moves": list(map(str, moves)), "then": list(map(str, then))}
        for after, moves, then in note.links
    ]
    return note._asdict() | {"links": links}


def _board(board: Board, grey: bool) -> Json:
    wall = [
        [board.wall_cell(row, column, grey) for column in range(COLUMNS)] for row in range(LINES)
    ]
    return {
        "score": board.score,
        "gain": board.gain,
        "chance": board.chance,
        "won": board.won,
        "lines": [_cells(board.line_cells(row)) for row in range(LINES)],
        "wall": list(map(_cells, wall)),
        "points": [board.row_points(row) for row in range(LINES)],
        "floor": _cells(board.floor_cells()),
        "floorCost": board.floor_cost,
        "bonuses": board.tell_bonuses(", "),
    }


def _cells(cells: Sequence[Cell]) -> str:
    """`R` is a tile, `R*` a new one, `r` its empty place, `@3` a column to choose, `.` a slot."""
    return " ".join(
        f"@{choice}" if choice else tile + "*" * new or ghost.lower() or NO_TILE
        for tile, new, ghost, choice in cells
    )
