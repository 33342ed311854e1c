"""Many games, stepped together in compiled code. Every form of the env rests on it."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from azul_env.agents.protocol import Actions, Rows, Streams, open_streams
from azul_env.compiled.jit import compiled, kernel
from azul_env.compiled.machine import Floats, local_copy, wide
from azul_env.compiled.vectors import prefetch_ahead
from azul_env.encoding.games import Flags, Longs
from azul_env.encoding.observation import (
    Mask,
    observation_size,
    write_mask,
    write_position,
    write_projection,
)
from azul_env.envs.observations import in_form
from azul_env.envs.opponents import CALLER, Roster, draw_opponent
from azul_env.envs.options import DRAWN_SEAT, EVERY_SEAT, Options, Start
from azul_env.envs.referee import Referee
from azul_env.envs.rewards import ACCOUNT, PlainReward, Reward, open_account, pay
from azul_env.rules.dealing import Script, seed_deals, start_game
from azul_env.rules.game import Game, game_view, states_of
from azul_env.rules.projection import PROJECTION, project_again
from azul_env.rules.rng import NEXT_GAME, SEAT_DRAW, draw_below, open_stream
from azul_env.rules.setting import MAX_PLAYERS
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
from azul_env.support.errors import IllegalMoveError
from azul_env.support.pickling import Saved

NO_ACTION = -1  # for a game that is to sit a step out, unpaid
_ANY_OPPONENT = -1  # in the place of an opponent's number
_LONG, _BYTE, _FLAG = map(np.dtype, (np.int64, np.int8, bool))  # quicker to allocate with

EPISODE = np.dtype(
    [
        ("account", ACCOUNT),
        ("next_seed", np.uint64),
        ("next_seat", np.int32),  # the caller's, or EVERY_SEAT or DRAWN_SEAT
        ("lineup", np.int32),  # in the roster: the pools that the next episode draws from
        ("seat", np.int64),  # the caller's, or EVERY_SEAT
        ("opponents", np.int32, MAX_PLAYERS),  # the number of the one so many seats after that
    ]
)
Doubles = NDArray[np.float64]
Episodes = NDArray[np.void]
Projections = NDArray[np.void]  # (games, players): kept from one observation to the next


class Outcome(NamedTuple):
    movers: Longs  # (games,): the seat that each of the caller's actions was for
    rewards: Doubles  # (games, players)
    ended: Flags  # (games,)


class View(NamedTuple):
    """What the caller sees of the games."""

    observations: Floats  # (games, size)
    masks: Mask  # (games, actions)
    movers: Longs  # (games,): the seat that is to move
    scores: Longs  # (games, players)
    forfeits: Longs  # (games,): the seat that played an illegal move, or NOBODY

    def infos(self, rewards: Doubles) -> dict[str, NDArray[np.generic]]:
        return {
            "action_mask": self.masks,
            "player": self.movers,
            "rewards": rewards,
            "scores": self.scores,
            "forfeit": self.forfeits,
        }


class Batch:
    """`size` games, in which the caller plays one seat against opponents, or every seat.

    Threads may step and observe different `rows` at once. An array always has a row for every game.
    """

    def __init__(self, options: Options, size: int) -> None:
        self.options = options._replace(opponents=())  # the roster has those, and they may change
        self.setting, self.referee = options.setting, Referee(options, size)
        self.every_row, self.reward = np.arange(size), tuple(options.reward)
        self._empty_table = empty_table(self.setting, options.max_rounds)
        self.states, self.episodes = self._empty_table.repeat(size), np.zeros(size, EPISODE)
        self.scripts: dict[int, Script] = {}  # of the games that have scripted deals to come
        self.is_playing = False  # until a reset, and after an opponent raises in mid-step
        self.roster = Roster()
        self.seat_opponents(options, self.every_row)
        self._streams = np.zeros((size, MAX_PLAYERS), np.uint64)
        self._projections = np.zeros((size, self.setting.num_players), PROJECTION)
        self._chosen = np.zeros(size, np.int64)  # the opponents' actions
        self._masks_shape = size, self.setting.num_actions

    def seat_opponents(self, options: Options, rows: Rows) -> None:
        """Give these games the opponents and the seat of `options`, from their next episodes on."""
        self.episodes["next_seat"][rows] = options.seat if options.opponents else EVERY_SEAT
        self.roster = self.roster.assigning(options.opponents, self.episodes, rows)

    def set_opponents(self, opponents: Mapping[int, object]) -> None:
        """Seat a user's `opponent` in each of these rows. If one is refused, nothing changes."""
        seat = None if self.options.seat == DRAWN_SEAT else self.options.seat
        alike: dict[object, list[int]] = {}  # so that each is loaded once, and moves in one batch
        for row, opponent in opponents.items():
            key = opponent if isinstance(opponent, str) else id(opponent)
            alike.setdefault(key, []).append(row)
        checked = [self.options.against(opponents[rows[0]], seat) for rows in alike.values()]
        for options, rows in zip(checked, alike.values(), strict=True):
            self.seat_opponents(options, np.array(rows))

    def opponent_at(self, row: int) -> Any:
        """The `opponent` of this row's next episodes, with specs loaded as agents."""
        return self.roster.as_argument(self.episodes["lineup"][row])

    def reset(self, rows: Rows, start: Start | None = None) -> None:
        """Start new games from their `next_seed`s, and play on to the caller's turn."""
        self.is_playing = False
        self.deal(rows, start)
        self.let_opponents_move(rows)
        self.is_playing = True

    def deal(self, rows: Rows, start: Start | None = None) -> None:
        states, script = start or (self._empty_table, ())
        _start(self.states, self.episodes, self._streams, self._projections, self.roster.pools,
               rows, states, start is None, self.reward)  # fmt: skip
        if script or self.scripts:
            scripts = self.scripts | dict.fromkeys(rows.tolist(), script)
            self.scripts = {row: each for row, each in scripts.items() if each}

    def let_opponents_move(self, rows: Rows) -> None:
        opponents = self.roster.agents
        while opponents and len(rows := self._waiting_for(_ANY_OPPONENT, rows)):
            for number, opponent in enumerate(opponents, 1):
                own = rows if len(opponents) == 1 else self._waiting_for(number, rows)
                if len(own):
                    opponent.choose(self.states, own, self._streams, self._chosen)
                    self._play(own, self._chosen, self._chosen)

    def check_is_playing(self) -> None:
        if not self.is_playing:
            raise ResetNeeded("No game is in progress. Call reset() first.")

    def checked(self, given: object, ignored: Flags) -> Actions:
        """A user's actions, one for each game. If an illegal one is to raise, it does so here."""
        actions = self.referee.checked_all(given, ignored)
        np.putmask(actions, ignored, NO_ACTION)
        if self.options.raises and (row := _first_illegal(self.states, actions)) < len(actions):
            self.referee.object_to(self.states[row], actions[row], row)
        return actions

    def step(self, actions: Actions) -> Outcome:
        """Play the caller's actions, and on to its next turn. An illegal one forfeits its game."""
        outcome, self.is_playing = self.blank_outcome(), False
        self.step_into(outcome, np.empty(len(actions)), self.every_row, actions)
        self.is_playing = True
        return outcome

    def step_into(self, outcome: Outcome, earned: Doubles, rows: Rows, actions: Actions) -> None:
        """`earned`, of shape (games,), gets each mover's own reward."""
        self._play(rows, actions, outcome.movers)
        self.let_opponents_move(rows)
        _settle(self.states, self.episodes, self.reward, rows, actions, earned, *outcome)

    def blank_outcome(self) -> Outcome:
        size, players = self._projections.shape
        return Outcome(np.empty(size, _LONG), np.zeros((size, players)), np.empty(size, _FLAG))

    def observe(self) -> View:
        return self.observe_into(self.blank_view(), self.every_row)

    def observe_into(self, view: View, rows: Rows) -> View:
        seats = (0,) * self.setting.num_players
        _observe(self.states, self.episodes, self._projections, seats, rows, *view)
        return view

    def blank_view(self, observations: Floats | None = None) -> View:
        size, players = self._projections.shape
        if observations is None:
            observations = np.empty((size, observation_size(self.setting)), np.float32)
        masks, scores = np.empty(self._masks_shape, _BYTE), np.empty((size, players), _LONG)
        return View(observations, masks, np.empty(size, _LONG), scores, np.empty(size, _LONG))

    def in_form(self, observations: Floats) -> Any:
        """Flat observations, of the shape (..., size), in the form that the user asked for."""
        return in_form(observations, self.setting, self.options.observation)

    def game_at(self, row: int) -> Game:
        """A game that shares this row's memory."""
        return game_view(self.states[row : row + 1], self.scripts.get(row, ()))

    @contextlib.contextmanager
    def following_scripts(self, rows: Rows, actions: Actions) -> Iterator[None]:
        """The block plays these actions. Where it deals at random, a scripted deal takes its place.

        If that deal is impossible, this raises before the block runs.
        """
        dealt = {}
        for row in self.scripts.keys() & rows.tolist():
            game = self.game_at(row).copy()
            with contextlib.suppress(IllegalMoveError):  # that is for the block to deal with
                game.play(actions[row])
            if game.round != self.states["round"][row]:
                dealt[row] = states_of(game)[0]
        yield
        for row, state in dealt.items():
            self.states[row] = state
            if later := self.scripts.pop(row)[1:]:
                self.scripts[row] = later

    def saved(self) -> Saved:
        """For an env's pickle."""
        return {
            "options": self.options._asdict(),
            "opponents": self.roster.agents,
            "lineups": self.roster.lineups,
            "states": self.states,
            "episodes": self.episodes,
            "streams": self._streams,
            "scripts": self.scripts,
            "is_playing": self.is_playing,
            "has_logged": self.referee.has_logged,
        }

    @classmethod
    def restored(cls, saved: Saved) -> Self:
        batch = cls(Options(**saved["options"]), len(saved["states"]))
        batch.states[:], batch.episodes[:] = saved["states"], saved["episodes"]
        batch.roster = Roster(saved["opponents"], saved["lineups"])
        batch._streams[:] = saved["streams"]
        batch.scripts, batch.is_playing = dict(saved["scripts"]), saved["is_playing"]
        batch.referee.has_logged = saved["has_logged"]
        return batch

    def _waiting_for(self, opponent: int, rows: Rows) -> Rows:
        waiting = rows.copy()
        return waiting[: _keep_waiting(self.states, self.episodes, opponent, waiting)]

    def _play(self, rows: Rows, actions: Actions, movers: Longs) -> int:
        """Returns how many of the actions were played."""
        if self.scripts:
            with self.following_scripts(rows, actions):
                played, offender = _play(self.states, self.episodes, rows, actions, movers)
        else:
            played, offender = _play(self.states, self.episodes, rows, actions, movers)
        if offender < len(actions):
            self.referee.object_to(self.states[offender], actions[offender], offender)
        return played


@compiled
def has_ended(state: State, episode: np.void) -> bool:
    return is_over(state) or episode["account"]["forfeit"] != NOBODY


@kernel
def _start(
    states: States,
    episodes: Episodes,
    streams: Streams,
    projections: Projections,
    pools: NDArray[np.void],
    rows: Rows,
    start: States,
    needs_deal: bool,
    reward: PlainReward,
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
        stream, drawn = draw_below(open_stream(seed, SEAT_DRAW), player_count(state))
        episode["seat"] = drawn if episode["next_seat"] == DRAWN_SEAT else episode["next_seat"]
        for distance in range(1, player_count(state)):
            pool = pools[episode["lineup"], distance]
            stream, episode["opponents"][distance] = draw_opponent(pool, stream)
        open_streams(seed, streams[row])
        open_account(state, Reward(*reward), episode["account"])
        for player in range(player_count(state)):
            projections[row, player]["stage"] = 0


@kernel
def _first_illegal(states: States, actions: Actions) -> int:
    """The first row whose action would forfeit its game or, if there is none, their number."""
    for row, action in enumerate(actions):
        if action != NO_ACTION and not is_over(states[row]) and not is_legal(states[row], action):
            return row
    return len(states)


@kernel
def _play(
    states: States, episodes: Episodes, rows: Rows, actions: Actions, movers: Longs
) -> tuple[int, int]:
    """Returns how many of the actions were played, and what `_first_illegal` would have."""
    played, offender = 0, len(states)
    for row in rows:
        state, episode, action = states[row], episodes[row], actions[row]
        movers[row] = state["to_move"] if episode["seat"] == EVERY_SEAT else episode["seat"]
        if action == NO_ACTION or has_ended(state, episode):
            continue
        if is_legal(state, action):
            play(state, action)
            played += 1
        else:
            episode["account"]["forfeit"], offender = state["to_move"], min(offender, row)
    return played, offender


@kernel
def _keep_waiting(states: States, episodes: Episodes, opponent: int, rows: Rows) -> int:
    """Move the rows in which this opponent is to move to the front, and count them."""
    count = 0
    for row in rows:
        state, episode = states[row], episodes[row]
        distance = seat_after(state, state["players"] - episode["seat"], wide(state["to_move"]))
        mover = episode["opponents"][distance]
        is_its_turn = mover != CALLER if opponent == _ANY_OPPONENT else mover == opponent
        rows[count] = row
        count += 1 if is_its_turn and not has_ended(state, episode) else 0
    return count


@kernel
def _settle(
    states: States,
    episodes: Episodes,
    reward: PlainReward,
    rows: Rows,
    actions: Actions,
    earned: Doubles,
    movers: Longs,
    rewards: Doubles,
    ended: Flags,
) -> None:
    """`rewards` comes filled with 0, which is what most steps pay without a margin."""
    weights = Reward(*reward)
    for row in rows:
        has_played = actions[row] != NO_ACTION
        ended[row] = has_played and has_ended(states[row], episodes[row])
        if ended[row] or (has_played and weights.margin):
            pay(states[row], weights, episodes[row]["account"], rewards[row])
    for row in rows:  # apart, since a read waits for a wide write just before it
        earned[row] = rewards[row, movers[row]]


@kernel
def _observe(
    states: States,
    episodes: Episodes,
    projections: Projections,
    seats: tuple[int, ...],
    rows: Rows,
    observations: Floats,
    masks: Mask,
    movers: Longs,
    scores: Longs,
    forfeits: Longs,
) -> None:
    """A tuple's length is part of its type, so each player count has code with its own layout."""
    for row in rows:
        state, episode = states[row], episodes[row]
        if len(seats) > 2:  # with fewer, the copy costs more than it saves
            state = local_copy(state)  # which no output can overwrite, so a field is read only once
            state["players"] = len(seats)  # as it was, but now the optimiser knows
        seat = wide(state["to_move"]) if episode["seat"] == EVERY_SEAT else episode["seat"]
        prefetch_ahead(observations, row)
        prefetch_ahead(masks, row)
        movers[row], forfeits[row] = state["to_move"], episode["account"]["forfeit"]
        for player in range(len(seats)):
            scores[row, player] = state["score"][player]
        write_position(state, len(seats), seat, observations[row])
        for place in range(len(seats)):
            player = seat_after(state, seat, place)
            wall, score = project_again(state, player, projections[row, player])
            write_projection(len(seats), place, wall, score, observations[row])
        write_mask(state, masks[row], not has_ended(state, episode))
