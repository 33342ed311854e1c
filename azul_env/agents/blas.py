"""NumPy's matrix products on one thread, since their rounding depends on the number of threads."""

import functools
from contextlib import AbstractContextManager

import numpy  # noqa: F401  # threadpoolctl finds only the libraries that are loaded
from threadpoolctl import ThreadpoolController

_libraries = functools.cache(ThreadpoolController)


def one_blas_thread() -> AbstractContextManager[object]:
    return _libraries().limit(limits=1, user_api="blas")
