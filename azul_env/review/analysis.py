"""`analyse`, and the `Review` that it returns."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from azul_env.agents.expert import Expert
from azul_env.agents.protocol import BatchAgent
from azul_env.render.narrator import scenes_of
from azul_env.render.page import player_frame
from azul_env.render.scene import Scene
from azul_env.replay.replay import Replay
from azul_env.review.commentary import Commentator
from azul_env.review.opinion import Opinion, load_judge, unit_of
from azul_env.review.verdicts import (
    PlayerSummary,
    Verdict,
    in_hindsight,
    summary_of,
    verdict_on,
    with_costliest_marked,
)
from azul_env.rules.move import Move
from azul_env.rules.setting import Setting
from azul_env.support.errors import AzulError, quote
from azul_env.support.printing import counted
from azul_env.support.progress import Progress

OnMove = Callable[[int, int], None]  # told how many moves are done, and of how many


@dataclass(frozen=True, repr=False)
class Review:
    """A judge's verdict on each move of a replay. `analyse` gives it."""

    replay: Replay
    judge: str
    unit: str | None  # of values and losses: "chance", "points" or "probability"
    moves: tuple[Verdict, ...]
    _next: Opinion | None  # where an unfinished game stops

    @property
    def players(self) -> list[PlayerSummary]:
        return [summary_of(name, seat, self.moves) for seat, name in enumerate(self.replay.players)]

    @property
    def mistakes(self) -> list[Verdict]:
        """The marked moves, in the order of play."""
        return [each for each in self.moves if each.mark]

    def to_dict(self) -> dict[str, Any]:
        """The review as plain JSON."""
        players = [
            {
                **each._asdict(),
                "worst": [verdict.number for verdict in each.worst],
                "mistakes": [verdict.number for verdict in self.mistakes if verdict.player == seat],
            }
            for seat, each in enumerate(self.players)
        ]
        moves = [each._asdict() for each in self.moves]
        coming = self._next and self._next.values
        judge = {"judge": self.judge, "unit": self.unit}
        return _plain({**judge, "players": players, "moves": moves, "next": coming})

    def __repr__(self) -> str:
        sizes = f"{counted(len(self.moves), 'move')}, {len(self.mistakes)} marked"
        return f"<Review by {self.judge!r}: {self.replay.players}, {sizes}>"

    def _repr_html_(self) -> str:
        return player_frame(reviewed_scenes(self), repr(self))


def analyse(
    replay: Replay, judge: Any = None, *, progress: bool = False, allow_code: bool = False
) -> Review:
    """Grade each move of a replay. `judge` is a spec or an agent; by default, `expert`."""
    if not isinstance(replay, Replay):
        raise AzulError(f"Give one replay, such as next(read_replays(path)), not {quote(replay)}.")
    loaded = load_judge(judge, Setting(len(replay.players), replay.wall), allow_code=allow_code)
    with Progress(len(replay.moves), 0, progress, counting=True) as bar:
        return review_of(replay, loaded, lambda done, _: bar.advance_to(done, "moves analysed"))


def review_of(replay: Replay, judge: BatchAgent, on_move: OnMove) -> Review:
    *games, end = replay.positions()
    verdicts: list[Verdict] = []
    for game, move in zip(games, replay.moves, strict=True):
        on_move(len(verdicts), len(games))
        verdicts.append(verdict_on(judge, game, move, len(verdicts) + 1))
    coming = Opinion.of(judge, end) if goes_on(replay) else None
    return review_from(replay, judge, verdicts, coming)


def goes_on(replay: Replay) -> bool:
    """Whether somebody is to move where the replay stops."""
    return replay.rounds[-1].scores is None and not replay.winners and replay.forfeit is None


def review_from(
    replay: Replay, judge: BatchAgent, verdicts: Sequence[Verdict], coming: Opinion | None
) -> Review:
    """Make one review of verdicts that were each found alone. `coming` is for the last position."""
    if isinstance(judge, Expert):
        verdicts = _with_one_chance_each(replay, judge, verdicts, coming)
    unit = unit_of(judge)
    return Review(replay, judge.name, unit, with_costliest_marked(verdicts, unit), coming)


def _with_one_chance_each(
    replay: Replay, judge: Expert, verdicts: Sequence[Verdict], coming: Opinion | None
) -> list[Verdict]:
    """Each position was searched twice, after one move and before the next.

    So go back through each round, and let a move lead to the chances of the position that follows.
    That stops at a deal, which the judge must not foresee.
    """
    waiting, agreed = list(verdicts), []
    after = coming.chances[coming.best] if coming else None
    for played in reversed(replay.rounds):
        for _ in played.moves:
            verdict = waiting.pop()
            agreed.append(in_hindsight(verdict, after, judge) if after else verdict)
            after = agreed[-1].chances_before
        after = None
    return agreed[::-1]


def reviewed_scenes(
    review: Review, names: Sequence[str] | None = None, source: str = ""
) -> list[Scene]:
    commentator = Commentator(review.judge, review.unit, source)
    plain, forfeited = scenes_of(review.replay, names), review.replay.forfeit is not None
    return commentator.scenes(plain, review.moves, review._next, forfeited=forfeited)


def _plain(value: Any) -> Any:
    """Moves become their notation. JSON has no infinity, so that becomes null."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Move) else value
