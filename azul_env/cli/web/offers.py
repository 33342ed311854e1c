"""The legal moves as the page offers them, since it knows no rules."""

from collections.abc import Mapping

from azul_env.render.page import Json
from azul_env.render.preview import preview
from azul_env.rules.game import Game
from azul_env.rules.move import Move


def offers_in(game: Game, values: Mapping[Move, str]) -> list[Json]:
    """Moves that have `values` come first, in that order."""
    return [
        _offer(game, move, values.get(move, ""))
        for move in dict.fromkeys([*values, *game.legal_moves()])
    ]


def _offer(game: Game, move: Move, value: str) -> Json:
    words, fits, falls, cost = preview(game, move)
    falling = f"{falls} {'falls' if falls == 1 else 'fall'} " if falls else ""
    floor = falling + (f"−{cost}" if cost else "")
    return {"move": str(move), "words": words, "fits": fits, "floor": floor.strip(), "value": value}
