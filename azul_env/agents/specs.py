"""From a spec, such as `search:ms=100`, to an agent."""

import contextlib
import importlib
import math
import os
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from azul_env.agents.protocol import Agent, BatchAgent
from azul_env.agents.user import Origin, adopt, stock_models
from azul_env.support.errors import AzulError, one_of, quote, suggest


class _BuiltIn(NamedTuple):
    """An agent's class, named so that only the agents in use are imported."""

    module: str  # in azul_env
    name: str
    options: tuple[str, ...] = ()


BUILT_IN = {
    "random": _BuiltIn("agents.random_bot", "RandomBot"),
    "greedy": _BuiltIn("agents.greedy", "GreedyBot"),
    "heuristic": _BuiltIn("agents.heuristic", "HeuristicBot"),
    "search": _BuiltIn("agents.search", "SearchBot", ("nodes", "ms")),
    "ppo": _BuiltIn("agents.policy_agent", "ShippedAgent", ("temperature",)),
    "expert": _BuiltIn("agents.expert", "Expert", ("nodes", "ms")),
    "moves": _BuiltIn("legacy.moves.agent", "ShippedMovesAgent", ("temperature",)),
}
LADDER = ("random", "greedy", "heuristic", "search", "ppo", "expert")
_STOCK_OPTIONS = ("temperature", "vecnormalize")
_IMPORT = re.compile(r"(.+\.py|[\w.]+):\w+")
_ENGINE = re.compile(r"cmd:(?!(temperature|vecnormalize|nodes|ms)=)")  # those follow a path
LEVEL = re.compile(r"level:([0-9]{1,9})", re.IGNORECASE)


def load_agent(
    spec: str | os.PathLike[str], seed: int | None = None, *, allow_code: bool = False
) -> Agent:
    """The agent that a spec names: a built-in, a `cmd:`, an existing path or an import.

    `allow_code` lets a checkpoint import the policy class that it names, and SB3 unpickle a .zip.
    """
    if not isinstance(spec, str | os.PathLike):
        raise AzulError(f"An agent's spec is a text or a path, not {quote(spec)}.")
    return batch_agent(spec, seed=seed, allow_code=allow_code)


def batch_agent(agent: Any, *, seed: int | None = None, allow_code: bool = False) -> BatchAgent:
    """A spec, an agent or a function from game to move, ready to play many games at once."""
    if isinstance(agent, os.PathLike):
        return _from_path(Path(agent).expanduser(), "", os.fspath(agent), seed, allow_code)
    if not isinstance(agent, str):
        return adopt(agent, seed=seed)

    name, _, options = (agent := plain_spec(agent)).partition(":")
    if level := LEVEL.fullmatch(agent):
        from azul_env.agents.levels import LevelBot

        return LevelBot(int(level[1]), seed)
    if is_built_in(agent):
        kind = BUILT_IN[name]
        built = getattr(importlib.import_module(f"azul_env.{kind.module}"), kind.name)
        return _named(built(seed, **_read_options(name, options, kind.options)), agent)
    if is_engine(agent):
        from azul_env.agents.engines.engine import Engine

        engine = Engine(agent, Path.cwd(), seed)
        engine.meet()
        return engine
    path, options = split_path(agent)
    if path is not None:
        return _from_path(path, options, agent, seed, allow_code)
    if is_import(agent):
        origin = Origin.of(agent)
        return adopt(origin.load(), agent, seed, origin)
    is_zip = split_path(f"{agent}.zip")[0] is not None  # SB3 adds that by itself
    known = [*BUILT_IN, *(f"level:{number}" for number in range(1, 9))]
    advice = f"Did you mean {quote(f'{agent}.zip')}?" if is_zip else suggest(name, known)
    raise AzulError(
        f"{quote(agent)} is not a built-in agent, an existing path, an import such as "
        f"file.py:name, or a program such as cmd:./engine. {advice}"
    )


def is_built_in(spec: str) -> bool:
    """The ladder and the levels come first. `PPO` and `moves` yield to a path or an import."""
    name = spec.partition(":")[0]
    if name in LADDER or LEVEL.fullmatch(spec):
        return True
    return name.lower() in BUILT_IN and not (split_path(spec)[0] or _IMPORT.fullmatch(spec))


def plain_spec(spec: str) -> str:
    """The spec in lower case, if it is a built-in agent's."""
    return spec.lower() if is_built_in(spec) else spec


def runs_code(spec: str) -> bool:
    """Whether loading this spec would run a user's code. A stored file needs leave for that."""
    return is_import(spec) or is_engine(spec)


def is_engine(spec: str) -> bool:
    return bool(_ENGINE.match(spec)) and not os.path.exists(spec)  # noqa: PTH110


def is_import(spec: str) -> bool:
    is_taken = is_built_in(spec) or is_engine(spec) or split_path(spec)[0]
    return not is_taken and bool(_IMPORT.fullmatch(spec))


def split_path(spec: str) -> tuple[Path | None, str]:
    """The existing file or folder that a spec names, if any, and the options after it."""
    if is_engine(spec):  # even beside a folder named cmd, as Go projects have
        return None, ""
    colon = spec.partition("vecnormalize=")[0].rfind(":")  # that path may have a drive's colon
    for place, options in ((spec, ""), (spec[: max(colon, 0)], spec[colon + 1 :])):
        path = os.path.expanduser(place)  # noqa: PTH111  (these two never raise)
        if os.path.exists(path) and not (options and place.endswith(".py")):  # noqa: PTH110
            return Path(path), options
    return None, ""


def _from_path(path: Path, options: str, name: str, seed: int | None, code: bool) -> BatchAgent:
    from azul_env.agents.expert import EXPERTS, expert_for
    from azul_env.agents.policy_agent import CheckpointAgent, OnnxAgent
    from azul_env.networks.checkpoint import BEST, LATEST, STATE_ARCHITECTURE, read_best
    from azul_env.networks.onnx import read_onnx

    if path.suffix == ".py":
        raise AzulError(f"Say which agent in {quote(str(path))} to play, as in {path.name}:name.")
    if path.suffix.lower() == ".zip" or (path.is_file() and _is_sb3s(path)):
        chosen = _read_options("a MaskablePPO model", options, _STOCK_OPTIONS)
        if not code:
            raise AzulError(
                f"SB3 unpickles {quote(str(path))} to load it, which can run any code. If you "
                "trust it, pass --allow-code (in Python, load_agent(path, allow_code=True))."
            )
        return stock_models().load_stock_agent(path, name, seed, **chosen)
    if path.suffix.lower() == ".onnx" and not path.is_dir():
        chosen = _read_options("an ONNX file", options, BUILT_IN["ppo"].options)
        return OnnxAgent(read_onnx(path), name, seed, **chosen)
    checkpoint = read_best(path)
    if checkpoint.architecture["name"] == STATE_ARCHITECTURE:
        raise AzulError(f"This is a run's training state. Play its {BEST} or its {LATEST}.")
    if checkpoint.architecture["name"] in EXPERTS:
        budget = _read_options("a value network", options, BUILT_IN["expert"].options)
        return _named(expert_for(checkpoint, seed, **budget), name)
    chosen = _read_options("a checkpoint", options, BUILT_IN["ppo"].options)
    return _named(CheckpointAgent(checkpoint, seed, allow_code=code, **chosen), name)


def _is_sb3s(path: Path) -> bool:
    """SB3 adds no .zip to a name that has a dot, such as ppo_lr0.001."""
    with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return "policy.pth" in archive.namelist()
    return False


def _named(agent: BatchAgent, name: str) -> BatchAgent:
    agent.name = name
    return agent


def _read_options(owner: str, text: str, known: tuple[str, ...]) -> Mapping[str, Any]:
    if text and not known:
        raise AzulError(f"{owner} takes no options, but got {quote(text)}.")
    options: dict[str, Any] = {}
    for option in text.split(",") if text else ():
        key, _, value = option.partition("=")
        key = one_of(f"option of {owner}:", key.strip(), known)
        if key in options:
            raise AzulError(f"The option {key} of {owner} is given twice.")
        if key == "vecnormalize":  # a path
            options[key] = value
            continue
        try:
            options[key] = float(value)
        except ValueError:
            options[key] = math.nan
        if not 0 <= options[key] < math.inf:
            raise AzulError(f"The option {key} must be a number of 0 or more, not {quote(value)}.")
    return options
