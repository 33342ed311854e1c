"""`Games`: many games of one setting in one array, for search in batches."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import kernel
from azul_env.compiled.machine import Floats, local_copy, wide
from azul_env.compiled.vectors import prefetch_ahead
from azul_env.encoding.actions import ActionReader
from azul_env.encoding.observation import (
    MOVER,
    Mask,
    observation_size,
    write_mask,
    write_observation,
)
from azul_env.rules.chance import Stream, checked_seed, open_stream
from azul_env.rules.dealing import seed_deals, start_game
from azul_env.rules.ending import winners
from azul_env.rules.game import Game, checked_max_rounds, game_view
from azul_env.rules.move import moves_by_action, refusal
from azul_env.rules.setting import DEFAULT_MAX_ROUNDS, Setting
from azul_env.rules.state import PLAYING, STATE, States, empty_table, is_over
from azul_env.rules.turn import is_legal, play, play_until_deal
from azul_env.support.errors import AzulError, IllegalMoveError, quote, whole_number
from azul_env.support.pickling import Pickled, Saved

Longs = NDArray[np.int64]
Flags = NDArray[np.bool_]

_RAW = np.dtype((np.void, STATE.itemsize))  # NumPy copies these whole, and records field by field
_reader = functools.cache(ActionReader)


class LegalMoves(NamedTuple):
    """A row for each legal move, in the order of the games and then of the actions."""

    games: Longs  # (moves,): the game's index
    actions: Longs  # (moves,)
    ends_round: Flags  # (moves,)
    observations: Floats  # (moves, size): the mover's, after the move and before any deal


class Games(Pickled):
    """`n` games, of which game `i` is dealt as `Game(seed=seed + i)`, if that sum is below 2**64.

    Indexing gives copies: a `Game` for a number, and `Games` for anything else that NumPy takes.
    """

    __slots__ = ("_setting", "_states")

    def __init__(
        self,
        n: int,
        num_players: int = 2,
        wall: str = "coloured",
        seed: int | None = None,
        *,
        max_rounds: int = DEFAULT_MAX_ROUNDS,
    ) -> None:
        self._setting = Setting.checked(num_players, wall)
        table = empty_table(self._setting, checked_max_rounds(max_rounds))
        self._states = table.repeat(whole_number("n", n, 0))
        start_games(self._states, checked_seed(seed) + np.arange(n, dtype=np.uint64))

    @classmethod
    def of(cls, games: "Iterable[Game | Games]") -> "Games":
        """Copies of these games, with their future deals."""
        parts = [games] if isinstance(games, Game | Games) else list(games)
        if not parts:
            raise AzulError("Games.of needs at least one game, to know the setting.")
        setting = setting_in(parts[0])
        return games_view(np.concatenate([_raw(part, setting) for part in parts]), setting)

    def copy(self, *, seed: int | None = None) -> "Games":
        """Independent games with the same future deals or, given a seed, each with others."""
        games = self[:]
        if seed is not None:
            _redraw_deals(games._states, checked_seed(seed))
        return games

    def play(self, actions: Any) -> None:
        """Play an action in each game that is not over. If it raises, nothing has changed."""
        checked = _reader(self._setting).checked_all(actions, self.is_over)
        if (row := _play(self._states, checked)) < len(self):
            reason = refusal(self._states[row], moves_by_action(self._setting)[checked[row]])
            raise IllegalMoveError(f"In game {row}, {reason}")

    def observe(self, seat: int | None = None) -> Floats:
        """Shape (n, size): each game as `seat` sees it; by default, as its mover does."""
        seat = MOVER if seat is None else whole_number("seat", seat, 0, self.num_players - 1)
        observations = np.empty((len(self), observation_size(self._setting)), np.float32)
        _observe(self._states, seat, observations)
        return observations

    def action_masks(self) -> Mask:
        """Shape (n, actions): 1 for each of the mover's legal actions."""
        masks = np.empty((len(self), self._setting.num_actions), np.int8)
        _write_masks(self._states, masks)
        return masks

    def afterstates(self) -> LegalMoves:
        """Every legal move, with what it leads to. It tells nothing of future deals."""
        legal = np.flatnonzero(self.action_masks().view(np.bool_))
        games, actions = np.divmod(legal, self._setting.num_actions)
        observations = np.empty((len(legal), observation_size(self._setting)), np.float32)
        moves = LegalMoves(games, actions, np.empty(len(legal), np.bool_), observations)
        _look_ahead(self._states, *moves)
        return moves

    @property
    def num_players(self) -> int:
        return self._setting.num_players

    @property
    def wall(self) -> str:
        return self._setting.wall

    @property
    def current_player(self) -> Longs:
        return self._states["to_move"].astype(np.int64)

    @property
    def round(self) -> Longs:
        return self._states["round"].astype(np.int64)

    @property
    def is_over(self) -> Flags:
        return self._states["end_reason"] != PLAYING

    @property
    def scores(self) -> Longs:
        """Shape (n, players)."""
        return self._states["score"][:, : self.num_players].astype(np.int64)

    @property
    def winners(self) -> Flags:
        """Shape (n, players): True for the seats that share the win; all False until the end."""
        won = np.empty((len(self), self.num_players), np.bool_)
        _write_winners(self._states, won)
        return won

    def __len__(self) -> int:
        return len(self._states)

    def __iter__(self) -> Iterator[Game]:
        return (self[row] for row in range(len(self)))

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Game: ...
    @overload
    def __getitem__(self, index: slice | list[int] | NDArray[Any]) -> "Games": ...
    def __getitem__(self, index: Any) -> "Game | Games":
        raw = self._states.view(_RAW)[_checked_index(index)]
        if raw.ndim == 0:
            return game_view(np.frombuffer(bytearray(raw.tobytes()), STATE))
        return games_view(raw.copy() if isinstance(index, slice) else raw, self._setting)

    def __setitem__(self, index: Any, games: "Game | Games") -> None:
        rows = index if isinstance(index, slice) else np.atleast_1d(_checked_index(index))
        self._states.view(_RAW)[rows] = _raw(games, self._setting)

    def __repr__(self) -> str:
        return f"<Games: {len(self):,} of {self._setting}, {self.is_over.sum():,} over>"

    def _saved(self) -> Saved:
        return {"states": self._states.tobytes(), "setting": self._setting}

    def _restore(self, states: bytes, setting: Setting) -> None:
        self._states, self._setting = np.frombuffer(bytearray(states), STATE), setting


def games_view(states: States, setting: Setting) -> Games:
    """Games whose states are this array. They share memory."""
    games = Games.__new__(Games)
    games._states, games._setting = states.view(STATE), setting
    return games


def states_in(games: Games) -> States:
    """The games' own states, for kernels."""
    return games._states


def setting_in(games: object) -> Setting:
    if not isinstance(games, Game | Games):
        raise TypeError(f"Expected a Game or Games, not {type(games).__name__}.")
    return Setting(games.num_players, games.wall)


def _raw(games: Game | Games, setting: Setting) -> NDArray[np.void]:
    """The states of games that are to join others of this setting."""
    if (found := setting_in(games)) != setting:
        raise AzulError(f"A game of {found} cannot join games of {setting}.")
    if isinstance(games, Games):
        return games._states.view(_RAW)
    saved = games._saved()
    if saved["deals"]:
        raise AzulError("Games deals at random. Drop this game's scripted deals with copy(seed=0).")
    return np.frombuffer(saved["state"], _RAW)


def _checked_index(index: Any) -> Any:
    if isinstance(index, slice):
        return index
    rows = np.asarray(index)
    if rows.ndim > 1 or isinstance(index, tuple) or (rows.dtype == bool and not rows.ndim):
        raise IndexError(f"Games has one dimension, so {quote(index)} is no index of it.")
    return rows if rows.size else rows.astype(np.int64)


@kernel
def start_games(states: States, seeds: NDArray[np.uint64]) -> None:
    for row in range(len(states)):
        start_game(states[row], seeds[row])


@kernel
def _redraw_deals(states: States, seed: Stream) -> None:
    for row in range(len(states)):
        seed_deals(states[row], open_stream(seed, row))


@kernel
def _play(states: States, actions: Longs) -> int:
    """Returns the first row with an illegal action or, having played them all, their number."""
    for row in range(len(states)):
        if not is_over(states[row]) and not is_legal(states[row], actions[row]):
            return row
    for row in range(len(states)):
        if not is_over(states[row]):
            play(states[row], actions[row])
    return len(states)


@kernel
def _observe(states: States, seat: int, observations: Floats) -> None:
    for row in range(len(states)):
        observer = wide(states[row]["to_move"]) if seat == MOVER else seat
        prefetch_ahead(observations, row)
        write_observation(states[row], observer, observations[row])


@kernel
def _write_masks(states: States, masks: Mask) -> None:
    for row in range(len(states)):
        write_mask(states[row], masks[row], not is_over(states[row]))


@kernel
def _write_winners(states: States, won: Flags) -> None:
    for row in range(len(states)):
        seats = winners(states[row]) if is_over(states[row]) else 0
        for seat in range(won.shape[1]):
            won[row, seat] = seats >> seat & 1


@kernel
def _look_ahead(
    states: States, games: Longs, actions: Longs, ends_round: Flags, observations: Floats
) -> None:
    for move in range(len(games)):
        after = local_copy(states[games[move]])
        mover = wide(after["to_move"])
        ends_round[move] = play_until_deal(after, actions[move]) or is_over(after)
        prefetch_ahead(observations, move)
        write_observation(after, mover, observations[move])
