"""The render modes."""

import sys
from typing import Any

import gymnasium

from azul_env.render.display import render_scene
from azul_env.render.ink import takes_colour
from azul_env.render.narrator import scene_of
from azul_env.render.text import table_text
from azul_env.rules.game import Game
from azul_env.rules.state import NOBODY


def draw(game: Game, forfeit: int, mode: str | None, **history: Any) -> Any:
    """Text, an image or None. `history` is what `scene_of` takes to tell of the last moves."""
    scene = scene_of(game, forfeit=None if forfeit == NOBODY else forfeit, **history)
    if mode in ("ansi", "rgb_array"):
        return render_scene(scene, mode)
    if mode == "human":
        print(table_text(scene, colour=takes_colour(sys.stdout)))
    else:
        gymnasium.logger.warn("render() draws nothing, since the env was made with no render_mode.")
    return None
