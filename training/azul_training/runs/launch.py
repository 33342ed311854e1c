"""Starting a run in its folder, or going on with one."""

import contextlib
import datetime
import itertools
import json
import os
import platform
import sys
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, Generic, TypeVar

from azul_env import __version__
from azul_env.networks.checkpoint import BEST, LATEST
from azul_env.support.atomic import StrPath, check_writable, write_atomically
from azul_env.support.documents import read_json
from azul_env.support.errors import AzulError, quote
from azul_env.support.locks import FOLDER_LOCK, locked
from azul_env.support.printing import pasteable
from azul_training.runs import config_files
from azul_training.runs.config_files import Config, Overrides, Source, load_config

Loaded = TypeVar("Loaded")

CONFIG, RECORD, STATE = "config.yaml", "run.json", "state.safetensors"
_VERSION = 1
_LIBRARIES = ("numpy", "numba", "gymnasium", "torch", "stable-baselines3", "sb3-contrib")


@dataclass(frozen=True)
class Launch(Generic[Config]):
    config: Config
    folder: Path
    overrides: Mapping[str, Any]
    allow_code: bool
    is_new: bool
    is_recorded: bool = False  # by the sweep that it is part of

    def how_to_go_on(self, command: str) -> str:
        flag = " --allow-code" if self.config.code() else ""
        return f"Go on: azul {command} {pasteable(self.folder)} --resume{flag}"

    def check_resumable(self, needed: str, advice: str) -> None:
        """Without the file that says how far it is, a run would begin again over its results."""
        has_results = any((self.folder / name).exists() for name in (BEST, LATEST))
        if has_results and not (self.folder / needed).exists():
            name = quote(str(self.folder))
            raise AzulError(f"{name} has lost its {needed}, so it cannot resume. {advice}")

    def from_where_it_started(self, load: Callable[[], Loaded]) -> Loaded:
        """Load what the config names by relative paths: as at the start if that still works."""
        home = self.folder / str(_read_record(self.folder).get("started_in", Path.cwd()))
        if home.resolve() != Path.cwd():
            with contextlib.suppress(AzulError, OSError), contextlib.chdir(home):
                return load()
        return load()

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Be the folder's only writer."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with locked(self.folder):
            if self.is_new:
                _check_free(self.folder)
            for draft in self.folder.rglob(".*.tmp"):  # of a write that was killed
                draft.unlink()
            yield

    def record(self) -> None:
        """Write the config, and add this launch to the run's history."""
        if self.is_recorded:
            return
        record = _read_record(self.folder)
        record["overrides"] = self.overrides
        with contextlib.suppress(ValueError):  # on Windows, another drive has no relative path
            record.setdefault("started_in", os.path.relpath(Path.cwd(), self.folder.resolve()))
        versions: dict[str, str | None] = {"python": platform.python_version()}
        for name in ("azul-env", *_LIBRARIES):
            versions[name] = next((each.version for each in distributions(name=name)), None)
        launch = {
            "time": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            "command": [Path(sys.argv[0]).name, *sys.argv[1:]],
            "versions": versions,
        }
        record["launches"].append(launch)
        write_atomically(self.folder / CONFIG, config_files.dump_config(self.config))
        write_atomically(self.folder / RECORD, json.dumps(record, indent=1) + "\n")


def is_run(folder: object) -> bool:
    return isinstance(folder, str | os.PathLike) and os.path.isfile(Path(folder, CONFIG))  # noqa: PTH113


def default_folder(source: Source, resume: bool) -> Path:
    """The first free name of runs/NAME, runs/NAME-2 and so on; to resume, the last in use."""
    name = Path(source).stem if isinstance(source, str | os.PathLike) else "run"
    last = folder = Path("runs", name)
    numbers = itertools.count(2)
    while folder.exists():
        last, folder = folder, Path("runs", f"{name}-{next(numbers)}")
    return last if resume else folder


def plan_launch(
    kind: type[Config],
    source: Source | None,
    out: StrPath | None,
    overrides: Overrides,
    *,
    resume: bool,
    allow_code: bool,
) -> Launch[Config]:
    """What a command asks for: a new run, or the rest of one. It writes nothing."""
    changes = config_files.read_overrides(overrides)
    if resume and out is None and isinstance(source, str | os.PathLike) and is_run(source):
        source, out = None, source
    if source is None and (out is None or not resume):
        raise AzulError("Name a preset or a YAML file or, with --resume, a run folder.")
    folder = Path(out).expanduser() if out is not None else default_folder(source or {}, resume)
    if resume and is_run(folder):
        try:
            return _resumed(kind, source, folder, changes, allow_code)
        except AzulError:
            if not (source and _is_of_other_release(folder) and _is_alike(kind, source, folder)):
                raise
        launch = _resumed(kind, None, folder, changes, allow_code)
        message = "This run of another release differs from the preset, and keeps its own config."
        warnings.warn(message, stacklevel=2)
        return launch
    if source is None:
        raise AzulError(f"{quote(str(folder))} holds no run to resume.")
    config = config_files.new_config(kind, source, changes)
    _check_free(folder)
    if resume:
        message = f"{quote(str(folder))} holds no run yet, so this one starts anew."
        warnings.warn(message, stacklevel=2)
    return Launch(config, folder, changes, allow_code, is_new=True)


def _resumed(
    kind: type[Config], source: Source | None, folder: Path, changes: Any, allow_code: bool
) -> Launch[Config]:
    recorded, stored = _read_record(folder)["overrides"], load_config(kind, folder / CONFIG)
    asked, trusted = changes, set()
    if source is not None:  # code that the command itself names needs no leave
        given, implied, _ = kind.meaning_of(source, changes)
        trusted = load_config(kind, implied, given).code()
    _check_trusted(stored.code() - trusted, allow_code)
    if source is not None:
        asked = kind.meaning_of(source, recorded, stored.identity(), changes).given
    config, overrides = stored.changed(asked), {**recorded, **changes}
    _check_same_run(stored.model_dump(), config.model_dump(), config.may_change_on_resume)
    _check_trusted(config.code() - trusted, allow_code)
    return Launch(config, folder, overrides, allow_code, is_new=False)


def _is_of_other_release(folder: Path) -> bool:
    match _read_record(folder)["launches"]:
        case [{"versions": {"azul-env": str(version)}}, *_]:
            return version != __version__
    return False


def _is_alike(kind: type[Config], source: Source, folder: Path) -> bool:
    """Whether it names a preset for the run's setting and policy, which no release changes."""
    if not config_files.preset_named(source):
        return False
    given, implied, _ = kind.meaning_of(source, _read_record(folder)["overrides"])
    preset, stored = load_config(kind, implied, given), load_config(kind, folder / CONFIG)
    return (preset.setting, preset.identity()) == (stored.setting, stored.identity())


def _check_trusted(code: set[str], allow_code: bool) -> None:
    if code and not allow_code:
        raise AzulError(
            f"This run's config names the code {quote(min(code))}, and importing it runs it. "
            "If you trust it, pass --allow-code (in Python, allow_code=True)."
        )


def _check_same_run(old: Any, new: Any, free: Collection[str], key: str = "") -> None:
    if key in free or old == new:
        return
    if isinstance(old, dict) and old.keys() == new.keys():
        for name in old:
            _check_same_run(old[name], new[name], free, f"{key}.{name}" if key else name)
        return
    raise AzulError(
        f"This run has {key} = {quote(old)}, so it cannot resume with {quote(new)}. "
        f"Only {', '.join(free)} may change."
    )


def _check_free(folder: Path) -> None:
    if is_run(folder):
        raise AzulError(
            f"{quote(str(folder))} already holds a run. Go on with --resume, or give another --out."
        )
    paths = folder.iterdir() if folder.is_dir() else ()
    if not all(path.name == FOLDER_LOCK or path.match(".*.tmp") for path in paths):
        raise AzulError(f"{quote(str(folder))} is not empty. Give a new folder with --out.")
    check_writable(folder / CONFIG)


def _read_record(folder: Path) -> dict[str, Any]:
    path, name = folder / RECORD, quote(str(folder))
    if not path.exists():
        return {"format": "azul-run", "version": _VERSION, "overrides": {}, "launches": []}
    match record := read_json(path):
        case {"version": int(version)} if version > _VERSION:
            raise AzulError(f"{name} is a run of version {version}. Upgrade azul-env.")
        case {"overrides": dict(), "launches": list()}:
            return record
    raise AzulError(f"{quote(str(path))} is damaged. Remove it to go on without that history.")
