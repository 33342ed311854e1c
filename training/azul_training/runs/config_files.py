"""What configs are made of, and how a preset, a file or a mapping, with overrides, becomes one."""

import os
import re
import warnings
from collections.abc import Iterable, Mapping
from decimal import Decimal
from importlib import resources
from pathlib import Path
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    Self,
    TypeVar,
    get_args,
    get_origin,
)

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator
from pydantic_core import ErrorDetails, to_jsonable_python

from azul_env.rules.game import Game
from azul_env.rules.setting import Setting
from azul_env.support.documents import Grouped, dump_yaml, parse_yaml, read_yaml
from azul_env.support.errors import AzulError, quote, suggest

Source = str | os.PathLike[str] | Mapping[str, Any]
Overrides = Iterable[str] | Mapping[str, Any] | None

_VERSION = 1
_HOW_TO_WRITE = {
    "int_parsing": " Write it as in 1500000, 1_500_000, 1.5e6 or 1.5M.",
    "float_parsing": " Write it as in 0.0003 or 3e-4.",
    "string_type": " Text that looks like a number needs quotes or, for a path, ./ before it.",
}
_MULTIPLES = {"k": 10**3, "m": 10**6, "b": 10**9, "g": 10**9}
_SHORT = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?([kmbg])", re.IGNORECASE)
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}([,.'\s])[0-9]{3}(?:\1[0-9]{3})*")


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"It should be a number, not {value}.")
    return value


def _as_typed(value: Any) -> Any:
    """A whole number as people write one: `10M`, `300k` or `1,000,000`."""
    if isinstance(value, Grouped):
        advice = f"For thousands, write {value.text.replace('.', '_')}."
        if not value.is_integer():
            raise ValueError(f"It should be a whole number. {advice}")
        warnings.warn(f"{value.text} is read as {value:.0f}. {advice}", stacklevel=2)
    elif isinstance(value, str) and (short := _SHORT.fullmatch(value)):
        return Decimal(short[1]) * _MULTIPLES[short[2].lower()]
    elif isinstance(value, str) and _THOUSANDS.fullmatch(value):
        return re.sub(r"\D", "", value)
    return _not_a_flag(value)


def _in_lower_case(word: Any) -> Any:
    return word.lower() if isinstance(word, str) else word


Whole = Annotated[int, Field(ge=0, lt=2**63), BeforeValidator(_as_typed)]
Count = Annotated[int, Field(ge=1, lt=2**63), BeforeValidator(_as_typed)]
Real = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_not_a_flag)]
Fraction = Annotated[Real, Field(le=1)]


class ConfigSection(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
    renamed_keys: ClassVar[Mapping[str, str]] = {}  # old names, which are still read


class Meaning(NamedTuple):
    given: dict[str, Any]  # the keys that a source and its overrides set
    implied: dict[str, Any]  # defaults that hold for them, in place of the schema's
    warning: str | None = None


class RunConfig(ConfigSection):
    """The top of a config."""

    may_change_on_resume: ClassVar[tuple[str, ...]] = ()
    foreign_keys: ClassVar[Mapping[str, str]] = {}  # keys that give away another command's config

    num_players: Annotated[Whole, Field(ge=2, le=4)] = Field(2, description="2, 3 or 4")
    wall: str = Field("coloured", description="`coloured` or `grey`")
    optimiser: Annotated[Literal["adam", "soap"], BeforeValidator(_in_lower_case)] = Field(
        "adam", description="`adam` or `soap`"
    )

    @field_validator("wall")
    @classmethod
    def _known_wall(cls, wall: str) -> str:
        return Setting.checked(2, wall).wall

    @property
    def setting(self) -> Setting:
        return Setting(self.num_players, self.wall)

    def code(self) -> set[str]:
        """The users' code that the config names."""
        return set()

    @classmethod
    def meaning_of(cls, source: Source, *changes: Mapping[str, Any]) -> Meaning:
        """What a user asks for, where later changes win. This may import the code they name."""
        return Meaning(merged(cls, read_values(source), *changes), {})

    def identity(self) -> dict[str, Any]:
        """The overrides that make a source mean again what it meant when this run began."""
        return {}

    def changed(self, values: Mapping[str, Any]) -> Self:
        return load_config(type(self), self.model_dump(), values)

    def completed(self) -> Self:
        """For a new run: the config, filled in from the files that it names."""
        return self


Config = TypeVar("Config", bound=RunConfig)


def presets() -> dict[str, Path]:
    folder = Path(str(resources.files("azul_training.presets")))
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def preset_named(source: Source | None) -> Path | None:
    """The preset that a name or a path stands for. An existing path wins over another case."""
    if not isinstance(source, str | os.PathLike):
        return None
    name, known = os.fspath(source), presets()
    if name in known or not os.path.exists(name):  # noqa: PTH110  (this one never raises)
        return known.get(name.lower()) if isinstance(source, str) else None
    return next((path for path in known.values() if path.samefile(name)), None)


def new_config(kind: type[Config], source: Source, overrides: Overrides = ()) -> Config:
    """The whole config of a new run."""
    given, implied, warning = kind.meaning_of(source, read_overrides(overrides))
    config = load_config(kind, implied, given).completed()
    if warning:
        warnings.warn(warning, stacklevel=2)
    return config


def load_config(kind: type[Config], source: Source, overrides: Overrides = ()) -> Config:
    """A config as it is written, with the schema's defaults."""
    values = merged(kind, read_values(source), read_overrides(overrides))
    for key, command in kind.foreign_keys.items():
        if key in values:
            raise AzulError(f"The config has the key {key!r}, so it is for `azul {command}`.")
    version = values.pop("version", _VERSION)
    if version != _VERSION:
        raise AzulError(
            f"The config has version {quote(version)}, and this release reads version {_VERSION}."
        )
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problems = [_describe(kind, problem) for problem in error.errors()[:5]]
        raise AzulError("\n".join(problems)) from None


def read_overrides(overrides: Overrides) -> dict[str, Any]:
    """`overrides` are texts such as `ppo.envs=64`, or a mapping from such keys to values."""
    if isinstance(overrides, Mapping):
        return _plain(overrides)
    values = {}
    for text in [overrides] if isinstance(overrides, str) else overrides or ():
        key, equals, value = text.partition("=")
        if not equals or not key.strip():
            raise AzulError(f"An override looks like ppo.envs=64, not like {quote(text)}.")
        values[key.strip()] = parse_yaml(value, name=f"The value of {quote(key)}")
    return values


def dump_config(config: ConfigSection) -> str:
    """Every key, so that a later change of a default does not change a stored run."""
    values = {"version": _VERSION, **config.model_dump()}
    return dump_yaml(values)


def read_values(source: Source) -> dict[str, Any]:
    if isinstance(source, Mapping):
        return _plain(source)
    if not isinstance(source, str | os.PathLike):
        raise AzulError(f"A config is a preset's name, a path or a mapping, not {quote(source)}.")
    path, name = preset_named(source), os.path.expanduser(source)  # noqa: PTH111
    if path is None and not os.path.exists(name):  # noqa: PTH110
        raise AzulError(f"{quote(name)} is not a preset or a file. {suggest(name, presets())}")
    if path is None and Path(name).is_dir():
        raise AzulError(
            f"{quote(name)} is a folder, not a config. "
            "To go on with a run, give its folder and --resume, and no --out."
        )
    values = read_yaml(path or name)
    if not isinstance(values, dict):
        raise AzulError(f"{quote(name)} must hold keys and values, as in `steps: 1e6`.")
    return values


def _plain(value: Any) -> Any:
    """A copy in the types that YAML has, so that a stored config says the same."""
    if isinstance(value, Mapping):
        return {_plain(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Game):
        return value.to_text()
    is_device = (type(value).__module__, type(value).__name__) == ("torch", "device")
    return str(value) if isinstance(value, Path) or is_device else value


def merged(kind: type[ConfigSection], *layers: Mapping[Any, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in (item for layer in layers for item in layer.items()):
        _override(kind, values, key, value)
    return values


def _override(kind: type[ConfigSection], values: dict[str, Any], key: Any, value: Any) -> None:
    """Set a key, which may have dots. A section's other keys keep their values."""
    key = kind.renamed_keys.get(key, key)
    name, dot, rest = key.partition(".") if isinstance(key, str) else (key, "", "")
    field, section = kind.model_fields.get(name), _section_at(kind, [name])
    listed = None if section else _section_at(kind, [name], into_lists=True)
    if value is None and field and not dot and (section or isinstance(field.default, dict)):
        value = {} if section else field.default  # all its keys are commented out
    if listed and isinstance(value, list) and not dot:
        value = [merged(listed, each) if isinstance(each, dict) else each for each in value]
    if field is None or not (dot or (section and isinstance(value, dict))):
        values[key] = value
        return
    inner = values.setdefault(name, {} if section else to_jsonable_python(field.default))
    place, dot_again, deeper = rest.partition(".")
    if isinstance(inner, list) and listed:
        item = dict(zip(map(str, range(len(inner))), inner, strict=True)).get(place)
        if not (dot_again and isinstance(item, dict)):
            raise AzulError(
                f"{quote(key)} cannot be set. Give a place from 0 to {len(inner) - 1} and a key, "
                f"as in {name}.0.{next(iter(listed.model_fields))}."
            )
        _override(listed, item, deeper, value)
    elif not isinstance(inner, dict):
        raise AzulError(f"{name} has no keys of its own, so {quote(key)} cannot be set.")
    elif section:
        for inner_key, inner_value in ({rest: value} if dot else value).items():
            _override(section, inner, inner_key, inner_value)
    else:  # a plain mapping, whose keys may hold dots
        inner[rest] = value


def _section_at(
    kind: type[ConfigSection], path: Iterable[Any], *, into_lists: bool = False
) -> type[ConfigSection] | None:
    for name in path:
        if isinstance(name, int):  # a place in a list of sections
            continue
        inner = kind.model_fields[name].annotation if name in kind.model_fields else None
        if into_lists and get_origin(inner) is list:
            (inner,) = get_args(inner)
        if not (isinstance(inner, type) and issubclass(inner, ConfigSection)):
            return None
        kind = inner
    return kind


def _keys(kind: type[ConfigSection]) -> list[str]:
    keys = []
    for name in kind.model_fields:
        section = _section_at(kind, [name])
        keys += [name, *(f"{name}.{key}" for key in (_keys(section) if section else ()))]
    return keys


def _describe(kind: type[ConfigSection], problem: ErrorDetails) -> str:
    *path, last = problem["loc"] or ("",)
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] in ("extra_forbidden", "invalid_key"):
        elsewhere = [each for each in _keys(kind) if each.rpartition(".")[2] == last]
        near = suggest(last, (_section_at(kind, path, into_lists=True) or kind).model_fields)
        if elsewhere:
            near = f"Did you mean {elsewhere[0]!r}?"
        return f"The config has an unknown key {quote(key)}. {near}"
    if problem["type"] == "value_error":
        return f"{key and f'In {key}: '}{problem['ctx']['error']}"
    message = "It should hold keys" if problem["type"] == "model_type" else problem["msg"]
    advice = _HOW_TO_WRITE.get(problem["type"], "")
    return f"In {key}: {message.replace('Input', 'It')}, not {quote(problem['input'])}.{advice}"
