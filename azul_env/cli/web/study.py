"""The board for analysis. The page's address names a line of play, so no tab disturbs another."""

from collections.abc import Callable, Hashable, Sequence

from azul_env.agents.expert import Expert
from azul_env.agents.protocol import BatchAgent
from azul_env.cli.viewer.live import LiveGame
from azul_env.cli.web.offers import offers_in
from azul_env.cli.web.worker import Result, Worker
from azul_env.render.narrator import scenes_of
from azul_env.render.page import Json, game_json
from azul_env.replay.replay import Replay, scripted_start
from azul_env.review.analysis import Review, goes_on, review_from, reviewed_scenes
from azul_env.review.chances import levelled
from azul_env.review.commentary import Commentator
from azul_env.review.opinion import Opinion, unit_of
from azul_env.review.verdicts import verdict_on
from azul_env.rules.game import Game
from azul_env.rules.move import Move
from azul_env.support.errors import AzulError, whole_number
from azul_env.support.printing import printable


class Study:
    """One line of play, with the judge's opinions as they come in."""

    def __init__(self, replay: Replay, judge: BatchAgent, worker: Worker) -> None:
        self.replay, self._judge, self._worker = replay, judge, worker
        self._positions = list(replay.positions())
        self._trouble = ""  # how the judge has failed

    def frames(self) -> Json:
        """With the review, if it is ready."""
        review = self._review()[0]
        scenes = reviewed_scenes(review) if review else scenes_of(self.replay)
        return game_json(scenes) | {"reviewed": review is not None}

    def progress(self) -> Json:
        review, done = self._review()
        notice = self._trouble or f"Analysing: {done} of {len(self.replay.moves)} moves."
        return {"reviewed": review is not None, "notice": notice}

    def offers(self, after: int | None) -> Json:
        """The legal moves `after` so many, with their values once they are known."""
        after = whole_number("The move", after, 0, len(self.replay.moves))
        game, values = self._positions[after], {}
        if game.is_over:
            return {"offers": [], "settled": True}
        review = self._review()[0]
        opinion = self._ask(_rate_all, game)
        if opinion:
            number = Commentator(self._judge.name, unit_of(self._judge)).number
            found = _as_reviewed(opinion, review, after)
            values = {move: number(value) or "best" for move, value in found.items()}
        return {"offers": offers_in(game, values), "settled": bool(opinion and review)}

    def _review(self) -> tuple[Review | None, int]:
        """Also how many moves have their verdicts. It asks for the others, the first last."""
        end, is_open = self._positions[-1], goes_on(self.replay)
        coming = self._ask(Opinion.of, end) if is_open else None
        turns = list(enumerate(zip(self._positions, self.replay.moves, strict=False), 1))
        found = [self._ask(verdict_on, game, move, number) for number, (game, move) in turns[::-1]]
        verdicts = [verdict for verdict in reversed(found) if verdict]
        if len(verdicts) < len(turns) or (is_open and coming is None):
            return None, len(verdicts)
        return review_from(self.replay, self._judge, verdicts, coming), len(verdicts)

    def _ask(self, search: Callable[..., Result], game: Game, *rest: Hashable) -> Result | None:
        """`search(judge, game, *rest)`, if the worker has done it."""
        key = search, game.key(), *rest
        try:
            return self._worker.result(key, lambda: search(self._judge, game, *rest))
        except AzulError as error:
            self._trouble = printable(error)
            return None


def _rate_all(judge: BatchAgent, game: Game) -> Opinion:
    if isinstance(judge, Expert):
        return Opinion.comparing(judge, game, None)
    return Opinion.of(judge, game)


def variation(replay: Replay, after: int | None, moves: Sequence[Move]) -> Replay:
    """The game with other `moves` `after` so many. It keeps its deals where the tiles allow."""
    people = [None] * len(replay.players)
    live = LiveGame(scripted_start(replay), replay.players, people, 0, allow_code=False)
    live.take_up(replay)
    live.go_back(whole_number("The move", after, 0, len(replay.moves)))
    for move in moves:
        live.play(move)
    return live.replay()


def _as_reviewed(opinion: Opinion, review: Review | None, after: int) -> dict[Move, float]:
    """A search of every move is shallow, so its chances are moved to meet the review's."""
    judged = review and [*review.moves, review._next][after]
    if not judged or not opinion.chances:
        return opinion.values
    others = levelled(opinion.values, judged.values[judged.best])
    values = judged.values | others | judged.values  # in a tie, the review's moves come first
    return dict(sorted(values.items(), key=lambda pair: -pair[1]))
