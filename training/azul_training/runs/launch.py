"""What a command asks for: a new run, or the rest of one. Nothing is written here."""

import os
import shlex
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic

from azul_env.support.atomic import StrPath
from azul_env.support.errors import AzulError, quote
from azul_training.runs.config_files import Overrides, Source, load_config, read_overrides
from azul_training.runs.run_folder import CONFIG, check_free, default_folder, is_run, read_record
from azul_training.runs.schema import Config, Section


@dataclass(frozen=True)
class Launch(Generic[Config]):
    config: Config
    folder: Path
    overrides: Mapping[str, Any]
    is_new: bool

    def how_to_go_on(self, command: str) -> str:
        flag = " --allow-code" if self.config.code() else ""
        return f"Go on: azul {command} {shlex.quote(str(self.folder))} --resume{flag}"


def plan_launch(
    kind: type[Config],
    source: Source | None,
    out: StrPath | None,
    overrides: Overrides,
    *,
    resume: bool,
    allow_code: bool,
    complete: Callable[[Config], Config] = lambda config: config,
) -> Launch[Config]:
    """`complete` fills in a new run's config from the files that it names."""
    changes = read_overrides(overrides)
    if resume and out is None and isinstance(source, str | os.PathLike) and is_run(source):
        source, out = None, source
    if source is None and (out is None or not resume):
        raise AzulError("Name a preset or a YAML file or, with --resume, a run folder.")
    folder = Path(out).expanduser() if out is not None else default_folder(source or {}, resume)
    if resume and is_run(folder):
        return _resumed(kind, source, folder, changes, allow_code)
    if source is None:
        raise AzulError(f"{quote(str(folder))} holds no run to resume.")
    config = complete(load_config(kind, source, changes))
    check_free(folder)
    if resume:
        warnings.warn(
            f"{quote(str(folder))} holds no run yet, so this one starts anew.", stacklevel=2
        )
    return Launch(config, folder, changes, is_new=True)


def _resumed(
    kind: type[Config], source: Source | None, folder: Path, changes: Any, allow_code: bool
) -> Launch[Config]:
    overrides = {**read_record(folder)["overrides"], **changes}
    stored, trusted = load_config(kind, folder / CONFIG), set()
    if source is None:
        config = load_config(kind, folder / CONFIG, changes)
    else:
        asked = load_config(kind, source, overrides)
        config = load_config(kind, stored.model_dump() | _given(asked, stored))
        trusted = load_config(kind, source, changes).code()
    _check_same_run(stored.model_dump(), config.model_dump(), config.may_change_on_resume)
    if (code := config.code() - trusted) and not allow_code:
        raise AzulError(
            f"This run's config names the code {quote(min(code))}, and importing it runs it. "
            "If you trust it, pass --allow-code (in Python, allow_code=True)."
        )
    return Launch(config, folder, overrides, is_new=False)


def _given(asked: Section, stored: Section) -> dict[str, Any]:
    """The stored values, with those that were asked for in so many words laid over them."""
    values = {}
    for name in asked.model_fields_set:
        value, old = getattr(asked, name), getattr(stored, name)
        values[name] = old.model_dump() | _given(value, old) if isinstance(old, Section) else value
    return values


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
