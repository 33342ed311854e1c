"""Training for azul-env: the only package that imports torch. Its submodules are private."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from azul_training.ppo.trainer import train
    from azul_training.vec_env import make_vec_env

__all__ = ["make_vec_env", "train"]

_HOMES = {"make_vec_env": "vec_env", "train": "ppo.trainer"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'azul_training' has no attribute {name!r}")
    from azul_training.extra import require_train_extra

    require_train_extra()
    return getattr(importlib.import_module(f"azul_training.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
