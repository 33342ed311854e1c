"""Choosing, claiming and describing the folder of a run."""

import contextlib
import datetime
import importlib.metadata
import itertools
import json
import os
import platform
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import filelock

from azul_env.agents.run_files import BEST, LATEST
from azul_env.support.atomic import check_writable, write_atomically
from azul_env.support.documents import read_json
from azul_env.support.errors import AzulError, quote
from azul_training.runs.config_files import Source, dump_config
from azul_training.runs.schema import Section

Loaded = TypeVar("Loaded")

CONFIG, RECORD, STATE = "config.yaml", "run.json", "state.safetensors"
_LOCK = ".lock"
_VERSION = 1
_LIBRARIES = (
    "azul-env",
    "numpy",
    "numba",
    "gymnasium",
    "torch",
    "stable-baselines3",
    "sb3-contrib",
)


def is_run(folder: object) -> bool:
    return isinstance(folder, str | os.PathLike) and os.path.isfile(Path(folder, CONFIG))  # noqa: PTH113


def default_folder(source: Source, resume: bool) -> Path:
    """The first free name of runs/NAME, runs/NAME-2 and so on; to resume, the last in use."""
    name = Path(source).stem if isinstance(source, str | os.PathLike) else "run"
    folders = (Path("runs", f"{name}-{number}") for number in itertools.count(2))
    last = Path("runs", name)
    if not last.exists():
        return last
    while (folder := next(folders)).exists():
        last = folder
    return last if resume else folder


def check_free(folder: Path) -> None:
    if is_run(folder):
        raise AzulError(
            f"{quote(str(folder))} already holds a run. Go on with --resume, or give another --out."
        )
    if folder.is_dir() and not all(map(_is_leftover, folder.iterdir())):
        raise AzulError(f"{quote(str(folder))} is not empty. Give a new folder with --out.")
    check_writable(folder / CONFIG)


def check_resumable(folder: Path, needed: str, advice: str) -> None:
    """Without the file that says how far it is, a run would begin again over its own results."""
    if not (folder / needed).exists() and any((folder / name).exists() for name in (BEST, LATEST)):
        raise AzulError(
            f"{quote(str(folder))} has lost its {needed}, so it cannot resume. {advice}"
        )


@contextlib.contextmanager
def claimed(folder: Path, *, new: bool) -> Iterator[None]:
    """Be the folder's only writer. The system frees the lock when the process dies."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / _LOCK, timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise AzulError(f"Another process is writing to {quote(str(folder))}.") from None
    try:
        if new:
            check_free(folder)
        for draft in folder.rglob(".*.tmp"):  # of a write that was killed
            draft.unlink()
        yield
    finally:
        lock.release()


def record_launch(folder: Path, config: Section, overrides: Mapping[str, Any]) -> None:
    record = read_record(folder)
    record["overrides"] = overrides
    with contextlib.suppress(ValueError):  # on Windows, another drive has no relative path
        record.setdefault("started_in", os.path.relpath(Path.cwd(), folder.resolve()))
    record["launches"].append(
        {
            "time": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            "command": [Path(sys.argv[0]).name, *sys.argv[1:]],
            "versions": {"python": platform.python_version(), **dict(map(_version, _LIBRARIES))},
        }
    )
    write_atomically(folder / CONFIG, dump_config(config))
    write_atomically(folder / RECORD, json.dumps(record, indent=1) + "\n")


def from_where_it_started(folder: Path, load: Callable[[], Loaded]) -> Loaded:
    """Load what a run's config names by relative paths: as at its start if that still works."""
    home = folder / str(read_record(folder).get("started_in", Path.cwd()))
    if home.resolve() != Path.cwd():
        with contextlib.suppress(AzulError, OSError), contextlib.chdir(home):
            return load()
    return load()


def read_record(folder: Path) -> dict[str, Any]:
    path = folder / RECORD
    if not path.exists():
        return {"format": "azul-run", "version": _VERSION, "overrides": {}, "launches": []}
    match record := read_json(path):
        case {"version": int(version)} if version > _VERSION:
            raise AzulError(
                f"{quote(str(folder))} is a run of version {version}. Upgrade azul-env."
            )
        case {"overrides": dict(), "launches": list()}:
            return record
    raise AzulError(f"{quote(str(path))} is damaged. Remove it to go on without that history.")


def _is_leftover(path: Path) -> bool:
    return path.name == _LOCK or path.match(".*.tmp")


def _version(library: str) -> tuple[str, str | None]:
    try:
        return library, importlib.metadata.version(library)
    except importlib.metadata.PackageNotFoundError:
        return library, None
