"""Agents in the arena: how they reach workers, and what users' code finds around it."""

import contextlib
import copy
import itertools
import os
import pickle
import re
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from azul_env.agents.engines.engine import Engine
from azul_env.agents.isolation import printing_to_stderr, seeded_globals
from azul_env.agents.policy_agent import CheckpointAgent
from azul_env.agents.protocol import AgentError, BatchAgent
from azul_env.agents.specs import batch_agent, is_built_in, is_engine, is_import, split_path
from azul_env.agents.user import Origin, UserAgent, adopt
from azul_env.arena.hosting import HostedBot
from azul_env.arena.referee import NO_REFEREE, Referee
from azul_env.networks.checkpoint import BEST, LATEST, read_checkpoint, runs_of_sweep
from azul_env.parallel.workers import PackedFiles, Workers
from azul_env.rules.setting import SETTINGS, Setting
from azul_env.support.errors import AzulError, quote

_NAMED = re.compile(r"([^=:/\\]+)=(.+)")  # as in ann=bots/a.py:act


@dataclass(frozen=True, eq=False)
class Entrant:
    agent: BatchAgent
    name: str
    imported_from: str | None = None  # the spec, if it is an import

    @property
    def is_users(self) -> bool:
        return self.imported_from is not None or isinstance(self.agent, UserAgent | Engine)

    def send_to(self, workers: Workers) -> Callable[[], "Entrant"]:
        """Workers import a user's agent anew. They get any other as it is, with its weights."""
        sent: Any = self
        if not workers.in_process:
            self.stop_processes()
            if isinstance(bot := self.agent, HostedBot):
                if self.imported_from and not bot.failure and not workers.shares_disk:
                    sent = replace(self, agent=copy.copy(bot))
                    sent.agent.hold(_Import(self.imported_from, with_sources=True))
            elif self.imported_from:
                sent = _Import(self.imported_from, with_sources=not workers.shares_disk)
        with _sending(self.name):
            return workers.share(sent)

    def stop_processes(self) -> None:
        if isinstance(self.agent, Engine):
            self.agent.stop()


class Sweep(NamedTuple):
    """One config's runs, from different seeds."""

    name: str
    runs: list[Entrant]


def enter(agent: Any, *, allow_code: bool = False, referee: Referee = NO_REFEREE) -> Entrant:
    """Load a spec, an agent or a function from game to move.

    Under a referee a user's file runs in a process of its own, and under a clock any object too.
    """
    if isinstance(agent, Entrant):
        return agent
    imported_from = agent if isinstance(agent, str) and is_import(agent) else None
    if isinstance(agent, str) and is_engine(agent):
        return Entrant(_met(Engine(agent, Path.cwd()), referee), agent)
    if imported_from and referee != NO_REFEREE:
        return Entrant(_hosted(agent, _Import(agent, with_sources=False), referee), agent, agent)
    with printing_to_stderr():
        loaded = batch_agent(agent, allow_code=allow_code)
    name = os.fspath(agent) if isinstance(agent, str | os.PathLike) else loaded.name
    if referee.move_time and isinstance(loaded, UserAgent):
        loaded = _hosted(name, Entrant(loaded, name), referee)
    return Entrant(loaded, name, imported_from)


def _hosted(name: str, entrant: "Entrant | _Import", referee: Referee) -> Engine:
    bot = HostedBot(name, Path.cwd())
    with _sending(name):
        bot.hold(entrant)
    return _met(bot, referee)


def _met(engine: Engine, referee: Referee) -> Engine:
    try:
        engine.meet()
    except AgentError as error:
        if not referee.forfeits:
            raise
        engine.failure = str(error)
        warnings.warn(f"A bot cannot load, and forfeits all its games. {error}", stacklevel=1)
    return engine


@contextlib.contextmanager
def _sending(name: str) -> Iterator[None]:
    try:
        yield
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise AzulError(f"{name} cannot be sent to other processes: {error}") from None


def listed(agents: Any) -> list[tuple[str | None, Any]]:
    """One agent, several, or a mapping of names to them: each with the name that it was given.

    A folder of .py files stands for each of them.
    """
    if isinstance(agents, Mapping):
        return [(str(name), _with_function(agent)) for name, agent in agents.items()]
    is_one = isinstance(agents, str) or callable(getattr(agents, "act", agents))
    named: list[tuple[str | None, Any]] = []
    for each in [agents] if is_one or not isinstance(agents, Iterable) else agents:
        files = _bots_in(each)
        named += [(file.stem, f"{file}:act") for file in files] if files else [with_name(each)]
    return named


def with_name(agent: Any) -> tuple[str | None, Any]:
    """Split `NAME=SPEC`, unless all of it is a path, as `lr=0.1` may be."""
    found = _NAMED.fullmatch(agent) if isinstance(agent, str) else None
    if not found or split_path(agent)[0] or os.path.isfile(agent.rpartition(":")[0]):  # noqa: PTH113
        return None, _with_function(agent)
    return found[1].strip(), _with_function(found[2].strip())


def _with_function(agent: Any) -> Any:
    """A bare .py file means its `act`."""
    text = os.fspath(agent) if isinstance(agent, str | os.PathLike) else ""
    return f"{text}:act" if text.endswith(".py") and not is_engine(text) else agent


def _bots_in(agent: Any) -> list[Path]:
    """The .py files of a folder that is no run or sweep, less those named as _helper.py is."""
    folder, options = folder_in(agent)
    if not folder or options or runs_of_sweep(folder) or any(folder.glob("*.safetensors")):
        return []
    return sorted(folder.glob("[!_.]*.py"))


def enter_all(
    agents: Iterable[tuple[str | None, Any]], allow_code: bool, referee: Referee = NO_REFEREE
) -> list[Entrant]:
    """A sweep stands for its runs. Objects of one name get numbers, to tell them apart."""
    entrants: list[Entrant] = []
    for given, agent in agents:
        if sweep := enter_sweep(agent, allow_code):
            entrants += sweep.runs
            continue
        entrant = enter(agent, allow_code=allow_code, referee=referee)
        name = stem = given or entrant.name
        numbers = itertools.count(2)
        while name != agent and name in (each.name for each in entrants):
            name = f"{stem} #{next(numbers)}"
        entrants.append(replace(entrant, name=name))
    return entrants


def folder_in(agent: Any) -> tuple[Path | None, str]:
    """The folder that a spec names, if any, and what to put after a path for the same options."""
    if isinstance(agent, os.PathLike):
        path, options = split_path(os.fspath(agent))
    elif isinstance(agent, str) and not is_built_in(agent):
        path, options = split_path(agent)
    else:
        return None, ""
    return (path, options and f":{options}") if path and path.is_dir() else (None, "")


def enter_sweep(agent: Any, allow_code: bool) -> Sweep | None:
    """If this is a sweep's folder, the best checkpoint of each of its runs."""
    if isinstance(agent, Sweep):
        return agent
    folder, options = folder_in(agent)
    if not folder or not (runs := list(runs_of_sweep(folder).values())):
        return None
    ready = [run for run in runs if (run / BEST).is_file()]
    if not ready:
        raise AzulError(f"No run of the sweep {quote(str(folder))} has a {BEST} yet.")
    for run in runs:
        if run not in ready:
            warnings.warn(f"{run} has no {BEST} yet, so it is left out.", stacklevel=2)
    latest = [read_checkpoint(run / LATEST) for run in ready if (run / LATEST).is_file()]
    if len(steps := {each.notes.get("steps") for each in latest}) > 1:
        message = f"The runs of {folder} have trained for {len(steps)} different numbers of steps."
        warnings.warn(f"{message} Resume it, to compare like with like.", stacklevel=2)
    return Sweep(
        os.fspath(agent), [enter(f"{run}{options}", allow_code=allow_code) for run in ready]
    )


def setting_for(entrants: Sequence[Entrant], players: int | None, wall: str | None) -> Setting:
    """What is not given is a checkpoint's own, the default, or else what these agents can play."""
    asked = Setting.checked(2 if players is None else players, "coloured" if wall is None else wall)
    own = [each.agent.setting for each in entrants if isinstance(each.agent, CheckpointAgent)]
    possible = (
        setting
        for setting in (*own, *SETTINGS)
        if players in (None, setting.num_players) and (wall is None or setting.wall == asked.wall)
    )
    return next((each for each in possible if all(e.agent.plays(each) for e in entrants)), asked)


def isolating_user_code(entrants: Iterable[Entrant], seed: int) -> AbstractContextManager[None]:
    """While a user's agent plays, seed the global generators and keep its prints off stdout."""
    is_needed = any(entrant.is_users for entrant in entrants)
    return seeded_globals(seed) if is_needed else contextlib.nullcontext()


@dataclass(frozen=True)
class _Import:
    """Unpickles as the entrant that `spec` imports."""

    spec: str
    with_sources: bool

    def __reduce__(self) -> tuple[Any, ...]:
        if not self.with_sources:
            return enter, (self.spec,)
        origin = Origin.of(self.spec)
        folder = origin.neighbours.folder
        sources = PackedFiles.pack(folder, origin.neighbours.sources())
        return _enter_from, (sources, self.spec, origin.path.relative_to(folder), origin.source)


def _enter_from(sources: PackedFiles, spec: str, path: Path, source: bytes | None) -> Entrant:
    place, _, name = spec.rpartition(":")
    with tempfile.TemporaryDirectory(prefix="azul-") as folder, printing_to_stderr():
        sources.unpack(Path(folder))
        origin = Origin(place, name, folder / path, source)
        return Entrant(adopt(origin.load(), spec, origin=origin), spec, spec)
