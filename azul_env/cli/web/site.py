"""All that one server shows: the game being played, and the games being studied."""

import functools

from azul_env.agents.levels import LEVELS
from azul_env.agents.protocol import BatchAgent
from azul_env.cli.play.saving import SaveFile
from azul_env.cli.play.seating import HUMAN, seat_players
from azul_env.cli.play.session import Session
from azul_env.cli.viewer.live import LiveGame, chosen_seed
from azul_env.cli.web.playing import Playing
from azul_env.cli.web.study import Study, variation
from azul_env.cli.web.worker import Worker
from azul_env.replay.replay import Replay, scripted_start
from azul_env.rules.game import Game
from azul_env.rules.move import Move
from azul_env.support.errors import AzulError, whole_number

_LINES_KEPT = 32


class Site:
    """With no `session`, there is no game to play until somebody plays on from a study."""

    def __init__(self, judge: BatchAgent, session: Session | None, *, allow_code: bool) -> None:
        self.worker, self._judge, self._allow_code = Worker(), judge, allow_code
        self.playing, self._replays = Playing(self.worker), list[Replay]()
        self.study = functools.lru_cache(_LINES_KEPT)(self._study)
        if session:
            self.playing.begin(session)

    @property
    def session(self) -> Session | None:
        return self.playing.session if self.playing.version else None

    def add_study(self, replay: Replay) -> int:
        """Returns its number."""
        if replay not in self._replays:
            self._replays.append(replay)
        return self._replays.index(replay)

    def new_game(self, level: int | None, seat: int) -> None:
        """In the same setting. With no `level`, against the same opponents."""
        live, seed = self.playing.session.live, chosen_seed(None)
        new = self._seated(Game(*live.setting, seed=seed), seed, level, seat)
        if live.asks_deals:
            new.asks_deals = True
            new.await_deal()
        self._change_to(new)

    def play_on(self, replay: Replay, after: int | None, level: int | None) -> None:
        """From the position `after` so many moves, in the seat that is to move."""
        after = whole_number("The move", after, 0, len(replay.moves))
        seat = list(replay.positions())[after].current_player
        new = self._seated(scripted_start(replay), chosen_seed(None), level, seat)
        new.take_up(replay)
        new.go_back(after)
        self._change_to(new)

    def close(self) -> None:
        with self.playing.lock:
            if self.session:
                self.session.keep()

    def _study(self, number: int | None, after: int | None, line: str) -> Study:
        """A game or, with a `line` such as "3R2 CK5", its variation `after` so many moves."""
        if number is None or not 0 <= number < len(self._replays):
            raise AzulError("There is no such game to study.")
        replay = self._replays[number]
        if moves := list(map(Move.parse, line.split())):
            replay = variation(replay, after, moves)
        return Study(replay, self._judge, self.worker)

    def _seated(self, start: Game, seed: int, level: int | None, seat: int) -> LiveGame:
        """A request names only a level, never a spec, which could load a file."""
        name, others = None, []
        if self.session:
            live = self.session.live
            table, own = list(zip(live.names, live.specs, strict=True)), live.specs.index(None)
            (name, _), *rest = table[own:] + table[:own]
            others = [spec or f"{HUMAN}:{other}" for other, spec in rest]
        if level is not None:
            others = [f"level:{whole_number('The level', level, 1, len(LEVELS))}"]
        if not others:
            raise AzulError("Choose a level.")
        names, specs = zip(*seat_players(start.num_players, seat, name, others), strict=True)
        return LiveGame(start, names, specs, seed, allow_code=self._allow_code)

    def _change_to(self, live: LiveGame) -> None:
        """The game before is saved first, and the new one will be added to the same file."""
        old = self.session
        notice = f"The game before: {old.save()}" if old and old.live.turns else ""
        file = SaveFile(old.file.path) if old and old.file else None
        self.playing.begin(Session(live, file, self._judge), notice)
