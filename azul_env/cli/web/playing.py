"""The board for playing: one session, which every tab shows."""

import threading
from dataclasses import replace

from azul_env.cli.play.session import Session
from azul_env.cli.web.offers import offers_in
from azul_env.cli.web.worker import Worker
from azul_env.render.narrator import scenes_so_far
from azul_env.render.page import Json, game_json
from azul_env.render.scene import Arrow, Note
from azul_env.rules.move import Move
from azul_env.support.errors import AzulError
from azul_env.support.printing import printable


class Playing:
    """Whoever calls a method holds `lock`. A search runs without it, on a copy of the game.

    `version` counts the changes to the game. A request or a search that began before the last one
    is dropped. `news` also counts what changes only the view, such as a hint.
    """

    session: Session

    def __init__(self, worker: Worker) -> None:
        self.lock, self._worker = threading.Lock(), worker
        self.version = self.news = 0
        self._notice = ""
        self._hint: tuple[tuple[Note, ...], Move] | None = None

    def view(self) -> Json:
        live = self.session.live
        replay = live.replay()
        scenes = scenes_so_far(replay) if replay.rounds else []
        if live.awaits_deal:
            scenes.append(live.scene)
        if self._hint:
            notes, best = self._hint
            scenes[-1] = replace(scenes[-1], notes=notes, arrows=(Arrow(best, "best"),))
        people = [seat for seat, spec in enumerate(live.specs) if spec is None]
        return game_json(scenes) | {
            "version": self.version,
            "news": self.news,
            "notice": self._notice,
            "seat": people[0] if len(people) == 1 else live.scene.mover,
            "offers": offers_in(live.game, {}) if self._person_to_move else [],
            "awaitsDeal": live.awaits_deal,
            "isOver": live.game.is_over,
        }

    def begin(self, session: Session, notice: str = "") -> None:
        self.session = session
        self._changed(notice)

    def move(self, notation: str) -> None:
        self._check_turn()
        self._play(Move.parse(notation))

    def deal(self, typed: str) -> None:
        if not self.session.live.awaits_deal:
            raise AzulError("No deal is due.")
        self._changed(self.session.deal(typed))

    def undo(self) -> None:
        self._changed(self.session.undo())

    def save(self) -> None:
        self._tell(self.session.save())

    def hint(self) -> None:
        self._check_turn()
        session, game, version = self.session, self.session.live.game.copy(seed=0), self.version
        self._tell("Thinking...")

        def search() -> None:
            try:
                hint, notice = session.hint(game), ""
            except AzulError as error:
                hint, notice = None, printable(error)
            with self.lock:
                if version == self.version:
                    self._hint = hint
                    self._tell(notice)

        self._worker.add(search)

    @property
    def _person_to_move(self) -> bool:
        live = self.session.live
        return not (live.game.is_over or live.awaits_deal or live.agent_to_move)

    def _check_turn(self) -> None:
        if not self._person_to_move:
            raise AzulError("It is not your turn.")

    def _play(self, move: Move) -> None:
        self.session.live.play(move)
        self._changed("")
        if self.session.live.game.is_over:
            try:
                self.save()
            except (AzulError, OSError) as error:
                self._tell(f"The game could not be saved: {printable(error)}")

    def _changed(self, notice: str) -> None:
        self.version, self._hint = self.version + 1, None
        self._tell(notice)
        if self.session.live.agent_to_move:
            self._ask_agent()

    def _tell(self, notice: str) -> None:
        self._notice, self.news = notice, self.news + 1

    def _ask_agent(self) -> None:
        live, version = self.session.live, self.version
        agent, game = live.agent, live.game.copy()

        def search() -> None:
            if version != self.version:
                return
            try:
                move = agent.act(game)
            except AzulError as error:
                with self.lock:
                    self._tell(printable(error))
                return
            with self.lock:
                if version == self.version:
                    self._play(move)

        self._worker.add(search)
