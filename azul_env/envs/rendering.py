"""The render modes."""

import os
import sys
from collections.abc import Iterator

import gymnasium
import numpy as np
from numpy.typing import NDArray

from azul_env.envs.batch import Batch
from azul_env.envs.episode import Episode
from azul_env.render.ink import takes_colour
from azul_env.render.narrator import scene_of
from azul_env.render.scene import Scene
from azul_env.render.text import table_text
from azul_env.rules.game import game_view
from azul_env.rules.state import NOBODY

Picture = str | NDArray[np.uint8] | None


def render_episode(episode: Episode, mode: str | None) -> Picture:
    scene = scene_of(
        episode.game,
        start=episode.start(),
        moves=episode.actions,
        names=episode.players,
        forfeit=None if episode.forfeit == NOBODY else episode.forfeit,
    )
    return _draw(scene, mode)


def render_batch(batch: Batch, mode: str | None) -> Iterator[Picture]:
    for row, forfeit in enumerate(batch.episodes["account"]["forfeit"].tolist()):
        game = game_view(batch.states[row : row + 1])
        yield _draw(scene_of(game, forfeit=None if forfeit == NOBODY else forfeit), mode)


def _draw(scene: Scene, mode: str | None) -> Picture:
    if mode == "ansi":
        return table_text(scene, colour=not os.environ.get("NO_COLOR"))
    if mode == "rgb_array":
        from azul_env.render.image import table_array

        return table_array(scene)
    if mode == "human":
        print(table_text(scene, colour=takes_colour(sys.stdout)))
    else:
        gymnasium.logger.warn("render() draws nothing, since the env was made with no render_mode.")
    return None
