"""`Game`: the compiled rules behind a Python object that checks its input."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import kernel
from azul_env.rules.dealing import (
    Script,
    deal,
    deal_scripted,
    deal_tile,
    finish_deal,
    may_come_next,
    seed_deals,
    start_game,
    tile_supply,
)
from azul_env.rules.ending import winners
from azul_env.rules.heaps import count_of, size_of
from azul_env.rules.move import (
    Move,
    lacking_colour,
    moves_by_action,
    read_colour,
    read_move,
    refusal,
)
from azul_env.rules.position import read_deals, read_factories, read_position, write_position
from azul_env.rules.position_text import read_text, write_text
from azul_env.rules.rng import Stream, checked_seed
from azul_env.rules.setting import COLOURS, DEFAULT_MAX_ROUNDS, MAX_ACTIONS, MOST_ROUNDS, Setting
from azul_env.rules.state import (
    END_REASONS,
    PLAYING,
    STATE,
    States,
    awaits_deal,
    empty_table,
    setting_of,
)
from azul_env.rules.turn import is_legal, list_actions, play_until_deal
from azul_env.support.errors import AzulError, true_or_false, whole_number
from azul_env.support.pickling import Pickled, Saved

_REFUSED, _PLAYED, _DEAL_IS_DUE = range(3)

# A position's bytes in a state: all but the stream of deals, `max_rounds` and the padding.
_OFFSETS = {name: field[1] for name, field in (STATE.fields or {}).items()}
_TILES_AND_ROUND = slice(_OFFSETS["bag"], _OFFSETS["max_rounds"])
_LINES_AND_TURN = slice(_OFFSETS["line_colour"], _OFFSETS["end_reason"] + 1)


class Game(Pickled):
    """One game of Azul, from the first deal to the final score.

    `deals` scripts the coming deals, each a list of factories such as `["BBYR", ...]`.
    After the last of them, dealing is random. With `deal=False`, the game awaits its first deal.
    """

    __slots__ = ("_numbering", "_script", "_setting", "_states")
    _numbering: "_Numbering"
    _script: Script
    _setting: Setting
    _states: States  # an array of one, which reaches a kernel faster than a lone record does

    def __init__(
        self,
        num_players: int = 2,
        wall: str = "coloured",
        *,
        seed: int | None = None,
        first_player: int = 0,
        deals: Iterable[Sequence[str]] = (),
        max_rounds: int = DEFAULT_MAX_ROUNDS,
        deal: bool = True,
    ) -> None:
        setting = Setting.checked(num_players, wall)
        first_player = whole_number("first_player", first_player, 0, setting.num_players - 1)
        states = empty_table(setting, checked_max_rounds(max_rounds), first_player)
        stream, deal = checked_seed(seed), true_or_false("deal", deal)
        self._hold(states, setting, read_deals(deals, setting))
        if deal and not self._script:
            _start(states, stream)
            return
        _seed_deals(states, stream)
        if deal:
            self.deal()

    @classmethod
    def from_dict(
        cls,
        position: Mapping[str, Any],
        *,
        seed: int | None = None,
        deals: Iterable[Sequence[str]] = (),
        max_rounds: int = DEFAULT_MAX_ROUNDS,
    ) -> "Game":
        """A game that continues from a position. Every key but `players` has a default."""
        states = read_position(position, checked_max_rounds(max_rounds))
        _seed_deals(states, checked_seed(seed))
        setting = setting_of(states[0])
        return cls.__new__(cls)._hold(states, setting, read_deals(deals, setting))

    def to_dict(self) -> dict[str, Any]:
        """The position as plain JSON. It tells nothing of future deals."""
        return write_position(self._states[0])

    @classmethod
    def from_text(
        cls,
        text: str,
        *,
        seed: int | None = None,
        deals: Iterable[Sequence[str]] = (),
        max_rounds: int = DEFAULT_MAX_ROUNDS,
    ) -> "Game":
        """A game that continues from a position, written as `to_text` does or more briefly."""
        return cls.from_dict(read_text(text), seed=seed, deals=deals, max_rounds=max_rounds)

    def to_text(self) -> str:
        """The position as one line. It tells nothing of future deals."""
        return write_text(self.to_dict())

    def render(self, mode: str = "ansi") -> Any:
        """The table as `"ansi"` or plain `"text"`, or as a Pillow `"image"` or an `"rgb_array"`."""
        from azul_env.render.display import render_game

        return render_game(self, mode)

    def key(self) -> bytes:
        """Equal for games whose `to_dict` is, and quick to make: for a transposition table."""
        raw = self._states.tobytes()
        return raw[_TILES_AND_ROUND] + raw[_LINES_AND_TURN]

    def copy(self, *, seed: int | None = None) -> "Game":
        """An independent game with the same future deals or, given a seed, with others."""
        game = object.__new__(type(self))
        game._states, game._script = _from_bytes(self._states.tobytes()), self._script
        game._setting, game._numbering = self._setting, self._numbering
        if seed is not None:
            _seed_deals(game._states, checked_seed(seed))
            game._script = ()
        return game

    def legal_moves(self) -> list[Move]:
        """The mover's legal moves, in the order of their actions."""
        actions = np.empty(MAX_ACTIONS, np.intp)
        return self._numbering.moves[actions[: _list(self._states, actions)]].tolist()

    def play(self, move: Move | str | SupportsIndex, *, deal: bool = True) -> None:
        """Play a move, a notation or an action. If it raises, nothing has changed.

        With `deal=False`, a move that ends a round stops before the next deal.
        """
        action, deal = self.to_action(move), deal is True or true_or_false("deal", deal)
        before = self._states.tobytes() if deal and self._script else None
        outcome = _play(self._states, action, deal and before is None)
        if outcome == _REFUSED:
            raise refusal(self._states[0], self._numbering.moves[action])
        if before is not None and outcome == _DEAL_IS_DUE:
            try:
                self.deal()
            except AzulError:
                self._states[:] = _from_bytes(before)
                raise

    def deal(self, factories: Sequence[str] | None = None) -> None:
        """Make the awaited deal: these factories, or else what `play` would have dealt.

        After `deal_tile`, it draws the rest. If it raises, nothing has changed.
        """
        self._check_awaits_deal()
        state = self._states[0]
        if factories is not None:
            deal_scripted(state, read_factories("The deal", factories, self._setting))
        elif self._script and not state["sources"][1]:
            deal_scripted(state, self._script[0])
        else:
            finish_deals(self._states)
        self._script = self._script[1:]

    def tile_probs(self) -> tuple[float, ...]:
        """The probability of each colour, for the next tile of the awaited deal."""
        self._check_awaits_deal()
        probs = np.empty((1, COLOURS))
        write_tile_probs(self._states, probs)
        return tuple(probs[0].tolist())

    def deal_tile(self, colour: str | SupportsIndex) -> None:
        """Deal the next tile of the awaited deal: a colour from 0 to 4, or its letter."""
        self._check_awaits_deal()
        number = read_colour("A colour", colour)
        if not _deal_tile(self._states, number):
            raise AzulError(f"That tile cannot be dealt: {lacking_colour(self._states[0], number)}")
        if self._script and not self.awaits_deal:
            self._script = self._script[1:]

    def to_action(self, move: Move | str | SupportsIndex) -> int:
        """The action number of a move, whether or not it is legal now."""
        if not isinstance(move, Move):
            if type(move) is int and 0 <= move < len(self._numbering.moves):
                return move
            move = read_move("An action", move, len(self._numbering.moves))
            if isinstance(move, int):
                return move
        try:
            return self._numbering.actions[move]
        except KeyError:
            raise refusal(self._states[0], move) from None

    def to_move(self, action: SupportsIndex) -> Move:
        """The move that an action stands for, whether or not it is legal now."""
        return self._numbering.moves[self.to_action(action)]

    @property
    def num_players(self) -> int:
        return self._setting.num_players

    @property
    def wall(self) -> str:
        return self._setting.wall

    @property
    def max_rounds(self) -> int:
        return self._states["max_rounds"].item()

    @property
    def current_player(self) -> int:
        return self._states["to_move"].item()

    @property
    def round(self) -> int:
        """The round being played, from 1."""
        return self._states["round"].item()

    @property
    def scores(self) -> tuple[int, ...]:
        return tuple(self._states["score"][0].tolist()[: self.num_players])

    @property
    def is_over(self) -> bool:
        return self._states["end_reason"].item() != PLAYING

    @property
    def awaits_deal(self) -> bool:
        """Whether the factories must be filled before anybody moves. See `play`."""
        return _awaits_deal(self._states)

    @property
    def end_reason(self) -> str | None:
        """`"row"`, `"blocked"` or `"round_limit"`; None until the end."""
        return END_REASONS[self._states["end_reason"].item()]

    @property
    def winners(self) -> tuple[int, ...]:
        """The seats that share the win; empty until the end."""
        seats = _winners(self._states) if self.is_over else 0
        return tuple(seat for seat in range(self.num_players) if seats >> seat & 1)

    def __str__(self) -> str:
        return self.render("text")

    def _repr_png_(self) -> bytes:
        return self.render("image")._repr_png_()

    def __repr__(self) -> str:
        turn = "over" if self.is_over else f"player {self.current_player} to move"
        turn = "awaiting a deal" if self.awaits_deal else turn
        return f"<Game: {self._setting}, round {self.round}, {turn}, scores {self.scores}>"

    def __deepcopy__(self, _: object) -> "Game":
        return self.copy()

    def _saved(self) -> Saved:
        return {"state": self._states.tobytes(), "deals": self._script}

    def _restore(self, state: bytes, deals: Script) -> None:
        states = _from_bytes(state)
        self._hold(states, setting_of(states[0]), deals)

    def _hold(self, states: States, setting: Setting, script: Script) -> "Game":
        self._states, self._setting, self._script = states, setting, script
        self._numbering = _numbering(setting)
        return self

    def _check_awaits_deal(self) -> None:
        if not _awaits_deal(self._states):
            raise AzulError("No deal is due. To stop before one, use play(move, deal=False).")


class _Numbering(NamedTuple):
    moves: NDArray[np.object_]  # by action; in an array, one index picks out all the legal ones
    actions: dict[Move, int]
    notations: NDArray[np.object_]  # by action


@functools.cache
def _numbering(setting: Setting) -> _Numbering:
    moves = moves_by_action(setting)
    actions = {move: action for action, move in enumerate(moves)}
    return _Numbering(np.array(moves), actions, np.array(list(map(str, moves)), object))


def _from_bytes(raw: bytes) -> States:
    """Copying through bytes takes a tenth of the time that NumPy takes to copy a record."""
    return np.frombuffer(bytearray(raw), STATE)


def checked_max_rounds(max_rounds: object) -> int:
    return whole_number("max_rounds", max_rounds, 1, MOST_ROUNDS)


def states_of(game: Game) -> States:
    """A game's own state, in an array of one, for kernels."""
    if not isinstance(game, Game):
        raise TypeError(f"Expected a Game, not {type(game).__name__}.")
    return game._states


def legal_notations(game: Game) -> list[str]:
    """The legal moves as text, far quicker than `str` of each."""
    actions = np.empty(MAX_ACTIONS, np.intp)
    return game._numbering.notations[actions[: _list(game._states, actions)]].tolist()


def game_view(states: States, script: Script = ()) -> Game:
    """A game whose state is this array of one. They share memory."""
    return Game.__new__(Game)._hold(states, setting_of(states[0]), script)


@kernel
def _seed_deals(states: States, seed: Stream) -> None:
    seed_deals(states[0], seed)


@kernel
def _start(states: States, seed: Stream) -> None:
    start_game(states[0], seed)


@kernel
def _list(states: States, actions: NDArray[Any]) -> int:
    return list_actions(states[0], actions)


@kernel
def _play(states: States, action: int, deal_at_random: bool) -> int:
    if not is_legal(states[0], action):
        return _REFUSED
    if play_until_deal(states[0], action):
        if not deal_at_random:
            return _DEAL_IS_DUE
        deal(states[0])
    return _PLAYED


@kernel
def _awaits_deal(states: States) -> bool:
    return awaits_deal(states[0])


@kernel
def _deal_tile(states: States, colour: int) -> bool:
    if not may_come_next(states[0], colour):
        return False
    deal_tile(states[0], colour)
    return True


@kernel
def finish_deals(states: States) -> None:
    for row in range(len(states)):
        finish_deal(states[row])


@kernel
def write_tile_probs(states: States, probs: NDArray[np.float64]) -> None:
    """`probs` is (games, COLOURS). A game that awaits no deal gets zeros."""
    for row in range(len(states)):
        supply = tile_supply(states[row]) if awaits_deal(states[row]) else 0
        for colour in range(COLOURS):
            probs[row, colour] = count_of(supply, colour) / max(size_of(supply), 1)


@kernel
def _winners(states: States) -> int:
    return winners(states[0])
