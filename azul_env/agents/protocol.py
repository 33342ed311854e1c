"""What an agent is: to users, to the code that plays many games at once, and as a ranking bot."""

import abc
import contextlib
import inspect
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self, cast, overload, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import compiled, kernel
from azul_env.compiled.machine import Floats, Ints, wide
from azul_env.rules.game import Game, game_view, states_of
from azul_env.rules.move import Move
from azul_env.rules.rng import BOTS, Stream, checked_seed, draw_below, open_stream
from azul_env.rules.setting import MAX_ACTIONS, MAX_PLAYERS, Setting
from azul_env.rules.state import States, setting_of
from azul_env.support.errors import AzulError
from azul_env.support.pickling import Pickled, Saved

if TYPE_CHECKING:
    from azul_env.encoding.games import Games

Rows = NDArray[np.int64]  # indices into an array of states
Streams = NDArray[np.uint64]  # (games, MAX_PLAYERS): each seat's own random numbers
Actions = NDArray[np.int64]  # one for each game

FAULTS = ("exception", "exit", "illegal", "late", "load")  # the kinds of `AgentError`
FIRST_ROW = np.zeros(1, np.int64)


@runtime_checkable
class Agent(Protocol):
    """Anything with `act`. It may also have `analyse(game) -> dict[Move, float]`."""

    def act(self, game: Game) -> Move:
        """A legal move for the mover. The game is left unchanged."""
        ...


class AgentError(AzulError):
    """An agent's fault, in the game at `row`."""

    def __init__(self, message: str, row: int = 0, kind: str = "exception") -> None:
        super().__init__(message)
        self.row, self.kind = row, kind

    def with_place(self) -> str:
        """The message, and the innermost line outside our package that led to the error."""
        frames = traceback.extract_tb(self.__cause__.__traceback__) if self.__cause__ else []
        for frame in reversed(frames):
            file = Path(frame.filename)
            if file.name != "contextlib.py" and not file.is_relative_to(Path(__file__).parents[1]):
                return f"{self} ({file.name}, line {frame.lineno})"
        return str(self)


class BatchAgent(Pickled, abc.ABC):
    """An agent that moves in many games with one call.

    Its pickle holds its constructor's arguments, its public attributes and its streams. So a
    private attribute must follow from the arguments.
    """

    name: str
    slow = False  # takes milliseconds a move, so that small batches lose nothing
    compiled = False  # `choose` is a kernel that several threads may run at once
    analysis: str | None = None  # what `analyse` gives: "probability" or "points"
    _arguments: tuple[tuple[Any, ...], Saved]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        agent = super().__new__(cls)
        agent._arguments = args, kwargs
        return agent

    def __init__(self, seed: int | None = None) -> None:
        self._streams = np.empty((1, MAX_PLAYERS), np.uint64)
        _open(checked_seed(seed), self._streams)

    @abc.abstractmethod
    def choose(self, states: States, rows: Rows, streams: Streams, actions: Actions) -> None:
        """Set `actions[row]` for each of `rows`, drawing on `streams[row, mover]`.

        The games are unfinished, of a setting that passed `check`, and are left unchanged.
        """

    def check(self, setting: Setting) -> None:
        """Refuse a setting that this agent cannot play."""

    def plays(self, setting: Setting) -> bool:
        with contextlib.suppress(AzulError):
            self.check(setting)
            return True
        return False

    def within(self, ms: float) -> "BatchAgent":
        """This agent, made to move in that time if it is one that can think less."""
        return self

    def weights_hash(self, setting: Setting) -> str | None:
        """Names the weights that play this setting, if there are any."""
        return None

    def in_env(self) -> "BatchAgent":
        """This agent as an env's opponent, whose moves must follow from `streams` alone."""
        return self

    @overload
    def act(self, game: Game) -> Move: ...
    @overload
    def act(self, game: "Games") -> Actions: ...
    def act(self, game: "Game | Games") -> Move | Actions:
        """A move or, for `Games`, an action for each game: -1 where nobody is to move."""
        if not isinstance(game, Game):
            return self._act_in_each(game)
        actions = np.empty(1, np.int64)
        self.choose(self._playable(game), FIRST_ROW, self._streams, actions)
        return game.to_move(actions[0])

    def analyse_each(self, states: States) -> Floats:
        """(games, actions): what `analyse` gives, if there is an `analysis`, and elsewhere NaN."""
        found = np.full((len(states), setting_of(states[0]).num_actions), np.nan, np.float32)
        for row, values in enumerate(found):
            self._analyse_into(values, states[row : row + 1])
        return found

    def _analyse_into(self, values: Floats, states: States) -> None:
        game = game_view(states)
        for move, value in cast(Any, self).analyse(game).items():
            values[game.to_action(move)] = value

    def __repr__(self) -> str:
        return f"<Agent {self.name!r}>"

    def _saved(self) -> Saved:
        args, kwargs = self._arguments
        _, *names = inspect.signature(type(self).__init__).parameters
        return {
            "arguments": dict(zip(names, args, strict=False)) | kwargs,
            "attributes": {name: each for name, each in vars(self).items() if name[0] != "_"},
            "streams": self._streams,
        }

    def _restore(self, arguments: Saved, attributes: Saved, streams: Streams) -> None:
        self._rebuild(**arguments)
        vars(self).update(attributes, _arguments=((), arguments), _streams=streams.copy())

    def _rebuild(self, *args: Any, **arguments: Any) -> None:
        type(self).__init__(self, **arguments)

    def _act_in_each(self, games: "Games") -> Actions:
        from azul_env.encoding.games import setting_in, states_in

        self.check(setting_in(games))
        generator = np.random.default_rng(self._streams[0])
        streams = generator.integers(2**64, size=(len(games) + 1, MAX_PLAYERS), dtype=np.uint64)
        self._streams = streams[-1:].copy()
        actions = np.full(len(games), -1)
        rows = np.flatnonzero(~(games.is_over | games.awaits_deal))
        if len(rows):
            self.choose(states_in(games), rows, streams, actions)
        return actions

    def _playable(self, game: Game) -> States:
        states = states_of(game)
        if game.is_over:
            raise AzulError("The game is over, so there is no move to choose.")
        if game.awaits_deal:
            raise AzulError("The game awaits a deal, so there is no move to choose.")
        self.check(Setting(game.num_players, game.wall))
        return states


@compiled
def open_streams(seed: Stream, streams: NDArray[np.uint64]) -> None:
    """One game's row of `Streams`."""
    for seat in range(MAX_PLAYERS):
        streams[seat] = open_stream(seed, BOTS + seat)


@kernel
def _open(seed: Stream, streams: Streams) -> None:
    open_streams(seed, streams[0])


class RankingBot(BatchAgent):
    """A compiled bot that can put a value in points on each legal move."""

    compiled = True
    analysis = "points"

    @abc.abstractmethod
    def _points(self, states: States, legal: Ints, values: Ints) -> NDArray[np.float64]:
        """List the legal actions in `legal`, and return their values. `values` is scratch."""

    def analyse(self, game: Game) -> dict[Move, float]:
        legal, values = np.empty((2, MAX_ACTIONS), np.int32)
        points = self._points(self._playable(game), legal, values).tolist()
        return {game.to_move(action): value for action, value in zip(legal, points, strict=False)}

    def _analyse_into(self, values: Floats, states: States) -> None:
        legal, scratch = np.empty((2, MAX_ACTIONS), np.int32)
        points = self._points(states, legal, scratch)
        values[legal[: len(points)]] = points


@compiled
def draw_best(legal: Ints, ranks: Ints, count: int, stream: Stream) -> tuple[Stream, int]:
    """One of the actions of highest rank. `legal` is overwritten."""
    best = ranks[0]
    for index in range(count):
        best = max(best, ranks[index])
    ties = 0
    for index in range(count):
        legal[ties] = legal[index]
        ties += 1 if ranks[index] == best else 0
    stream, index = draw_below(stream, ties)
    return stream, wide(legal[index])
