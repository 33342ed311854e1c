"""How a `Game` and a `Replay` show themselves. They import this only when asked to."""

import os
from typing import Any

from azul_env.render.narrator import scene_of, scenes_of
from azul_env.render.page import player_frame
from azul_env.render.scene import Scene
from azul_env.render.text import table_text
from azul_env.replay.replay import Replay
from azul_env.rules.game import Game
from azul_env.support.errors import one_of

_MODES = ("ansi", "text", "image", "rgb_array")


def render_game(game: Game, mode: str) -> Any:
    return render_scene(scene_of(game), one_of("mode", mode, _MODES))


def render_scene(scene: Scene, mode: str) -> Any:
    if mode in ("ansi", "text"):
        return table_text(scene, colour=mode == "ansi" and not os.environ.get("NO_COLOR"))
    from azul_env.render.image import table_array, table_image  # Pillow is slow to import

    return table_image(scene) if mode == "image" else table_array(scene)


def replay_html(replay: Replay) -> str:
    return player_frame(scenes_of(replay), repr(replay))
