"""A clear message where the `train` extra is not installed."""

import importlib.util

from azul_env.support.errors import AzulError

_MODULES = ("torch", "sb3_contrib", "tensorboard", "matplotlib", "filelock")


class MissingExtraError(AzulError, ImportError):
    pass


def require_train_extra(modules: tuple[str, ...] = _MODULES) -> None:
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise MissingExtraError(
                f"This needs {module}, from the train extra. In a clone of azul-env, "
                'install it with: pip install ".[train]"'
            )
