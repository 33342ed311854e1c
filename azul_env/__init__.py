"""Azul as a PettingZoo and Gymnasium environment. Importing this registers `Azul-v0` with both.

The names in `__init__.pyi` are the public interface. The subpackages are private.
"""

import os
import sys
from typing import Any

import lazy_loader

# The command limits BLAS with threadpoolctl, which cannot reach macOS's Accelerate. That reads
# this variable, which must be set before NumPy loads. Other programs' threads are left alone.
if "azul" in map(os.path.basename, sys.argv[:1]) or sys.orig_argv[1:3] == ["-m", "azul_env"]:
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")

from azul_env.envs.registration import register_envs
from azul_env.legacy.moved import serve_moved_modules
from azul_env.support.versions import package_version

# Each name is imported on first use, so that `azul --help` does not wait for numba.
_import, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register_envs()
serve_moved_modules()


def __getattr__(name: str) -> Any:
    return package_version() if name == "__version__" else _import(name)
