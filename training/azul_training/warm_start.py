"""Starting a run from a checkpoint's weights."""

from pathlib import Path

from azul_env.agents.checkpoint import Checkpoint, read_checkpoint, shipped_path
from azul_env.agents.networks import NETWORKS
from azul_env.agents.run_folder import best_in
from azul_env.rules.errors import AzulError, quote
from azul_training.config import TrainConfig
from azul_training.config_files import load_config


def starting_checkpoint(config: TrainConfig) -> Checkpoint:
    spec = config.start_from or ""
    path = shipped_path("ppo", config.setting) if spec == "ppo" else Path(spec).expanduser()
    checkpoint = read_checkpoint(best_in(path) if path.is_dir() else path)
    checkpoint.check(config.setting, quote(spec))
    return checkpoint


def with_starting_policy(config: TrainConfig) -> TrainConfig:
    """The config, with a built-in checkpoint's architecture where it does not name its own."""
    if config.start_from is None:
        return config
    architecture = starting_checkpoint(config).architecture
    if architecture["name"] not in NETWORKS:
        return config
    for key, value in architecture.items():
        if key in config.policy.model_fields_set and getattr(config.policy, key) != value:
            raise AzulError(
                f"The config has policy.{key} = {quote(getattr(config.policy, key))}, "
                f"but {quote(config.start_from)} has {quote(value)}."
            )
    return load_config(TrainConfig, config.model_dump() | {"policy": dict(architecture)})
