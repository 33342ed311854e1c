"""The table as text."""

import math
import textwrap
from collections.abc import Sequence

from azul_env.render.graph import graph_lines
from azul_env.render.ink import ACCENT, BAD, FAINT, GOLD, GOOD, STRONG, Ink
from azul_env.render.layout import clipped, flowed, padded, width_of, wrapped
from azul_env.render.scene import Board, Cell, Kind, Note, Scene
from azul_env.rules.setting import CENTRE, COLUMNS, FACTORY_SIZE, FLOOR_SLOT_COSTS, LINES

_TILE = 3  # cells
_BOARD = 37  # cells inside a board's frame, so that two fit 80 columns
_FACTORY = 2 * _TILE
_TONES = {"": "0", "good": GOOD, "bad": BAD}


def table_text(scene: Scene, *, colour: bool = False, width: int = 80) -> str:
    return "\n".join(table_lines(scene, Ink(colour), width))


def table_lines(scene: Scene, ink: Ink, width: int, *, compact: bool = False) -> list[str]:
    """The table, its caption and its notes. `compact` saves rows, for a short terminal."""
    if scene.kind == Kind.SUMMARY:
        lines = graph_lines(scene.graph, ink, width) if scene.graph else []
    else:
        boards = [_board(board, scene.grey, ink, compact) for board in scene.boards]
        supply = _small_supply if compact else _supply
        lines = [_heading(scene, ink), *supply(scene, ink, width), *flowed(boards, width, gap=1)]
    lines += [line for told in scene.told.splitlines() for line in wrapped(told, width)]
    lines += [ink.styled(line, STRONG) for line in wrapped(scene.status, width)]
    lines += note_lines(scene.notes, ink, width)
    return [clipped(line, width).rstrip() for line in lines]


def note_lines(notes: Sequence[Note], ink: Ink, width: int) -> list[str]:
    indent = max((width_of(note.label) + 2 for note in notes), default=0)
    lines = []
    for label, text, remark, tone, _ in notes:
        if not label:
            lines += [ink.styled(line, FAINT) for line in wrapped(text, width)]
            continue
        start = ink.styled(padded(f"{label}:", indent), FAINT) + text
        if width_of(f"{start}   {remark}") > width and remark:
            lines.append(start)
            start = " " * (indent - 3)
        lines.append(f"{start}   {ink.styled(remark, _TONES[tone])}".rstrip())
    return lines


def _heading(scene: Scene, ink: Ink) -> str:
    supply = f"   bag {len(scene.bag)}   lid {len(scene.lid)}"
    return ink.styled(f"Round {scene.round}", STRONG) + ink.styled(supply, FAINT)


def _supply(scene: Scene, ink: Ink, width: int) -> list[str]:
    boxes = []
    for source in range(1, len(scene.factories) + 1):
        cells, style = _factory_cells(scene, source, ink), _source_style(scene, source)
        title = ink.styled(f" {source} ", _source_style(scene, source, STRONG))
        boxes.append(ink.box(["".join(cells[:2]), "".join(cells[2:])], _FACTORY, title, style))

    spare = min(width, 2 * _BOARD + 5) - len(boxes) * (_FACTORY + 2) - 2
    inner = _TILE * math.ceil(scene.centre_capacity / 2)
    inner = spare if spare >= inner else max(_TILE, min(inner, width - 2))
    tiles, across = [ink.tile(letter) for letter in scene.centre], inner // _TILE
    rows = ["".join(tiles[at : at + across]) for at in range(0, scene.centre_capacity, across)]
    title = ink.styled(" C ", _source_style(scene, CENTRE, STRONG)) + ink.styled("centre ", FAINT)
    centre = ink.box(rows, inner, title, _source_style(scene, CENTRE))
    if len(rows) == 2:
        return flowed([*boxes, centre], width, gap=0)
    return flowed(boxes, width, gap=0) + centre


def _small_supply(scene: Scene, ink: Ink, width: int) -> list[str]:
    """With tiles one cell wide, so that nine factories and the centre share a row of boxes."""

    def box(source: int, rows: list[str], inner: int) -> list[str]:
        title = ink.styled(str(source or "C"), _source_style(scene, source, STRONG))
        tiles = ["".join(map(ink.narrow_tile, row)) for row in rows]
        return ink.box(tiles, inner, title, _source_style(scene, source))

    boxes = [
        box(source, [scene.taken_from.lower() if source == scene.source else tiles], FACTORY_SIZE)
        for source, tiles in enumerate(scene.factories, 1)
    ]
    spare = min(width, 2 * _BOARD + 5) - len(boxes) * (FACTORY_SIZE + 2) - 2
    if spare >= max(len(scene.centre), FACTORY_SIZE):
        return flowed([*boxes, box(CENTRE, [scene.centre], spare)], width, gap=0)
    inner = max(FACTORY_SIZE, min(scene.centre_capacity, width - 2))
    return flowed(boxes, width, gap=0) + box(CENTRE, textwrap.wrap(scene.centre, inner), inner)


def _factory_cells(scene: Scene, source: int, ink: Ink) -> list[str]:
    if source == scene.source:
        cells = [ink.ghost(letter) for letter in scene.taken_from]
    else:
        cells = [ink.tile(letter) for letter in scene.factories[source - 1]]
    return cells + [" " * _TILE] * (FACTORY_SIZE - len(cells))


def _source_style(scene: Scene, source: int, usual: str = FAINT) -> str:
    return ACCENT if source == scene.source else usual


def _board(board: Board, grey: bool, ink: Ink, compact: bool) -> list[str]:
    rows = [_row(board, row, grey, ink) for row in range(LINES)]
    bonuses = ink.styled(" " + board.tell_bonuses("  "), GOOD) if board.bonuses else ""
    if not compact:
        costs = "".join(f"-{cost} " for cost in FLOOR_SLOT_COSTS)
        rows += [bonuses, _floor(board, ink, costs_in_slots=False), ink.styled(f" {costs}", FAINT)]

    style = GOLD if board.won else ACCENT if board.to_move else FAINT
    gain = "" if board.gain is None else f"({board.gain:+}) "
    score = ink.styled(f" {board.score} ", STRONG) + ink.styled(gain, FAINT) + ink.mark("─", style)
    if board.chance is not None:
        score = f" {board.tell_chance()} {ink.mark('─', style)}{score}"
    sign = ink.mark("★ " if board.won else "▸ " if board.to_move else "", style)
    name = clipped(board.name, _BOARD - 4 - width_of(sign + score))
    title = f" {sign}{ink.styled(name, STRONG if style == FAINT else style)} "
    box = ink.box(rows, _BOARD, title, style, score)
    if compact:
        last = bonuses or _floor(board, ink, costs_in_slots=True)
        box[-1] = ink.mark("╰", style) + padded(last, _BOARD) + ink.mark("╯", style)
    return box


def _row(board: Board, row: int, grey: bool, ink: Ink) -> str:
    """A pattern line, and its row of the wall."""
    line = [_cell(cell, ink) for cell in board.line_cells(row)]
    wall = [_cell(board.wall_cell(row, column, grey), ink) for column in range(COLUMNS)]
    points = ink.styled(f"{points:+3}", GOOD) if (points := board.row_points(row)) else ""
    indent = " " * (1 + _TILE * (LINES - 1 - row))
    return indent + "".join(line) + ink.styled(f" {row + 1} ", STRONG) + "".join(wall) + points


def _cell(cell: Cell, ink: Ink) -> str:
    if cell.tile:
        return ink.tile(cell.tile, new=cell.new)
    if cell.choice:
        return ink.styled(f"@{cell.choice} ", ACCENT)
    return ink.ghost(cell.ghost) if cell.ghost else ink.slot()


def _floor(board: Board, ink: Ink, *, costs_in_slots: bool) -> str:
    cells = [
        ink.styled(f"-{cost} ", FAINT) if costs_in_slots and not cell.tile else _cell(cell, ink)
        for cell, cost in zip(board.floor_cells(), FLOOR_SLOT_COSTS, strict=True)
    ]
    floor = " " + "".join(cells) + ink.styled(" F", STRONG) + ink.styled(" floor", FAINT)
    charged = ink.styled(f"{-board.floor_cost:3}", BAD) if board.floor_cost else ""
    return padded(floor, _BOARD - 3) + charged
