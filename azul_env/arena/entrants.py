"""Agents in the arena: how they reach workers, and what users' code finds around it."""

import contextlib
import itertools
import os
import pickle
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from azul_env.agents.isolation import printing_to_stderr, seeded_globals
from azul_env.agents.protocol import BatchAgent
from azul_env.agents.specs import batch_agent, is_built_in, is_import, split_path
from azul_env.agents.user import Origin, UserAgent, adopt
from azul_env.networks.checkpoint import BEST, LATEST, read_checkpoint, runs_of_sweep
from azul_env.parallel.workers import PackedFiles, Workers
from azul_env.support.errors import AzulError, quote


@dataclass(frozen=True, eq=False)
class Entrant:
    agent: BatchAgent
    name: str
    imported_from: str | None = None  # the spec, if it is an import

    @property
    def is_users(self) -> bool:
        return self.imported_from is not None or isinstance(self.agent, UserAgent)

    def send_to(self, workers: Workers) -> Callable[[], "Entrant"]:
        """Workers import a user's agent anew. They get any other as it is, with its weights."""
        if self.imported_from is not None and not workers.in_process:
            importer: Any = _Import(self.imported_from, with_sources=not workers.shares_disk)
            return workers.share(importer)
        try:
            return workers.share(self)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise AzulError(f"{self.name} cannot be sent to other processes: {error}") from None


class Sweep(NamedTuple):
    """One config's runs, from different seeds."""

    name: str
    runs: list[Entrant]


def enter(agent: Any, *, allow_code: bool = False) -> Entrant:
    """Load a spec, an agent or a function from game to move."""
    if isinstance(agent, Entrant):
        return agent
    with printing_to_stderr():
        loaded = batch_agent(agent, allow_code=allow_code)
    if not isinstance(agent, str | os.PathLike):
        return Entrant(loaded, loaded.name)
    imported_from = agent if isinstance(agent, str) and is_import(agent) else None
    return Entrant(loaded, os.fspath(agent), imported_from)


def listed(agents: Any) -> list[tuple[str | None, Any]]:
    """One agent, several, or a mapping of names to them: each with the name that it was given."""
    if isinstance(agents, Mapping):
        return [(str(name), agent) for name, agent in agents.items()]
    is_one = isinstance(agents, str) or callable(getattr(agents, "act", agents))
    return [
        (None, each)
        for each in ([agents] if is_one or not isinstance(agents, Iterable) else agents)
    ]


def enter_all(agents: Iterable[tuple[str | None, Any]], allow_code: bool) -> list[Entrant]:
    """A sweep stands for its runs. Objects of one name get numbers, to tell them apart."""
    entrants: list[Entrant] = []
    for given, agent in agents:
        if sweep := enter_sweep(agent, allow_code):
            entrants += sweep.runs
            continue
        entrant = enter(agent, allow_code=allow_code)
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
        folder, files = origin.neighbours.folder, [origin.path] if origin.source else []
        with origin.neighbours.in_use():
            sources = PackedFiles.pack(folder, sorted({*files, *_modules_imported_from(folder)}))
        return _enter_from, (sources, self.spec, origin.path.relative_to(folder), origin.source)


def _modules_imported_from(folder: Path) -> Iterator[Path]:
    """The sources that Python has found through this folder, other than ours."""
    for name in list(sys.modules):
        if name.partition(".")[0] not in ("azul_env", "azul_training"):
            stem = folder.joinpath(*name.split("."))
            yield from filter(os.path.isfile, (Path(f"{stem}.py"), stem / "__init__.py"))


def _enter_from(sources: PackedFiles, spec: str, path: Path, source: bytes | None) -> Entrant:
    place, _, name = spec.rpartition(":")
    with tempfile.TemporaryDirectory(prefix="azul-") as folder, printing_to_stderr():
        sources.unpack(Path(folder))
        origin = Origin(place, name, folder / path, source)
        return Entrant(adopt(origin.load(), spec, origin=origin), spec, spec)
