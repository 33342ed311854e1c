"""Training for azul-env: the only package that imports torch. Its submodules are private."""

import importlib.util
from typing import TYPE_CHECKING, Any

from azul_env.support.errors import AzulError

if TYPE_CHECKING:
    from azul_env.encoding.facts import NUM_FACTS
    from azul_training.networks.board import BoardNetwork
    from azul_training.policies import load_policy
    from azul_training.ppo.trainer import train
    from azul_training.runs.curves import plot
    from azul_training.sb3.policies import AfterstatePolicy, BoardPolicy
    from azul_training.sb3.self_play import SelfPlay
    from azul_training.sb3.vec_env import make_vec_env

__all__ = [
    "NUM_FACTS",
    "AfterstatePolicy",
    "BoardNetwork",
    "BoardPolicy",
    "SelfPlay",
    "load_policy",
    "make_vec_env",
    "plot",
    "train",
]

_HOMES = {
    "NUM_FACTS": "networks.afterstate",
    "AfterstatePolicy": "sb3.policies",
    "BoardNetwork": "networks.board",
    "BoardPolicy": "sb3.policies",
    "SelfPlay": "sb3.self_play",
    "load_policy": "policies",
    "make_vec_env": "sb3.vec_env",
    "plot": "runs.curves",
    "train": "ppo.trainer",
}
_EXTRA = ("torch", "sb3_contrib", "tensorboard", "matplotlib")


class MissingExtraError(AzulError, ImportError):
    pass


def require_train_extra() -> None:
    for module in _EXTRA:
        if importlib.util.find_spec(module) is None:
            raise MissingExtraError(
                f"This needs {module}, from the train extra. In a clone of azul-env, "
                'install it with: pip install ".[train]"'
            )


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'azul_training' has no attribute {name!r}")
    require_train_extra()
    return getattr(importlib.import_module(f"azul_training.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
