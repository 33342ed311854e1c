"""The engine's end of the protocol, for any of our agents and for a user's Python bot."""

import contextlib
import os
import sys
from collections.abc import Callable
from typing import Any, TextIO

import numpy as np

from azul_env.agents.engines import VERSION
from azul_env.agents.isolation import seed_globals
from azul_env.agents.protocol import FIRST_ROW, AgentError, BatchAgent
from azul_env.agents.user import UserAgent
from azul_env.compiled.events import around_compiling
from azul_env.rules.game import Game, legal_notations, states_of
from azul_env.rules.setting import DEFAULT_MAX_ROUNDS, MAX_PLAYERS, SETTINGS, Setting
from azul_env.support.errors import AzulError
from azul_env.support.versions import package_version


def serve(load: Callable[[TextIO], BatchAgent]) -> None:
    """Answer on standard output until standard input ends. `load` may read from that first."""
    requests, replies = _take_standard_streams()

    def say(*words: object) -> None:
        replies.write(" ".join(map(str, words)).replace("\n", " ") + "\n")
        replies.flush()

    def report(request: str, error: ValueError) -> None:
        fault = error if isinstance(error, AgentError) else AgentError(str(error))
        say("error", request, fault.kind, fault.with_place())

    with around_compiling(lambda: say("pause"), lambda: say("resume")):
        try:
            server = _Server(load(requests), say)
        except AzulError as error:
            report("0", error)
            raise
        for word, *rest in filter(None, map(str.split, requests)):
            try:
                server.hear(word, rest)
            except ValueError as error:  # the agent's fault, or a request that makes no sense
                report(rest[0] if word == "go" and rest else "0", error)


def _take_standard_streams() -> tuple[TextIO, TextIO]:
    """From now on, other code reads nothing and prints to standard error."""
    requests = os.fdopen(os.dup(0), encoding="utf-8-sig", errors="replace")
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return requests, replies


class _Server:
    def __init__(self, agent: BatchAgent, say: Callable[..., None]) -> None:
        self._agent, self._say = agent, say
        self._timed: tuple[str, BatchAgent] = "-", agent  # the last time allowed, and who keeps it
        self._streams = np.zeros((1, MAX_PLAYERS), np.uint64)
        self._max_rounds = DEFAULT_MAX_ROUNDS
        self._warm: set[Setting] = set()
        self._game: Game | None = None  # as it was at the last request
        self._request: dict[str, list[str]] = {}  # the lines since then, by their first word

    def hear(self, word: str, rest: list[str]) -> None:
        if word == "azul":
            self._introduce()
        elif word == "newgame":
            self._new_game(dict(zip(rest[::2], rest[1::2], strict=False)))
        elif word in ("position", "moves", "legal", "analyse"):
            self._request[word] = rest
        elif word == "go":
            self._go(*[*rest, "-", "-"][:2])

    def _introduce(self) -> None:
        self._say("version", VERSION)
        self._say("name azul-env", package_version(), self._agent.name)
        self._say("settings", *(f"{n}-{wall}" for n, wall in filter(self._agent.plays, SETTINGS)))
        if self._agent.analysis:
            self._say("values", self._agent.analysis)
        self._say("ready")

    def _new_game(self, keys: dict[str, str]) -> None:
        setting = Setting.checked(int(keys.get("players", 2)), keys.get("wall", "coloured"))
        self._agent.check(setting)
        if setting not in self._warm:  # what loads on first use should do so off the clock
            game = Game.from_text(Game(*setting).to_text())
            game.copy(seed=0).play(game.legal_moves()[0])
            if not isinstance(self._agent, UserAgent):
                self._agent.within(1).act(game)
            self._warm.add(setting)
        self._streams[:] = seed = int(keys.get("seed", 0)) % 2**64
        if isinstance(self._agent, UserAgent):
            seed_globals(seed)
        self._max_rounds = int(keys.get("max_rounds", DEFAULT_MAX_ROUNDS))
        self._game, self._request = None, {}
        self._say("ready")

    def _go(self, number: str, ms: str) -> None:
        request, self._request = self._request, {}
        position = " ".join(request.get("position", ()))
        self._game = game = self._followed(request) or self._read(position)
        if ms != self._timed[0]:
            self._timed = ms, self._agent if ms == "-" else self._agent.within(float(ms))
        agent: Any = self._timed[1]
        actions = np.empty(1, np.int64)
        agent.choose(states_of(game), FIRST_ROW, self._streams, actions)
        values = agent.analyse(game) if "analyse" in request and agent.analysis else {}
        words = (f"{move}={value!r}" for move, value in values.items())
        self._say("move", number, game.to_move(actions[0]), *words)

    def _followed(self, request: dict[str, list[str]]) -> Game | None:
        """Playing the moves is far quicker than reading the position, but cannot tell a deal."""
        if (game := self._game) and request.get("moves"):
            with contextlib.suppress(AzulError):
                before = game.round
                for move in request["moves"]:
                    game.play(move)
                legal = legal_notations(game)
                return game if (game.round, legal) == (before, request.get("legal")) else None
        return None

    def _read(self, position: str) -> Game:
        game = Game.from_text(position, seed=0, max_rounds=self._max_rounds)
        if game.is_over or game.awaits_deal:
            raise AzulError("Nobody is to move in that position.")
        self._agent.check(Setting(game.num_players, game.wall))
        return game
