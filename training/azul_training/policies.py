"""Between a policy's name, its torch module and its checkpoint."""

import contextlib
import traceback
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from azul_env.agents.checkpoint import Checkpoint, Tensors
from azul_env.agents.user import import_object
from azul_env.compiled.machine import Floats
from azul_env.encoding.observation import Mask
from azul_env.encoding.sections import observation_bounds
from azul_env.rules.setting import Setting
from azul_env.support.errors import AzulError, quote, suggest
from azul_training.ppo.config import Policy
from azul_training.ppo.move_policy import MovePolicy
from azul_training.runs.torch_threads import using_threads

TorchPolicy = MaskableActorCriticPolicy


def architecture_of(policy: Policy) -> dict[str, Any]:
    """What a checkpoint must say for its policy to be rebuilt."""
    if policy.name == "moves":
        return policy.model_dump(include={"name", "trunk", "head", "lookahead"})
    if policy.name == "mlp":
        return policy.model_dump(include={"name", "layers"})
    place, colon, name = policy.name.rpartition(":")
    if not colon:
        raise AzulError(
            f"policy.name is {quote(policy.name)}, which is not built in, nor a class such as "
            f"file.py:Name. {suggest(name, ['moves', 'mlp'])}"
        )
    if place.endswith(".py"):
        if not Path(place).expanduser().is_file():
            raise AzulError(f"policy.name needs the file {quote(place)}, which is not there.")
        place = str(Path(place).expanduser().resolve())
    return {"name": f"{place}:{name}", "options": policy.options}


def policy_class(
    architecture: Mapping[str, Any], setting: Setting
) -> tuple[type[TorchPolicy], dict[str, Any]]:
    """A class and its keyword arguments. A user's own class is imported."""
    options = {key: value for key, value in architecture.items() if key != "name"}
    if architecture["name"] == "moves":
        return MovePolicy, {"setting": setting, **options}
    if architecture["name"] == "mlp":
        return TorchPolicy, {"net_arch": options["layers"]}
    place, _, name = architecture["name"].rpartition(":")
    if place.endswith(".py") and not Path(place).is_file() and Path(Path(place).name).is_file():
        place = Path(place).name  # the project has moved, and is the current folder
    found = import_object(f"{place}:{name}")
    if not (isinstance(found, type) and issubclass(found, TorchPolicy)):
        name = quote(architecture["name"])
        raise AzulError(f"{name} is not a subclass of sb3-contrib's MaskableActorCriticPolicy.")
    return found, dict(options.get("options", {}))


@contextlib.contextmanager
def blaming(architecture: Mapping[str, Any]) -> Iterator[None]:
    """Turn what a user's own policy raises into one message, with their line if it has one."""
    place, is_users, name = architecture["name"].rpartition(":")
    try:
        yield
    except Exception as error:
        if not is_users or isinstance(error, AzulError):
            raise
        file = Path(place).name if place.endswith(".py") else f"{place.rpartition('.')[2]}.py"
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f" ({file}, line {at.lineno})" for at in frames if Path(at.filename).name == file]
        cause = f"{type(error).__name__}: {error}{''.join(lines[-1:])}"
        raise AzulError(f"The policy {name} raised {cause}") from error


def tensors_of(module: torch.nn.Module) -> Tensors:
    return {
        name: value.detach().cpu().numpy().copy() for name, value in module.state_dict().items()
    }


def load_tensors(module: torch.nn.Module, tensors: Tensors) -> None:
    try:
        module.load_state_dict({name: torch.tensor(value) for name, value in tensors.items()})
    except RuntimeError as error:
        cause = " ".join(str(error).split())[:300]
        raise AzulError(f"The stored weights do not fit the network. {cause}") from None


class TorchNetwork:
    """Any checkpoint's policy, run by torch. Only a user's own class needs this."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, setting = checkpoint, checkpoint.setting
        kind, options = policy_class(checkpoint.architecture, setting)
        observations = spaces.Box(*observation_bounds(setting), dtype=np.float32)
        # New weights draw random numbers.
        with torch.random.fork_rng(devices=[]), blaming(checkpoint.architecture):
            self._policy = kind(
                observations, spaces.Discrete(setting.num_actions), _no_rate, **options
            )
        load_tensors(self._policy, checkpoint.tensors)
        self._policy.set_training_mode(False)

    @torch.no_grad()
    def __call__(self, observations: Floats, masks: Mask) -> Floats:
        with using_threads(1), blaming(self._checkpoint.architecture):
            found: Any = self._policy.get_distribution(torch.from_numpy(observations), masks)
        return found.distribution.logits.numpy()

    def __reduce__(self) -> tuple[Any, ...]:
        return TorchNetwork, (self._checkpoint,)


def _no_rate(progress: float) -> float:
    return 0.0
