"""Agents in the arena: how they reach workers, and what users' code finds around it."""

import contextlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from azul_env.agents.isolation import printing_to_stderr, seeded_globals
from azul_env.agents.protocol import BatchAgent
from azul_env.agents.specs import batch_agent, is_import
from azul_env.agents.user import UserAgent
from azul_env.parallel.workers import PackedFiles, Workers
from azul_env.support.errors import AzulError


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
        place = self.spec.rpartition(":")[0]
        files = [Path(place).expanduser().resolve()] if place.endswith(".py") else []
        folder = files[0].parent if files else Path.cwd()
        sources = PackedFiles.pack(folder, sorted({*files, *_modules_imported_from(folder)}))
        return _enter_from, (sources, self.spec, files[0].name if files else None)


def _modules_imported_from(folder: Path) -> Iterator[Path]:
    """The sources that Python has found through this folder, other than ours."""
    for name in list(sys.modules):
        if name.partition(".")[0] not in ("azul_env", "azul_training"):
            stem = folder.joinpath(*name.split("."))
            yield from filter(os.path.isfile, (Path(f"{stem}.py"), stem / "__init__.py"))


def _enter_from(sources: PackedFiles, spec: str, file: str | None) -> Entrant:
    with tempfile.TemporaryDirectory(prefix="azul-") as folder:
        sources.unpack(Path(folder))
        sys.path.insert(0, folder)
        agent = enter(f"{Path(folder, file)}:{spec.rpartition(':')[2]}" if file else spec).agent
    agent.name = spec
    return Entrant(agent, spec, spec)
