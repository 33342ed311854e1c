"""The private parts of numba that compiled/ uses. Pass these before raising numba's cap."""

import contextlib

import numba
import numpy as np
import pytest
from numba.core.caching import FunctionCache

from azul_env.compiled.jit import kernel

CHANGED = f"numba {numba.__version__} has changed {{}}. Adapt azul_env/compiled."


def first(numbers):
    return numbers[0]


@pytest.mark.parametrize(
    "part",
    [
        "_cache_file._source_stamp",
        "_cache_file._data_name_pattern",
        "_impl.filename_base",
        "cache_path",
        "flush",
        "load_overload",
        "save_overload",
    ],
)
def test_the_cache_has_the_parts_that_we_use(part):
    found = FunctionCache(first)
    for name in part.split("."):
        assert hasattr(found, name), CHANGED.format(f"FunctionCache.{part}")
        found = getattr(found, name)


def test_a_dispatcher_keeps_its_cache_where_we_replace_it():
    cache = getattr(numba.njit(cache=True)(first), "_cache", None)
    assert isinstance(cache, FunctionCache), CHANGED.format("Dispatcher._cache")


def test_kernels_run_without_the_runtime_that_allocates_and_counts_references():
    def allocate():
        return np.empty(1).size

    assert numba.njit(allocate)() == 1
    with contextlib.suppress(numba.TypingError):
        kernel(allocate)()
        pytest.fail(CHANGED.format("the option _nrt"))
