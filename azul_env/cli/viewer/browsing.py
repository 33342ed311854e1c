"""The games of a replay file, as a list or scene by scene."""

from collections.abc import Iterable

from azul_env.agents.protocol import BatchAgent
from azul_env.cli.viewer.terminal import current_ink, encodable, print_scene
from azul_env.render.ink import STRONG
from azul_env.render.narrator import scenes_of
from azul_env.render.scene import Kind, Scene
from azul_env.render.words import listed, seat_names
from azul_env.replay.reading import ReplayFile, no_such_game, read_replays
from azul_env.replay.replay import Replay
from azul_env.review.analysis import OnMove, Review, review_of, reviewed_scenes
from azul_env.review.opinion import load_judge
from azul_env.rules.setting import Setting
from azul_env.support.atomic import StrPath
from azul_env.support.printing import pasteable


class GameScenes:
    """One game, recorded or still being played. Each scene is taken only when it is wanted."""

    def __init__(
        self, scenes: Iterable[Scene], replay: Replay | None = None, review: Review | None = None
    ) -> None:
        self.replay, self.review = replay, review
        self._coming = iter(scenes)
        self.scenes: list[Scene] = [next(self._coming)]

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

    def print(self, first: int = 0, seat: int | None = None) -> None:
        """With a `seat`, the mistakes of the others get no scenes of their own."""
        while self.has(first):
            scene = self.scenes[first]
            if scene.kind != Kind.MISTAKE or seat in (None, scene.mover):
                print_scene(scene)
            first += 1


class FileBrowser:
    """`judge` is a spec, or None for `expert`. It speaks while `analysing` is set."""

    def __init__(self, path: StrPath, judge: str | None, analysing: bool, allow_code: bool) -> None:
        self.file, self.analysing = ReplayFile(path), analysing
        self._judge, self._allow_code = judge, allow_code
        self.number = 0

    def open(self, number: int, on_move: OnMove) -> GameScenes:
        replay, review = self.file.get(number), None
        if self.analysing:
            review = review_of(replay, self.judge_for(replay), on_move)
        names, self.number = [encodable(name) for name in replay.players], number
        source = f"{pasteable(self.file.path)} --game {number}"
        scenes = reviewed_scenes(review, names, source) if review else scenes_of(replay, names)
        return GameScenes(scenes, replay, review)

    def judge_for(self, replay: Replay) -> BatchAgent:
        setting = Setting(len(replay.players), replay.wall)
        return load_judge(self._judge, setting, allow_code=self._allow_code)

    @property
    def place(self) -> str:
        return f"game {self.number}" + (f"/{self.file.total}" if self.file.total else "")


def print_games(path: StrPath) -> None:
    """One line for each game, printed as it is read."""
    number = 0
    for number, replay in enumerate(read_replays(path), 1):
        if number == 1:
            heading = "  game  wall      rounds  moves  scores and result"
            print(current_ink().styled(heading, STRONG))
        sizes = f"{number:6}  {replay.wall:8}  {len(replay.rounds):6}  {len(replay.moves):5}"
        print(f"{sizes}  {_result(replay)}")
    if not number:
        raise no_such_game(path, 0)


def _result(replay: Replay) -> str:
    names = seat_names(replay.players, len(replay.players))
    scores = ", ".join(f"{name} {score}" for name, score in zip(names, replay.scores, strict=True))
    if replay.forfeit is not None:
        return f"{scores}: {names[replay.forfeit]} forfeits"
    if not replay.winners:
        return f"{scores}: unfinished"
    winners = listed([names[seat] for seat in replay.winners])
    return f"{scores}: {winners} {'wins' if len(replay.winners) == 1 else 'share the win'}"
