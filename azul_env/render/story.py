"""A whole replay as scenes."""

from collections.abc import Sequence
from dataclasses import replace

from azul_env.render.narrator import Narrator, forfeited
from azul_env.render.scene import Kind, Scene
from azul_env.replay.replay import Replay, scripted_start


def scenes_of(replay: Replay, names: Sequence[str] | None = None) -> list[Scene]:
    narrator = Narrator(scripted_start(replay), names or replay.players)
    scenes = [narrator.scene()]
    for move in replay.moves:
        scenes += narrator.play(move)
    if replay.rounds[-1].scores is not None and not replay.winners:
        scenes.pop()  # a deal that the replay does not hold
    if replay.forfeit is not None:
        scenes[-1] = forfeited(scenes[-1], replay.forfeit)
    elif replay.moves and scenes[-1].kind != Kind.RESULT:
        scenes[-1] = replace(scenes[-1], status=f"{scenes[-1].status} The replay stops here.")
    return scenes
