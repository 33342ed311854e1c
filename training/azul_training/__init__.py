"""Training for azul-env: the only package that imports torch.

The names that `__init__.pyi` imports are the public interface. The submodules are private.
"""

import importlib.util
from typing import Any

import lazy_loader

from azul_env.support.errors import AzulError

_import, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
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
    if name in __all__:
        require_train_extra()
    return _import(name)
