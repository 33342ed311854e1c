"""A chunk: some of a match's deals, each played once from every seat, side by side in one array.

Its result depends on nothing else, so it does not matter which worker plays it.
"""

import time
import traceback
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from azul_env.agents.protocol import Actions, AgentError, BatchAgent, Rows
from azul_env.arena.entrants import Entrant, isolating_user_code
from azul_env.arena.tally import SOLE_WIN, SOURCES_OF_POINTS, Tally
from azul_env.compiled.jit import compiled, kernel
from azul_env.compiled.machine import count_bits, local_copy, wide
from azul_env.encoding.games import start_games
from azul_env.replay.recording import record_game
from azul_env.replay.replay import Replay
from azul_env.rules.ending import winners
from azul_env.rules.game import Game
from azul_env.rules.rng import derive_seed
from azul_env.rules.setting import DEFAULT_MAX_ROUNDS, MAX_PLAYERS, Setting
from azul_env.rules.state import PLAYING, State, States, empty_table, is_over
from azul_env.rules.turn import is_legal, play
from azul_env.rules.wall import bonuses, cell, full_colours, next_new_tile

Log = NDArray[np.int16]  # (games, steps): each game's actions, padded with _NO_ACTION
_NO_ACTION = _ALL_LEGAL = -1
_SHARE = len(SOURCES_OF_POINTS)  # an account holds the points from each source, and then this
_WALL, _FLOOR, _ROWS, _COLUMNS, _COLOURS = range(_SHARE)
_warm: "weakref.WeakSet[Entrant]" = weakref.WeakSet()  # those that have moved in this process


class Chunk(NamedTuple):
    """Game `row` is on deal `deals[row // players]`, with the agent in seat `row % players`."""

    match: int
    sides: tuple[Callable[[], Entrant], Callable[[], Entrant]]
    names: tuple[str, str]
    setting: Setting
    seed: int
    deals: range
    logged: bool

    def replay(self, row: int, actions: NDArray[np.int16], forfeit: int | None = None) -> Replay:
        index, seat = divmod(row, self.setting.num_players)
        names = [self.names[each != seat] for each in range(self.setting.num_players)]
        moves = actions[actions != _NO_ACTION].tolist()
        opening = Game(*self.setting, seed=derive_seed(self.seed, self.deals[index]))
        return record_game(opening, moves, players=names, forfeit=forfeit)


class Played(NamedTuple):
    tally: Tally
    by_deal: NDArray[np.int8]
    log: Log | None


class Failure(NamedTuple):
    """Why play stopped. If an agent raised or chose an illegal move, the game up to that move."""

    message: str
    replay: Replay | None
    trace: str = ""  # of what the agent raised


def play_chunk(chunk: Chunk) -> Played | Failure:
    entrants = [fetch() for fetch in chunk.sides]
    games = _Games(chunk)
    try:
        with isolating_user_code(entrants, derive_seed(chunk.seed, chunk.deals.start, "globals")):
            for entrant in entrants:
                games.warm_up(entrant)
            games.play([entrant.agent for entrant in entrants])
    except AgentError as error:
        offender = int(games.states["to_move"][error.row])
        replay = chunk.replay(error.row, games.log()[error.row], offender)
        trace = traceback.format_exception(error.__cause__) if error.__cause__ else []
        return Failure(f"{error}{_origin(error)}", replay, "".join(trace))
    return Played(games.tally(), games.by_deal(), games.log() if chunk.logged else None)


class _Games:
    def __init__(self, chunk: Chunk) -> None:
        players = chunk.setting.num_players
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
        self._moves, self._seconds = np.zeros(2, np.int64), np.zeros(2)

    def warm_up(self, entrant: Entrant) -> None:
        """Have a built-in agent compile before its clock runs, by a move that is not played."""
        if not entrant.is_users and entrant not in _warm:
            first_row, actions = np.zeros((2, 1), np.int64)
            entrant.agent.choose(self.states, first_row, self._streams.copy(), actions)
            _warm.add(entrant)

    def play(self, agents: list[BatchAgent]) -> None:
        to_move, end_reason = self.states["to_move"], self.states["end_reason"]
        while (playing := end_reason == PLAYING).any():
            ours = to_move == self._seats
            self._steps.append(np.full(len(self.states), _NO_ACTION))
            for side, waiting in enumerate((playing & ours, playing & ~ours)):
                (rows,) = waiting.nonzero()
                if len(rows):
                    self._move(agents[side], side, np.ascontiguousarray(rows))

    def _move(self, agent: BatchAgent, side: int, rows: Rows) -> None:
        actions, start = self._steps[-1], time.perf_counter()
        agent.choose(self.states, rows, self._streams, actions)
        self._seconds[side] += time.perf_counter() - start
        self._moves[side] += len(rows)
        if (row := _advance(self.states, rows, actions, self._accounts)) != _ALL_LEGAL:
            action, actions[row] = actions[row], _NO_ACTION
            raise AgentError(f"{agent.name} chose the illegal action {action}.", row)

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
        return Tally(
            deals=len(shares),
            wins=int((shares == SOLE_WIN).sum()),
            draws=int(((shares > 0) & (shares < SOLE_WIN)).sum()),
            repeats=int(np.tril(alike, -1).any(axis=-1).sum()),
            shares=shares.sum(axis=0),
            deals_by_share=np.bincount(self.by_deal(), minlength=SOLE_WIN * shares.shape[1] + 1),
            points=totals[:, :_SHARE],
            moves=self._moves,
            seconds=self._seconds,
        )


def _origin(error: AgentError) -> str:
    """The innermost line outside our package that led to an agent's error."""
    frames = traceback.extract_tb(error.__cause__.__traceback__) if error.__cause__ else []
    ours = Path(__file__).parents[1]
    theirs = [frame for frame in frames if not Path(frame.filename).is_relative_to(ours)]
    return f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""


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
