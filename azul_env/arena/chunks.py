"""A chunk: some of a match's deals, each played once from every seat, side by side in one array.

Its result depends on nothing else, so it does not matter which worker plays it.
"""

import contextlib
import time
import weakref
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from azul_env.agents.engines.engine import Engine
from azul_env.agents.protocol import FIRST_ROW, Actions, AgentError, BatchAgent, Rows
from azul_env.arena.entrants import Entrant, isolating_user_code
from azul_env.arena.ratings import Places
from azul_env.arena.referee import NO_REFEREE, Fault, Record, Referee
from azul_env.arena.tally import SOLE_WIN, SOURCES_OF_POINTS, Tally
from azul_env.compiled.jit import compiled, kernel
from azul_env.compiled.machine import count_bits, local_copy, wide
from azul_env.encoding.games import start_games
from azul_env.replay.recording import record_game
from azul_env.replay.replay import Replay
from azul_env.rules.ending import winners
from azul_env.rules.game import Game, game_view
from azul_env.rules.rng import derive_seed
from azul_env.rules.setting import DEFAULT_MAX_ROUNDS, MAX_PLAYERS, Setting
from azul_env.rules.state import PLAYING, State, States, empty_table, is_over
from azul_env.rules.turn import is_legal, play
from azul_env.rules.wall import bonuses, cell, full_colours, next_new_tile
from azul_env.support.errors import AzulError

Log = NDArray[np.int16]  # (games, steps): each game's actions, padded with _NO_ACTION
_NO_ACTION = _ALL_LEGAL = -1
_SHARE = len(SOURCES_OF_POINTS)  # an account holds the points from each source, and then this
_WALL, _FLOOR, _ROWS, _COLUMNS, _COLOURS = range(_SHARE)
_warm: "weakref.WeakSet[Entrant]" = weakref.WeakSet()  # those that have moved in this process


class Chunk(NamedTuple):
    """Game `row` is on deal `deals[row // players]`, with the first side in seat `row % players`.

    The other sides follow it round the table, and the last fills the seats that are left.
    """

    match: int
    sides: tuple[Callable[[], Entrant], ...]
    names: tuple[str, ...]
    setting: Setting
    seed: int
    deals: range
    logged: bool
    referee: Referee

    def side_by_seat(self, row: int) -> list[int]:
        players = self.setting.num_players
        return [min((seat - row) % players, len(self.sides) - 1) for seat in range(players)]

    def replay(self, row: int, actions: NDArray[np.int16], faults: Sequence[Fault] = ()) -> Replay:
        """A game that stops where its last fault came is marked as that seat's forfeit."""
        names = [self.names[side] for side in self.side_by_seat(row)]
        moves = actions[actions != _NO_ACTION].tolist()
        for fault in faults:
            if fault.moves < len(moves):
                names[fault.seat] += f" (forfeited; greedy from move {fault.moves + 1})"
        forfeit = faults[-1].seat if faults and faults[-1].moves == len(moves) else None
        deal = self.deals[row // self.setting.num_players]
        opening = Game(*self.setting, seed=derive_seed(self.seed, deal))
        return record_game(opening, moves, players=names, forfeit=forfeit)

    def failure(self, row: int, log: Log, faults: Sequence[Fault]) -> "Failure":
        """The last of these faults, with its game up to there."""
        seat, moves, _, message, trace = faults[-1]
        name = self.names[self.side_by_seat(row)[seat]]
        message = message if message.startswith(name) else f"{name}: {message}"
        return Failure(message, self.replay(row, log[row, :moves], faults), trace)


class Played(NamedTuple):
    tally: Tally
    by_deal: NDArray[np.int8]
    places: Places | None  # if there are more than two sides
    log: Log | None  # if the chunk is logged, or has faults
    faults: dict[int, list[Fault]]  # by row


class Failure(NamedTuple):
    """Why play stopped, or a game was lost. For an agent's fault, the game up to that move."""

    message: str
    replay: Replay | None
    trace: str = ""  # of what the agent raised


def play_chunk(chunk: Chunk) -> Played | Failure:
    entrants = [fetch() for fetch in chunk.sides]
    agents, games = [entrant.agent for entrant in entrants], _Games(chunk)
    is_mixed, has_engine = len(agents) > 2, any(isinstance(each, Engine) for each in agents)
    with isolating_user_code(entrants, derive_seed(chunk.seed, chunk.deals.start, "globals")):
        for entrant in entrants:
            games.warm_up(entrant)
        if is_mixed or has_engine or chunk.referee != NO_REFEREE:
            games.play_one_by_one(agents)
        else:
            games.play_side_by_side(agents)
    if games.faults and not chunk.referee.forfeits:
        row, faults = games.faults.popitem()
        return chunk.failure(row, games.log(), faults[:1])
    log = games.log() if chunk.logged or games.faults else None
    places = games.places if is_mixed else None
    return Played(games.tally(), games.by_deal(), places, log, games.faults)


class _Games:
    def __init__(self, chunk: Chunk) -> None:
        self._chunk, players = chunk, chunk.setting.num_players
        seeds = np.array([derive_seed(chunk.seed, deal) for deal in chunk.deals], np.uint64)
        self.states = empty_table(chunk.setting, DEFAULT_MAX_ROUNDS).repeat(len(seeds) * players)
        start_games(self.states, seeds.repeat(players))
        self._seats = np.arange(len(self.states)) % players
        self._streams = np.zeros((len(self.states), MAX_PLAYERS), np.uint64)
        self._streams[:, :players] = [
            [derive_seed(chunk.seed, deal, game, seat) for seat in range(players)]
            for deal in chunk.deals
            for game in range(players)
        ]
        self._accounts = np.zeros((len(self.states), players, _SHARE + 1), np.int64)
        self._steps: list[NDArray[np.int64]] = []
        self._clocks = np.zeros((len(chunk.sides), 3))  # moves, seconds and processor seconds
        self.places = np.zeros((len(seeds), players, len(chunk.sides)), np.int8)
        self.faults: dict[int, list[Fault]] = {}

    def warm_up(self, entrant: Entrant) -> None:
        """Have a built-in agent compile before its clock runs, by a move that is not played."""
        if not entrant.is_users and entrant not in _warm:
            agent, actions = entrant.agent.within(1), np.zeros(1, np.int64)
            with contextlib.suppress(AzulError):  # it will come again, in a game
                agent.choose(self.states, FIRST_ROW, self._streams.copy(), actions)
            _warm.add(entrant)

    def play_side_by_side(self, agents: list[BatchAgent]) -> None:
        """Two sides, each moving in all of its games at once. It stops at the first fault."""
        to_move, end_reason = self.states["to_move"], self.states["end_reason"]
        try:
            while (playing := end_reason == PLAYING).any():
                ours = to_move == self._seats
                self._steps.append(np.full(len(self.states), _NO_ACTION))
                for side, waiting in enumerate((playing & ours, playing & ~ours)):
                    (rows,) = waiting.nonzero()
                    if len(rows):
                        self._move(agents[side], side, np.ascontiguousarray(rows))
        except AgentError as error:
            self.faults[error.row] = [
                Fault.of(error, int(to_move[error.row]), len(self._steps) - 1)
            ]

    def _move(self, agent: BatchAgent, side: int, rows: Rows) -> None:
        actions, start, cpu_start = self._steps[-1], time.perf_counter(), time.process_time()
        agent.choose(self.states, rows, self._streams, actions)
        spent = time.perf_counter() - start, time.process_time() - cpu_start
        self._clocks[side] += len(rows), *spent
        if (row := _advance(self.states, rows, actions, self._accounts)) != _ALL_LEGAL:
            message = f"{agent.name} chose the illegal action {actions[row]}."
            raise AgentError(message, row, "illegal")

    def play_one_by_one(self, agents: list[BatchAgent]) -> None:
        referee = self._chunk.referee
        for row in range(len(self.states)):
            game, sides = (
                game_view(self.states[row : row + 1]).copy(),
                self._chunk.side_by_seat(row),
            )
            self._enter(row, referee.play(game, agents, sides, self._streams[row].tolist()))
            if self.faults and not referee.forfeits:
                return

    def _enter(self, row: int, record: Record) -> None:
        """Put a refereed game in the books. One that a fault cut short keeps its points so far."""
        rows, sides = np.array([row]), self._chunk.side_by_seat(row)
        for step, action in enumerate(record.actions):
            if step == len(self._steps):
                self._steps.append(np.full(len(self.states), _NO_ACTION))
            self._steps[step][row] = action
            _advance(self.states, rows, self._steps[step], self._accounts)
        accounts, wins = self._accounts[row], np.array(record.places) == 0
        accounts[:, _FLOOR] += self.states["score"][row, : len(sides)] - accounts[:, :_SHARE].sum(1)
        accounts[:, _SHARE] = wins * SOLE_WIN // wins.sum()
        self.places[(*divmod(row, len(sides)), sides)] = record.places
        for seat, clock in record.clocks.items():
            self._clocks[sides[seat]] += clock
        if record.faults:
            self.faults[row] = record.faults

    def log(self) -> Log:
        return np.array(self._steps, np.int16).reshape(-1, len(self.states)).T

    def by_deal(self) -> NDArray[np.int8]:
        """The agent's sum of shares on each deal."""
        ours = self._accounts[np.arange(len(self.states)), self._seats, _SHARE]
        return ours.reshape(-1, self._accounts.shape[1]).sum(axis=1, dtype=np.int8)

    def tally(self) -> Tally:
        ours = self._accounts[np.arange(len(self.states)), self._seats]
        totals = np.array([ours.sum(axis=0), self._accounts.sum(axis=(0, 1)) - ours.sum(axis=0)])
        shares = ours[:, _SHARE].reshape(-1, self._accounts.shape[1])  # (deals, seats)
        logs = self.log().reshape(*shares.shape, -1)
        alike = (logs[:, :, None] == logs[:, None]).all(axis=-1)  # (deals, games, games)
        is_repeat = np.tril(alike, -1).any(axis=-1).ravel()
        is_repeat[list(self.faults)] = False
        moves, seconds, cpu_seconds = self._clocks.T
        return Tally(
            deals=len(shares),
            wins=int((shares == SOLE_WIN).sum()),
            draws=int(((shares > 0) & (shares < SOLE_WIN)).sum()),
            repeats=int(is_repeat.sum()),
            forfeits=len(self.faults),
            shares=shares.sum(axis=0),
            deals_by_share=np.bincount(self.by_deal(), minlength=SOLE_WIN * shares.shape[1] + 1),
            points=totals[:, :_SHARE],
            moves=moves.astype(int),
            seconds=seconds,
            cpu_seconds=cpu_seconds,
        )


@kernel
def _advance(states: States, rows: Rows, actions: Actions, accounts: NDArray[np.int64]) -> int:
    """Play in each of `rows`. Returns _ALL_LEGAL, or stops at a row whose action is not.

    `accounts[row, seat]` is complete once that game is over.
    """
    for row in rows:
        state = states[row]
        if not is_legal(state, actions[row]):
            return row
        before = local_copy(state)
        play(state, actions[row])
        for seat in range(wide(state["players"])):
            wall, new_wall = wide(before["wall"][seat]), wide(state["wall"][seat])
            while wall != new_wall:
                wall_row, column, points = next_new_tile(wall, new_wall)
                accounts[row, seat, _WALL] += points
                wall |= cell(wall_row, column)
            if is_over(state):
                _close_account(state, seat, accounts[row, seat])
    return _ALL_LEGAL


@compiled
def _close_account(state: State, seat: int, account: NDArray[np.int64]) -> None:
    wall, winning = wide(state["wall"][seat]), winners(state)
    account[_ROWS], account[_COLUMNS], account[_COLOURS] = bonuses(wall, full_colours(state, seat))
    gained = account[_WALL] + account[_ROWS] + account[_COLUMNS] + account[_COLOURS]
    account[_FLOOR] = state["score"][seat] - gained  # what it really cost, as a score stops at 0
    account[_SHARE] = SOLE_WIN // count_bits(winning) if winning >> seat & 1 else 0
