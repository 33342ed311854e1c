"""From an architecture, as a config or a checkpoint names it, to a torch module."""

import contextlib
import functools
import traceback
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from torch import nn

from azul_env.agents.user import import_object
from azul_env.encoding.games import Games, states_in
from azul_env.rules.setting import Setting
from azul_env.support.errors import AzulError, quote
from azul_training.networks.adapters import adapt
from azul_training.networks.afterstate import AfterstateNetwork
from azul_training.networks.board import BoardNetwork

Architecture = Mapping[str, Any]  # its "name" and its options. A user's class has those apart

NETWORKS: dict[str, Callable[..., nn.Module]] = {
    "afterstate": AfterstateNetwork,
    "board": functools.partial(BoardNetwork, critic="moves"),
}


def build_network(architecture: Architecture, setting: Setting) -> nn.Module:
    options = dict(architecture)
    if (name := options.pop("name")) in NETWORKS:
        return NETWORKS[name](*setting, **options)
    network = users_class(name)(*setting, **options.get("options", {}))
    if not any(each.requires_grad for each in network.parameters()):
        raise AzulError(f"{quote(name)} has no weights to train.")
    if any(map(nn.parameter.is_lazy, network.state_dict().values())):  # a first call shapes those
        adapt(network.eval(), setting).score(states_in(Games(1, *setting, seed=0)))
    return network


def users_class(spec: str) -> type[nn.Module]:
    place, _, name = spec.rpartition(":")
    if place.endswith(".py") and not Path(place).is_file() and Path(Path(place).name).is_file():
        place = Path(place).name  # the project has moved, and is the current folder
    found = import_object(f"{place}:{name}")
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise AzulError(
            f"{quote(spec)} is not a subclass of torch's nn.Module, "
            "nor of sb3-contrib's MaskableActorCriticPolicy."
        )
    return found


@contextlib.contextmanager
def reporting_user_errors(architecture: Architecture) -> Iterator[None]:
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
