"""One game of `azul play`, and what a person may do in it, at a terminal or in a browser."""

import contextlib
import json
from pathlib import Path

from azul_env.agents.protocol import BatchAgent
from azul_env.cli.play.saving import DEFAULT_FILE, SaveFile, saved_record
from azul_env.cli.play.table_deals import read_typed_deal
from azul_env.cli.viewer.live import LiveGame
from azul_env.cli.viewer.terminal import say
from azul_env.render.scene import Note
from azul_env.review.commentary import Commentator
from azul_env.review.opinion import Opinion, load_judge, unit_of
from azul_env.review.verdicts import verdict_on
from azul_env.rules.game import Game
from azul_env.rules.move import Move
from azul_env.support.errors import AzulError


class Session:
    """The methods that return a string return what to tell the user."""

    def __init__(self, live: LiveGame, file: SaveFile | None, judge: BatchAgent | None) -> None:
        self.live, self.file, self._judge = live, file, judge

    @property
    def judge(self) -> BatchAgent:
        self._judge = self._judge or load_judge(None, self.live.setting, allow_code=False)
        return self._judge

    @property
    def is_worth_saving(self) -> bool:
        return bool(self.live.turns) or (self.file is not None and not self.live.awaits_deal)

    def hint(self, game: Game) -> tuple[tuple[Note, ...], Move]:
        """What the judge says of a position, and its move."""
        opinion = Opinion.of(self.judge, game)
        return self._commentator().hint(game, opinion, len(self.live.turns)), opinion.best

    def judge_move(self, game: Game, move: Move) -> tuple[Note, ...]:
        game.copy(seed=0).play(move)  # which refuses an illegal move, with the reason
        verdict = verdict_on(self.judge, game, move, len(self.live.turns) + 1)
        return self._commentator().tried(game, verdict)

    def deal(self, typed: str) -> str:
        factories, as_typed = read_typed_deal(typed, self.live.game)
        self.live.deal(factories)
        if as_typed:
            return ""
        return "The factories that emptied the bag come first. Mind their numbers."

    def undo(self) -> str:
        """Take back what a person did last, and the agents' moves since."""
        live = self.live
        own = [index for index, (seat, _) in enumerate(live.turns) if live.specs[seat] is None]
        if live.asks_deals and not live.awaits_deal:
            factories, since, _ = live.replay().rounds[-1]
            dealt_at = len(live.turns) - len(since)
            if factories and max(own, default=-1) < dealt_at:
                live.go_back(dealt_at)
                live.await_deal()
                return f"Took back the deal {' '.join(factories)}."
        if not own:
            raise AzulError("There is no move to take back.")
        _, move = live.turns[own[-1]]
        live.go_back(own[-1])
        return f"Took back {move}."

    def save(self, path: Path | None = None) -> str:
        """Save now, and from now on to `path`."""
        if not self.live.replay().rounds:
            raise AzulError("There is nothing to save before the first deal.")
        file = self.file
        if file is None or (path is not None and path.resolve() != file.path.resolve()):
            file = SaveFile(path or DEFAULT_FILE)
        message = file.save(self.live)
        self.file = file
        return message

    def keep(self) -> None:
        """Save as the command ends. If that fails, print the game."""
        if not self.is_worth_saving:
            return
        try:
            message = self.save()
        except (AzulError, OSError):
            line = json.dumps(saved_record(self.live))
            say("The game could not be saved. Put this line in a file to resume it:", line)
            raise
        with contextlib.suppress(OSError):  # the terminal may have gone
            say(message)

    def _commentator(self) -> Commentator:
        return Commentator(self.judge.name, unit_of(self.judge))
