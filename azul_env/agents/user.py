"""Users' own agents: finding them, and playing them without letting them see the future deals."""

import hashlib
import importlib
import importlib.util
import inspect
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from azul_env.agents.protocol import Actions, AgentError, BatchAgent, Rows, Streams
from azul_env.rules.chance import derive_seed
from azul_env.rules.game import Game, game_view
from azul_env.rules.move import Move
from azul_env.rules.state import States
from azul_env.support.errors import AzulError, quote, suggest


class UserAgent(BatchAgent):
    """An object with `act`, or a function from game to move. It gets copies with redrawn deals."""

    slow = True

    def __init__(self, agent: Any, name: str, seed: int | None = None) -> None:
        super().__init__(seed)
        self.name, self._agent = name, agent

    def choose(self, states: States, rows: Rows, streams: Streams, actions: Actions) -> None:
        act = getattr(self._agent, "act", self._agent)
        for row in rows.tolist():
            game = game_view(states[row : row + 1])
            seed = derive_seed(int(streams[row, game.current_player]))
            streams[row, game.current_player] = np.uint64(seed)
            move = self._call(act, game.copy(seed=seed), row)
            try:
                game.copy().play(move)
            except AzulError as error:
                raise AgentError(f"{self.name} chose an illegal move. {error}", row) from None
            actions[row] = game.to_action(move)

    def _call(self, method: Any, game: Game, row: int = 0) -> Any:
        try:
            return method(game)
        except (Exception, SystemExit) as error:
            raise AgentError(f"{self.name} raised {_describe(error)}", row) from error


class AnalysingUserAgent(UserAgent):
    analysis = "points"

    def analyse(self, game: Game) -> dict[Move, float]:
        self._playable(game)
        copy = game.copy(seed=int(self._streams[0, game.current_player]))
        values = self._call(self._agent.analyse, copy)
        try:
            return {game.to_move(move): float(value) for move, value in values.items()}
        except (AttributeError, TypeError, ValueError) as error:
            raise AgentError(
                f"{self.name}'s analyse must give a dict of moves to numbers, not {quote(values)}."
            ) from error


def adopt(agent: Any, name: str | None = None, seed: int | None = None) -> BatchAgent:
    """Any agent as a `BatchAgent`. A class is called with no arguments."""
    if inspect.isclass(agent):
        try:
            agent = agent()
        except Exception as error:
            raise AzulError(f"{agent.__name__}() raised {_describe(error)}") from error
    if isinstance(agent, BatchAgent):
        return agent
    if not callable(getattr(agent, "act", agent)):
        raise AzulError(
            f"{name or quote(agent)} is not an agent. "
            "Give a spec, an object with act(game), or a function from game to move."
        )
    kind = AnalysingUserAgent if hasattr(agent, "analyse") else UserAgent
    return kind(agent, name or getattr(agent, "__name__", type(agent).__name__), seed)


def import_object(spec: str) -> Any:
    """What `package.module:name` or `file.py:name` names."""
    place, _, name = spec.rpartition(":")
    try:
        if place.endswith(".py"):
            module = _import_file(Path(place))
        else:
            _search_in(Path.cwd())  # as `python -m` would; an installed command does not
            module = importlib.import_module(place)
    except AzulError:
        raise
    except (Exception, SystemExit) as error:
        raise AzulError(f"Importing {quote(place)} raised {_describe(error)}") from error
    if not hasattr(module, name):
        names = [each for each in vars(module) if not each.startswith("_")]
        raise AzulError(f"{quote(place)} has no {quote(name)}. {suggest(name, names)}")
    return getattr(module, name)


def _import_file(path: Path) -> ModuleType:
    if not path.expanduser().is_file():
        raise AzulError(f"There is no file {quote(str(path))}.")
    path = path.expanduser().resolve()
    source = path.read_bytes()
    name = f"_azul_user_{hashlib.sha256(bytes(path) + source).hexdigest()[:16]}"
    if name not in sys.modules:
        _search_in(path.parent)  # as `python file.py` would
        found = importlib.util.spec_from_file_location(name, path)
        assert found is not None
        module = sys.modules[name] = importlib.util.module_from_spec(found)
        try:
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _search_in(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
