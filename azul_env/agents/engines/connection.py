"""The host's end of the protocol: one engine process, which plays one game at a time."""

import contextlib
import math
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NoReturn

from azul_env.agents.engines import VERSION
from azul_env.agents.protocol import FAULTS, AgentError
from azul_env.rules.game import Game, legal_notations
from azul_env.rules.move import Move
from azul_env.support.child import Child
from azul_env.support.errors import AzulError, quote

PATIENCE = 60.0  # seconds, for any answer that has no other limit
_LONGEST_PAUSE = 600.0  # seconds, in all, while one answer is awaited
_HANDSHAKE = ("version", "name", "settings", "values")


class Connection:
    """Every fault is an `AgentError`. After one that leaves a request open, the process is gone."""

    def __init__(self, name: str, child: Child) -> None:
        self.name, self.child = name, child
        self.seconds = 0.0  # that the last answer took, less its pauses
        self._paused_cpu_seconds = 0.0
        self._requests = 0

    def shake_hands(self) -> dict[str, str]:
        """What the engine says of itself."""
        self.child.write(f"azul {VERSION}")
        return self._await_ready()

    def new_game(self, game: Game, seat: int, seed: int) -> None:
        setting = f"players {game.num_players} wall {game.wall}"
        self.child.write(f"newgame {setting} seat {seat} seed {seed} max_rounds {game.max_rounds}")
        self._await_ready()

    def ask(
        self, game: Game, moves: Sequence[Move], ms: int | None = None, *, analyse: bool = False
    ) -> tuple[Move, list[str]]:
        """A legal move and the words after it. `moves` were played since the last request."""
        self._requests += 1
        self.child.write(
            *_position_lines(game, moves),
            _line("legal", legal_notations(game)),
            *(["analyse"] if analyse else []),
            f"go {self._requests} {ms or '-'}",
        )
        limit = PATIENCE if ms is None else ms / 1000
        answer = self._await(["move", str(self._requests)], limit, {})
        try:
            move = Move.parse(answer[0] if answer else "")
            game.copy().play(move)
        except AzulError as error:
            message = f"{self.name} chose an illegal move. {error}"
            raise AgentError(message, kind="illegal") from None
        return move, answer[1:]

    def end_game(self, game: Game, moves: Sequence[Move], winners: Iterable[int]) -> None:
        if self.child.is_ours:
            self.child.write(*_position_lines(game, moves), _line("gameover", winners))

    def cpu_seconds(self) -> float:
        return self.child.cpu_seconds() - self._paused_cpu_seconds

    def _await_ready(self) -> dict[str, str]:
        said: dict[str, str] = {}
        try:
            self._await(["ready"], PATIENCE, said)
        except AgentError as error:
            self.child.kill()
            error.kind = "load"
            raise
        return said

    def _await(self, start: list[str], limit: float, said: dict[str, str]) -> list[str]:
        """The rest of the line that starts so. The lines of a handshake are put in `said`."""
        request, ignored = start[1] if start[1:] else "0", ""
        try:
            for line in self._lines(limit):
                words = line.split()
                if words[: len(start)] == start:
                    return words[len(start) :]
                if words[:2] == ["error", request]:
                    break
                if words and words[0] in _HANDSHAKE:
                    said[words[0]] = " ".join(words[1:])
                else:
                    ignored = ignored or line.strip()
            else:
                self._give_up(" ".join(start), limit, ignored)
        except BaseException as error:  # Ctrl-C too
            self.child.kill()
            if isinstance(error, EOFError):
                raise AgentError(f"{self.name} {error}.", kind="exit") from None
            raise
        kind, *text = words[2:] if words[2:] and words[2] in FAULTS else ["exception", *words[2:]]
        message = " ".join(text)[:1000]
        raise AgentError(message if self.name in message else f"{self.name}: {message}", kind=kind)

    def _lines(self, limit: float) -> Iterator[str]:
        """What the engine writes until its time is up. `pause` and `resume` stop its clock."""
        self.seconds, paused, last = 0.0, 0.0, time.perf_counter()
        cpu_at_pause: float | None = None
        while self.seconds < limit and paused < _LONGEST_PAUSE:
            lines = self.child.read(limit - self.seconds)
            last, waited = (now := time.perf_counter()), now - last
            if cpu_at_pause is None:
                self.seconds += waited
            else:
                paused += waited
            for line in lines:
                if line.strip() == "pause":
                    cpu_at_pause = cpu_at_pause or self.child.cpu_seconds()
                elif line.strip() == "resume" and cpu_at_pause is not None:
                    self._paused_cpu_seconds += self.child.cpu_seconds() - cpu_at_pause
                    cpu_at_pause = None
                else:
                    yield line

    def _give_up(self, awaited: str, limit: float, ignored: str) -> NoReturn:
        what = "was not ready" if awaited == "ready" else "did not move"
        message = f"{self.name} {what} within {1000 * limit:,.0f} ms."
        if ignored:
            message += f" It wrote {quote(ignored)}, where {quote(awaited)} was due."
        elif half := self.child.half_line.decode(errors="replace"):
            message += f" It wrote {quote(half)}, and did not end the line."
        elif awaited == "ready":
            message += " It is stuck, or does not flush its output."
        raise AgentError(message, kind="late")


def read_values(words: Iterable[str], game: Game) -> dict[Move, float]:
    """From words such as `3R2=1.5`. Any but a legal move with a finite number is left out."""
    values, legal = {}, set(game.legal_moves())
    for word in words:
        notation, _, number = word.partition("=")
        with contextlib.suppress(ValueError):
            if (move := Move.parse(notation)) in legal and math.isfinite(float(number)):
                values[move] = float(number)
    return values


def _position_lines(game: Game, moves: Sequence[Move]) -> tuple[str, str]:
    return f"position {game.to_text()}", _line("moves", moves)


def _line(word: str, items: Iterable[object]) -> str:
    return " ".join([word, *map(str, items)])
