"""One game at a time, with a clock for each seat, and what becomes of an agent that faults."""

import contextlib
import time
import traceback
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from azul_env.agents.engines.connection import Connection
from azul_env.agents.engines.engine import Engine
from azul_env.agents.greedy import GreedyBot
from azul_env.agents.protocol import FIRST_ROW, AgentError, BatchAgent
from azul_env.rules.game import Game, states_of
from azul_env.rules.move import Move
from azul_env.rules.setting import MAX_PLAYERS
from azul_env.support.errors import AzulError, one_of, whole_number

_LONGEST_MOVE = 86_400_000  # ms


class Fault(NamedTuple):
    seat: int
    moves: int  # those of the game before it
    kind: str  # one of `FAULTS`
    message: str
    trace: str  # of what the agent raised

    @classmethod
    def of(cls, error: AgentError, seat: int, moves: int) -> "Fault":
        trace = traceback.format_exception(error.__cause__) if error.__cause__ else []
        return cls(seat, moves, error.kind, error.with_place(), "".join(trace))


class Record(NamedTuple):
    actions: list[int]
    faults: list[Fault]
    places: list[int]  # by seat: how many others finished ahead
    clocks: dict[int, tuple[int, float, float]]  # by seat: moves, seconds and processor seconds


class Referee(NamedTuple):
    move_time: int | None = None  # in ms
    forfeits: bool = False  # a fault loses its game, and does not stop all play

    @classmethod
    def checked(cls, move_time: Any, on_fault: Any) -> "Referee":
        if move_time is not None:
            move_time = whole_number("The move time in ms", move_time, 1, _LONGEST_MOVE)
        policy = one_of("value of on-fault:", on_fault, ("stop", "forfeit"))
        return cls(move_time, policy == "forfeit")

    def play(
        self, game: Game, agents: Sequence[BatchAgent], sides: Sequence[int], seeds: Sequence[int]
    ) -> Record:
        """Seat `s` has the agent `agents[sides[s]]` and the seed `seeds[s]`.

        A side that faults is out. While two others are left, `greedy` plays its seat.
        """
        moves: list[Move] = []
        faults: dict[int, Fault] = {}  # by side
        players: dict[int, _Player] = {}
        stand_ins = [_AgentPlayer(GreedyBot(0), seed, None) for seed in seeds]
        with contextlib.ExitStack() as engines:
            for seat, side in enumerate(sides):
                try:
                    if side not in faults:
                        players[seat] = self._sit(agents[side], game, seat, seeds[seat], engines)
                except AgentError as error:
                    faults[side] = Fault.of(error, seat, 0)
            while not game.is_over and len(agents) - len(faults) > 1:
                if faults and not self.forfeits:
                    break
                seat = game.current_player
                player = stand_ins[seat] if sides[seat] in faults else players[seat]
                try:
                    moves.append(player.move(game, moves))
                except AgentError as error:
                    faults[sides[seat]] = Fault.of(error, seat, len(moves))
                else:
                    game.play(moves[-1])
            places = _places(game, [side in faults for side in sides])
            winners = [seat for seat, place in enumerate(places) if place == 0]
            clocks = {seat: each.leave(game, moves, winners) for seat, each in players.items()}
        return Record(list(map(game.to_action, moves)), list(faults.values()), places, clocks)

    def _sit(
        self, agent: BatchAgent, game: Game, seat: int, seed: int, engines: contextlib.ExitStack
    ) -> "_Player":
        if isinstance(agent, Engine):
            connection = engines.enter_context(agent.playing(game, seat, seed))
            return _EnginePlayer(connection, self.move_time)
        return _AgentPlayer(agent, seed, self.move_time)


NO_REFEREE = Referee()  # no clock, and a fault stops all play


def _places(game: Game, is_out: list[bool]) -> list[int]:
    """By score and then by complete rows, as the winner is found. Those who are out come last."""
    ranks = [
        (board["score"], sum("." not in row for row in board["wall"])) if game.is_over else (0, 0)
        for board in game.to_dict()["players"]
    ]
    ranks = [(-1, 0) if out else rank for out, rank in zip(is_out, ranks, strict=True)]
    return [sum(other > rank for other in ranks) for rank in ranks]


class _AgentPlayer:
    """An agent in this process cannot be stopped, so a move is found late once it is made."""

    def __init__(self, agent: BatchAgent, seed: int, move_time: int | None) -> None:
        self._agent, self._move_time = agent.within(move_time) if move_time else agent, move_time
        self._streams = np.full((1, MAX_PLAYERS), seed, np.uint64)
        self._moves, self._seconds, self._cpu_seconds = 0, 0.0, 0.0

    def move(self, game: Game, moves: Sequence[Move]) -> Move:
        actions, name = np.empty(1, np.int64), self._agent.name
        start, cpu_start = time.perf_counter(), time.process_time()
        try:
            self._agent.choose(states_of(game), FIRST_ROW, self._streams, actions)
        except AgentError:
            raise
        except AzulError as error:  # such as a network whose numbers are not finite
            raise AgentError(str(error)) from None
        seconds = time.perf_counter() - start
        self._moves, self._seconds = self._moves + 1, self._seconds + seconds
        self._cpu_seconds += time.process_time() - cpu_start
        if self._move_time and 1000 * seconds > self._move_time:
            raise AgentError(f"{name} did not move within {self._move_time:,} ms.", kind="late")
        try:
            game.copy().play(int(actions[0]))
        except AzulError as error:
            raise AgentError(f"{name} chose an illegal move. {error}", kind="illegal") from None
        return game.to_move(actions[0])

    def leave(self, *_: object) -> tuple[int, float, float]:
        return self._moves, self._seconds, self._cpu_seconds


class _EnginePlayer:
    """Its processor time is that of the whole game, so it includes thinking on others' turns."""

    def __init__(self, connection: Connection, move_time: int | None) -> None:
        self._connection, self._move_time = connection, move_time
        self._moves, self._seconds, self._cpu_start = 0, 0.0, connection.cpu_seconds()
        self._told = 0  # how many of the game's moves it knows

    def move(self, game: Game, moves: Sequence[Move]) -> Move:
        news, self._told = moves[self._told :], len(moves)
        try:
            return self._connection.ask(game, news, self._move_time)[0]
        finally:
            self._moves, self._seconds = self._moves + 1, self._seconds + self._connection.seconds

    def leave(
        self, game: Game, moves: Sequence[Move], winners: Sequence[int]
    ) -> tuple[int, float, float]:
        cpu_seconds = self._connection.cpu_seconds() - self._cpu_start
        self._connection.end_game(game, moves[self._told :], winners)
        return self._moves, self._seconds, max(cpu_seconds, 0)


_Player = _AgentPlayer | _EnginePlayer
