"""`Games`: many games of one setting in one array, for search in batches."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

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
from azul_env.rules.dealing import deal, deal_tile, may_come_next, seed_deals, start_game
from azul_env.rules.ending import winners
from azul_env.rules.game import Game, checked_max_rounds, finish_deals, game_view, write_tile_probs
from azul_env.rules.move import lacking_colour, moves_by_action, read_colour, refusal
from azul_env.rules.rng import Stream, checked_seed, open_stream
from azul_env.rules.setting import COLOURS, DEFAULT_MAX_ROUNDS, Setting
from azul_env.rules.state import PLAYING, STATE, States, awaits_deal, empty_table, is_over
from azul_env.rules.turn import is_legal, play_until_deal
from azul_env.support.errors import AzulError, IllegalMoveError, quote, true_or_false, whole_number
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
        deal: bool = True,
    ) -> None:
        self._setting = Setting.checked(num_players, wall)
        table = empty_table(self._setting, checked_max_rounds(max_rounds))
        self._states = table.repeat(whole_number("n", n, 0))
        seeds = checked_seed(seed) + np.arange(n, dtype=np.uint64)
        (start_games if true_or_false("deal", deal) else _seed_games)(self._states, seeds)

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

    def play(self, actions: Any, *, deal: bool = True) -> None:
        """Play an action in each game that is not over. If it raises, nothing has changed.

        With `deal=False`, games stop before a deal, and those that await one ignore their action.
        """
        deal = true_or_false("deal", deal)
        ignored = self.is_over if deal else self.is_over | self.awaits_deal
        checked = _reader(self._setting).checked_all(actions, ignored)
        if (row := _play(self._states, checked, ignored, deal)) < len(self):
            reason = refusal(self._states[row], moves_by_action(self._setting)[checked[row]])
            raise IllegalMoveError(f"In game {row}, {reason}")

    def deal(self, deals: Sequence[Sequence[str] | None] | None = None) -> None:
        """Make each awaited deal: as `deals` gives it for that game, or else at random.

        The other games ignore theirs. If it raises, nothing has changed.
        """
        if deals is not None:
            if not isinstance(deals, list | tuple) or len(deals) != len(self):
                raise AzulError(f"Give a list of {len(self)} deals, not {quote(deals)}.")
            dealt = self[:]._states
            for row in np.flatnonzero(self.awaits_deal).tolist():
                try:
                    game_view(dealt[row : row + 1]).deal(deals[row])
                except AzulError as error:
                    raise AzulError(f"Game {row}: {error}") from None
            self._states.view(_RAW)[:] = dealt.view(_RAW)
        finish_deals(self._states)

    def tile_probs(self) -> NDArray[np.float64]:
        """Shape (n, 5): each colour's probability for the next tile; all 0 where no deal is due."""
        probs = np.empty((len(self), COLOURS))
        write_tile_probs(self._states, probs)
        return probs

    def deal_tile(self, colours: ArrayLike) -> None:
        """Deal one tile in each game that awaits a deal. If it raises, nothing has changed.

        `colours` has the shape (n,), and numbers from 0 to 4. The other games ignore theirs.
        """
        given = np.asarray(colours)
        if given.shape != (len(self),) or (given.size and given.dtype.kind not in "iu"):
            raise AzulError(f"The colours must be {len(self)} whole numbers, not {quote(colours)}.")
        if (row := _deal_tiles(self._states, given.astype(np.int64))) < len(self):
            colour = read_colour(f"The colour for game {row}", given.item(row))
            raise AzulError(f"In game {row}, {lacking_colour(self._states[row], colour)}")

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
    def awaits_deal(self) -> Flags:
        waiting = np.empty(len(self), np.bool_)
        _write_waiting(self._states, waiting)
        return waiting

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
def _seed_games(states: States, seeds: NDArray[np.uint64]) -> None:
    for row in range(len(states)):
        seed_deals(states[row], seeds[row])


@kernel
def _redraw_deals(states: States, seed: Stream) -> None:
    for row in range(len(states)):
        seed_deals(states[row], open_stream(seed, row))


@kernel
def _play(states: States, actions: Longs, ignored: Flags, deal_at_random: bool) -> int:
    """Returns the first row with an illegal action or, having played them all, their number."""
    for row in range(len(states)):
        if not ignored[row] and not is_legal(states[row], actions[row]):
            return row
    for row in range(len(states)):
        if not ignored[row] and play_until_deal(states[row], actions[row]) and deal_at_random:
            deal(states[row])
    return len(states)


@kernel
def _deal_tiles(states: States, colours: Longs) -> int:
    """Returns the first row whose tile cannot come or, having dealt them all, their number."""
    for row in range(len(states)):
        if awaits_deal(states[row]) and not may_come_next(states[row], colours[row]):
            return row
    for row in range(len(states)):
        if awaits_deal(states[row]):
            deal_tile(states[row], colours[row])
    return len(states)


@kernel
def _write_waiting(states: States, waiting: Flags) -> None:
    for row in range(len(states)):
        waiting[row] = awaits_deal(states[row])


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
