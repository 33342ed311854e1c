"""What a config names outside itself: opponents, and weights to start from."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from azul_env.agents.checkpoint import Checkpoint, read_checkpoint, shipped_path
from azul_env.agents.networks import NETWORKS
from azul_env.agents.run_files import BEST, STATE_ARCHITECTURE, best_in
from azul_env.arena.entrants import Entrant, enter
from azul_env.search.value_network import VALUE_ARCHITECTURE
from azul_env.support.errors import AzulError, quote
from azul_training.policies import architecture_of
from azul_training.ppo.config import SELF, SNAPSHOTS, TrainConfig
from azul_training.runs.config_files import load_config


class Inputs(NamedTuple):
    opponents: Mapping[str, Entrant]  # by spec, for training and for the checkpoints' matches
    architecture: Mapping[str, Any]
    start: Checkpoint | None


def load_inputs(config: TrainConfig, allow_code: bool, *, is_begun: bool = False) -> Inputs:
    """A run that has begun no longer needs its `start_from`."""
    specs = [spec for spec in config.games_by_opponent() if spec not in (SELF, SNAPSHOTS)]
    specs += config.checkpoints.all_opponents
    opponents = {spec: enter(spec, allow_code=allow_code) for spec in dict.fromkeys(specs)}
    for opponent in opponents.values():
        opponent.agent.check(config.setting)
    starts = config.start_from is not None and not is_begun
    start = _starting_checkpoint(config) if starts else None
    return Inputs(opponents, architecture_of(config.policy), start)


def _starting_checkpoint(config: TrainConfig) -> Checkpoint:
    spec = config.start_from or ""
    path = shipped_path("ppo", config.setting) if spec == "ppo" else Path(spec).expanduser()
    checkpoint = read_checkpoint(best_in(path) if path.is_dir() else path)
    checkpoint.check(config.setting, quote(spec))
    if checkpoint.architecture["name"] in (STATE_ARCHITECTURE, VALUE_ARCHITECTURE):
        raise AzulError(f"start_from needs a policy, such as a run's {BEST}, not {quote(spec)}.")
    return checkpoint


def with_starting_policy(config: TrainConfig) -> TrainConfig:
    """The config, with a built-in checkpoint's architecture where it does not name its own."""
    if config.start_from is None:
        return config
    architecture = _starting_checkpoint(config).architecture
    if architecture["name"] not in NETWORKS:
        return config
    for key, value in architecture.items():
        if key in config.policy.model_fields_set and getattr(config.policy, key) != value:
            raise AzulError(
                f"The config has policy.{key} = {quote(getattr(config.policy, key))}, "
                f"but {quote(config.start_from)} has {quote(value)}."
            )
    return load_config(TrainConfig, config.model_dump() | {"policy": architecture})
