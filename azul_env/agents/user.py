"""Users' own agents: finding them, and playing them without letting them see the future deals."""

import contextlib
import copy
import functools
import hashlib
import importlib
import importlib.util
import inspect
import os
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from azul_env.agents.isolation import borrowing_globals, seed_globals
from azul_env.agents.neighbours import Neighbours
from azul_env.agents.protocol import Actions, AgentError, BatchAgent, Rows, Streams
from azul_env.rules.game import Game, game_view
from azul_env.rules.move import Move
from azul_env.rules.rng import derive_seed
from azul_env.rules.state import States
from azul_env.support.errors import AzulError, quote, suggest
from azul_env.support.pickling import Saved


class UserAgent(BatchAgent):
    """An object with `act`, or a function from game to move. It gets copies with redrawn deals."""

    slow = True
    seeds_globals = False

    def __init__(
        self, agent: Any, name: str, seed: int | None = None, origin: "Origin | None" = None
    ) -> None:
        super().__init__(seed)
        self.name, self._agent, self._origin = name, agent, origin

    def in_env(self) -> BatchAgent:
        seeded = copy.copy(self)
        seeded.seeds_globals = True
        return seeded

    def choose(self, states: States, rows: Rows, streams: Streams, actions: Actions) -> None:
        with borrowing_globals() if self.seeds_globals else contextlib.nullcontext():
            self._choose(states, rows, streams, actions)

    def _saved(self) -> Saved:
        """The origin comes first, since unpickling it imports what the agent needs.

        A function, which may be a lambda, is left out, and found again by its origin.
        """
        agent = None if self._origin and inspect.isfunction(self._agent) else self._agent
        arguments = {"origin": self._origin, "agent": agent, "name": self.name}
        return super()._saved() | {"arguments": arguments}

    def _rebuild(self, origin: "Origin | None", agent: Any, name: str) -> None:
        if origin and agent is None:
            found = origin.load()
            agent = found._agent if isinstance(found, UserAgent) else found
        UserAgent.__init__(self, agent, name, origin=origin)

    def _choose(self, states: States, rows: Rows, streams: Streams, actions: Actions) -> None:
        act = getattr(self._agent, "act", self._agent)
        for row in rows.tolist():
            game = game_view(states[row : row + 1])
            move = self._call(act, game.copy(seed=self._next_seed(states, row, streams)), row=row)
            self._check_move(game, move, row)
            actions[row] = game.to_action(move)

    def _next_seed(self, states: States, row: int, streams: Streams) -> int:
        """From the mover's stream. In an env, it also seeds the global generators."""
        mover = states["to_move"][row]
        streams[row, mover] = seed = derive_seed(int(streams[row, mover]))
        if self.seeds_globals:
            seed_globals(seed)
        return seed

    def _check_move(self, game: Game, move: Any, row: int) -> None:
        try:
            game.copy().play(move)
        except Exception as error:
            raise AgentError(
                f"{self.name} chose an illegal move. {error}", row, "illegal"
            ) from None

    def _call(self, method: Any, *arguments: Any, row: int = 0) -> Any:
        try:
            with _running_users_code(self.name, self._origin, row):
                return method(*arguments)
        except AgentError as error:
            if len(arguments) == 1 and "missing 1 required positional" in str(error):
                advice = "Wrap a function of observations and masks in policy_agent."
                error.args = (f"{error}. {advice}",)
            raise


class AnalysingUserAgent(UserAgent):
    analysis = "points"

    def analyse(self, game: Game) -> dict[Move, float]:
        self._playable(game)
        redrawn = game.copy(seed=int(self._streams[0, game.current_player]))
        values = self._call(self._agent.analyse, redrawn)
        try:
            numbers = {game.to_move(move): float(value) for move, value in values.items()}
        except Exception as error:
            raise AgentError(
                f"{self.name}'s analyse must give a dict of moves to numbers, not {quote(values)}."
            ) from error
        if illegal := numbers.keys() - set(game.legal_moves()):
            message = f"{self.name}'s analyse names illegal moves, which are left out."
            warnings.warn(message, stacklevel=1)
        return {move: value for move, value in numbers.items() if move not in illegal}


def adopt(
    agent: Any, name: str | None = None, seed: int | None = None, origin: "Origin | None" = None
) -> BatchAgent:
    """Any agent as a `BatchAgent`. A class is called with no arguments."""
    if inspect.isclass(agent):
        with _running_users_code(f"{agent.__name__}()", origin):
            agent = agent()
    if isinstance(agent, UserAgent) and name:  # such as a `policy_agent` in a user's file
        agent = copy.copy(agent)
        UserAgent.__init__(agent, agent._agent, name, seed, origin)
    if isinstance(agent, BatchAgent):
        return agent
    sb3 = sys.modules.get("stable_baselines3.common.base_class")
    if sb3 and isinstance(agent, sb3.BaseAlgorithm) and not hasattr(agent, "act"):
        return stock_models().StockAgent(agent, name or name_of(agent), seed)
    if not callable(getattr(agent, "act", agent)):
        raise AzulError(
            f"{name or quote(agent)} is not an agent. "
            "Give a spec, an object with act(game), or a function from game to move."
        )
    kind = AnalysingUserAgent if hasattr(agent, "analyse") else UserAgent
    return kind(agent, name or name_of(agent), seed, origin)


def name_of(agent: Any) -> str:
    return getattr(agent, "__name__", type(agent).__name__)


def stock_models() -> ModuleType:
    """A hook into the training package, since SB3's models are torch code."""
    importlib.import_module("azul_training").require_train_extra()
    return importlib.import_module("azul_training.sb3.stock_model")


@dataclass(frozen=True)
class Origin:
    """What `package.module:name` or `file.py:name` names. Unpickling it imports that there too."""

    place: str
    name: str
    path: Path  # the file, or the folder from which the module was imported
    source: bytes | None = None  # the file's

    @classmethod
    def of(cls, spec: str) -> "Origin":
        place, _, name = spec.rpartition(":")
        if not place.endswith(".py"):
            return cls(place, name, Path.cwd())
        path = Path(os.path.expanduser(place))  # noqa: PTH111  (this never raises)
        if not path.is_file():
            raise AzulError(f"There is no file {quote(place)}.")
        return cls(place, name, path.resolve(), path.read_bytes())

    @functools.cached_property
    def neighbours(self) -> Neighbours:
        return Neighbours(self.path if self.source is None else self.path.parent)

    def load(self) -> Any:
        with _running_users_code(f"Importing {quote(self.place)}", self):
            if self.source is None:
                module = importlib.import_module(self.place)
            else:
                module = _import_file(self.path, self.source)
        if not hasattr(module, self.name):
            names = [each for each in vars(module) if not each.startswith("_")]
            advice = suggest(self.name, names) if names else "It defines nothing."
            raise AzulError(f"{quote(self.place)} has no {quote(self.name)}. {advice}")
        return getattr(module, self.name)

    def __getstate__(self) -> dict[str, Any]:
        """What is pickled next, such as a `helper.Network`, is then looked up in this folder."""
        self.neighbours.claim_names()
        return {"place": self.place, "name": self.name, "path": self.path, "source": self.source}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.neighbours.claim_names()
        self.load()


def import_object(spec: str) -> Any:
    return Origin.of(spec).load()


def _import_file(path: Path, source: bytes) -> ModuleType:
    name = f"_azul_user_{hashlib.sha256(bytes(path) + source).hexdigest()[:16]}"
    if name not in sys.modules:
        found = importlib.util.spec_from_file_location(name, path)
        assert found is not None
        module = sys.modules[name] = importlib.util.module_from_spec(found)
        try:
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


@contextlib.contextmanager
def _running_users_code(subject: str, origin: Origin | None, row: int = 0) -> Iterator[None]:
    """The block gets its folder's modules. Anything that it raises, but Ctrl-C, is its fault."""
    try:
        with origin.neighbours.in_use() if origin else contextlib.nullcontext():
            yield
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        message = f"{subject} raised {type(error).__name__}: {error}"
        kind = "exit" if isinstance(error, SystemExit) else "exception"
        raise AgentError(message, row, kind) from error
