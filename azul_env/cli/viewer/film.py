"""The scenes of one game, for the viewer: from a replay, or from a game still being played."""

from collections.abc import Iterable

from azul_env.cli.viewer.analysis import Analysis
from azul_env.cli.viewer.output import current_ink, encodable, print_scene
from azul_env.render.scene import Kind, Scene
from azul_env.render.story import scenes_of
from azul_env.replay.replay import Replay


class Film:
    """Takes each scene from `scenes` only when it is wanted."""

    def __init__(self, scenes: Iterable[Scene], replay: Replay | None = None) -> None:
        self.replay = replay
        self.analysis: Analysis | None = None
        self._coming = iter(scenes)
        self.scenes: list[Scene] = [next(self._coming)]

    @classmethod
    def of(cls, replay: Replay) -> "Film":
        return cls(scenes_of(replay, [encodable(name) for name in replay.players]), replay)

    def has(self, index: int) -> bool:
        while index >= len(self.scenes) and (scene := next(self._coming, None)):
            self.scenes.append(scene)
        return 0 <= index < len(self.scenes)

    def index_of_move(self, number: int) -> int:
        """The first scene after this many moves."""
        index = 0
        while self.scenes[index].moves_played < number and self.has(index + 1):
            index += 1
        return index

    def notes(self, index: int) -> list[str]:
        """What the judge says beside a scene."""
        if self.analysis is None:
            return []
        scene, ink = self.scenes[index], current_ink()
        notes = self.analysis.on_move(scene.moves_played, ink) if scene.kind == Kind.MOVE else []
        return notes if self.has(index + 1) else notes + self.analysis.on_end(ink)

    def print(self, first: int = 0) -> None:
        while self.has(first):
            print_scene(self.scenes[first], self.notes(first))
            first += 1
