"""Many games, stepped together in compiled code. The Gymnasium forms and training rest on it."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from azul_env.agents.protocol import Actions, BatchAgent, Rows, Streams, open_streams
from azul_env.compiled.buffers import HoldsBuffers
from azul_env.compiled.jit import compiled, kernel
from azul_env.compiled.machine import Floats, wide
from azul_env.compiled.vectors import prefetch_ahead
from azul_env.encoding.observation import (
    Mask,
    observation_size,
    write_mask,
    write_position,
    write_projection,
)
from azul_env.envs.rewards import ACCOUNT, Reward, Weights, open_account, pay
from azul_env.rules.chance import NEXT_GAME, SEAT_DRAW, draw_below, open_stream
from azul_env.rules.dealing import Script, seed_deals, start_game
from azul_env.rules.game import Game, game_view, states_of
from azul_env.rules.projection import PROJECTION, project_again
from azul_env.rules.setting import DEFAULT_MAX_ROUNDS, MAX_PLAYERS, Setting
from azul_env.rules.state import (
    NOBODY,
    State,
    States,
    empty_table,
    is_over,
    player_count,
    seat_after,
)
from azul_env.rules.turn import is_legal, play

EVERY_SEAT, DRAWN_SEAT = -1, -2  # besides a seat's number, what the caller may play
_ANY_OPPONENT = ~1  # every distance from the caller but 0

EPISODE = np.dtype(
    [
        ("account", ACCOUNT),
        ("next_seed", np.uint64),
        ("seat", np.int64),  # the caller's, or EVERY_SEAT
    ]
)
Episodes = NDArray[np.void]
Projections = NDArray[np.void]  # (games, players)


class Outcome(NamedTuple):
    movers: NDArray[np.int64]  # (games,): the seat that each of the caller's actions was for
    rewards: NDArray[np.float64]  # (games, players)
    ended: NDArray[np.bool_]  # (games,)


class Start(NamedTuple):
    """Where a game begins, if not with a random deal on an empty table."""

    states: States  # one for all games, or one for each
    script: Script

    def part(self, rows: slice) -> "Start":
        return self if len(self.states) == 1 else Start(self.states[rows], self.script)


class Batch(HoldsBuffers):
    """`size` games. `opponents` fill the seats after the caller's; with none, it plays them all."""

    def __init__(
        self,
        setting: Setting,
        size: int,
        *,
        reward: Reward,
        opponents: Sequence[BatchAgent] = (),
        seat: int = DRAWN_SEAT,
        max_rounds: int = DEFAULT_MAX_ROUNDS,
    ) -> None:
        self.setting, self._reward = setting, reward
        self._seat = seat if opponents else EVERY_SEAT
        self._opponents: dict[BatchAgent, int] = {}  # bit `d`: it sits `d` seats after the caller
        for distance, opponent in enumerate(opponents, 1):
            self._opponents[opponent] = self._opponents.get(opponent, 0) | 1 << distance
        self._empty_table = empty_table(setting, max_rounds)
        self.states = self._empty_table.repeat(size)
        self.episodes = np.zeros(size, EPISODE)
        self._streams = np.zeros((size, MAX_PLAYERS), np.uint64)
        self._projections = np.zeros((size, setting.num_players), PROJECTION)
        self._every_row = np.arange(size)
        self._pending, self._waiting, self._chosen = np.zeros((3, size), np.int64)
        self.scripts: dict[int, Script] = {}  # of the games that have scripted deals to come

    def __setstate__(self, state: dict[str, Any]) -> None:
        shape = len(state["states"]), state["setting"].num_players
        added_later = {"scripts": {}, "_projections": np.zeros(shape, PROJECTION)}
        super().__setstate__(added_later | state)

    def reset(
        self,
        rows: Rows | None = None,
        *,
        seeds: NDArray[np.uint64] | None = None,
        position: Start | None = None,
    ) -> None:
        """Start new games. Without seeds, each game's seed follows from the one before it."""
        rows = self._every_row if rows is None else rows
        if seeds is not None:
            self.episodes["next_seed"][rows] = seeds
        self._deal(rows, position)
        self._let_opponents_move(rows)

    def move(self, actions: Actions, movers: Rows, restarting: Rows | None = None) -> None:
        """`step` without its rewards. The `restarting` games start anew instead."""
        self._play(self._every_row, actions, movers)
        if restarting is not None:
            self._deal(restarting, None)
        self._let_opponents_move(self._every_row)

    def step(self, actions: Actions) -> Outcome:
        """Play an action in each game that has not ended. An illegal one forfeits its game."""
        size = len(self.states)
        outcome = Outcome(
            np.empty(size, np.int64),
            np.empty((size, self.setting.num_players)),
            np.empty(size, np.bool_),
        )
        self.move(actions, outcome.movers)
        _settle(self.states, self.episodes, self.weights, outcome.rewards, outcome.ended)
        return outcome

    def observe(
        self, rows: Rows | None = None, out: tuple[Floats, Mask] | None = None
    ) -> tuple[Floats, Mask]:
        """The caller's observations and masks, in new arrays unless given `out`."""
        rows = self._every_row if rows is None else rows
        observations, masks = out or (
            np.empty((len(rows), observation_size(self.setting)), np.float32),
            np.empty((len(rows), self.setting.num_actions), np.int8),
        )
        seats = (0,) * self.setting.num_players
        _observe(self.states, self.episodes, self._projections, seats, rows, observations, masks)
        return observations, masks

    @property
    def weights(self) -> Weights:
        return self._reward[:]

    def game_at(self, row: int) -> Game:
        """A game that shares this row's memory."""
        return game_view(self.states[row : row + 1], self.scripts.get(row, ()))

    def first_illegal(self, actions: Actions, rows: Rows | None = None) -> int | None:
        """The first row whose action would forfeit its game."""
        rows = self._every_row if rows is None else rows
        row = _first_illegal(self.states, self.episodes, rows, actions)
        return row if row < len(self.states) else None

    @contextlib.contextmanager
    def following_scripts(self, rows: Rows, actions: Actions) -> Iterator[None]:
        """The block plays these actions. Where it deals at random, a scripted deal takes its place.

        If that deal is impossible, this raises before the block runs.
        """
        dealt = {}
        for row in self.scripts.keys() & rows.tolist():
            game = self.game_at(row).copy()
            if self.first_illegal(actions, np.array([row])) is None and not self._has_ended(row):
                game.play(actions[row])
                if game.round != self.states["round"][row]:
                    dealt[row] = states_of(game)[0]
        yield
        for row, state in dealt.items():
            self.states[row] = state
            if later := self.scripts.pop(row)[1:]:
                self.scripts[row] = later

    def _deal(self, rows: Rows, position: Start | None) -> None:
        start = self._empty_table if position is None else position.states
        _start(self.states, self.episodes, self._streams, self._projections, rows, start,
               position is None, self._seat, self.weights)  # fmt: skip
        script = position.script if position else ()
        if script or self.scripts:
            scripts = self.scripts | dict.fromkeys(rows.tolist(), script)
            self.scripts = {row: each for row, each in scripts.items() if each}

    def _has_ended(self, row: int) -> bool:
        return bool(has_ended(self.states[row], self.episodes[row]))

    def _let_opponents_move(self, rows: Rows) -> None:
        if not self._opponents:
            return
        while len(rows := self._waiting_for(_ANY_OPPONENT, rows, self._pending)):
            for opponent, distances in self._opponents.items():
                alone = len(self._opponents) == 1
                own = rows if alone else self._waiting_for(distances, rows, self._waiting)
                if len(own):
                    opponent.choose(self.states, own, self._streams, self._chosen)
                    self._play(own, self._chosen, self._chosen)

    def _waiting_for(self, distances: int, rows: Rows, out: Rows) -> Rows:
        return out[: _find_waiting(self.states, self.episodes, distances, rows, out)]

    def _play(self, rows: Rows, actions: Actions, movers: Rows) -> int:
        if not self.scripts:
            return _play(self.states, self.episodes, rows, actions, movers)
        with self.following_scripts(rows, actions):
            return _play(self.states, self.episodes, rows, actions, movers)


@compiled
def has_ended(state: State, episode: np.void) -> bool:
    return is_over(state) or episode["account"]["forfeit"] != NOBODY


@kernel
def _start(
    states: States,
    episodes: Episodes,
    streams: Streams,
    projections: Projections,
    rows: Rows,
    start: States,
    needs_deal: bool,
    seat: int,
    reward: Weights,
) -> None:
    for row in rows:
        states[row] = start[row if len(start) > 1 else 0]
        state, episode = states[row], episodes[row]
        seed = episode["next_seed"]
        episode["next_seed"] = open_stream(seed, NEXT_GAME)
        if needs_deal:
            start_game(state, seed)
        else:
            seed_deals(state, seed)
        _, drawn = draw_below(open_stream(seed, SEAT_DRAW), player_count(state))
        episode["seat"] = drawn if seat == DRAWN_SEAT else seat
        open_streams(seed, streams[row])
        open_account(state, Reward(*reward), episode["account"])
        for player in range(player_count(state)):
            projections[row, player]["stage"] = 0


@kernel
def _play(states: States, episodes: Episodes, rows: Rows, actions: Actions, movers: Rows) -> int:
    """Returns how many of the actions were played."""
    played = 0
    for row in rows:
        state, episode, action = states[row], episodes[row], actions[row]
        movers[row] = state["to_move"] if episode["seat"] == EVERY_SEAT else episode["seat"]
        if has_ended(state, episode):
            continue
        if is_legal(state, action):
            play(state, action)
            played += 1
        else:
            episode["account"]["forfeit"] = state["to_move"]
    return played


@kernel
def _first_illegal(states: States, episodes: Episodes, rows: Rows, actions: Actions) -> int:
    for row in rows:
        if not has_ended(states[row], episodes[row]) and not is_legal(states[row], actions[row]):
            return row
    return len(states)


@kernel
def _find_waiting(states: States, episodes: Episodes, distances: int, rows: Rows, out: Rows) -> int:
    """List the rows whose mover is at one of these distances. `out` may be `rows`."""
    count = 0
    for row in rows:
        state, episode = states[row], episodes[row]
        distance = seat_after(state, state["players"] - episode["seat"], wide(state["to_move"]))
        out[count] = row
        count += 0 if has_ended(state, episode) else distances >> distance & 1
    return count


@kernel
def _settle(
    states: States,
    episodes: Episodes,
    reward: Weights,
    rewards: NDArray[np.float64],
    ended: NDArray[np.bool_],
) -> None:
    for row in range(len(states)):
        pay(states[row], Reward(*reward), episodes[row]["account"], rewards[row])
        ended[row] = has_ended(states[row], episodes[row])


@kernel
def _observe(
    states: States,
    episodes: Episodes,
    projections: Projections,
    seats: tuple[int, ...],
    rows: Rows,
    observations: Floats,
    masks: Mask,
) -> None:
    """A tuple's length is part of its type, so each player count has code with its own layout."""
    for index, row in enumerate(rows):
        state, episode = states[row], episodes[row]
        seat = wide(state["to_move"]) if episode["seat"] == EVERY_SEAT else episode["seat"]
        prefetch_ahead(observations, index)
        prefetch_ahead(masks, index)
        write_position(state, len(seats), seat, observations[index])
        for place in range(len(seats)):
            player = seat_after(state, seat, place)
            wall, score = project_again(state, player, projections[row, player])
            write_projection(len(seats), place, wall, score, observations[index])
        write_mask(state, masks[index], not has_ended(state, episode))
