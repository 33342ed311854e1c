"""The decorators of compiled code, and its cache.

Compiled code checks no bounds and allocates nothing: callers validate input and pass buffers.
It also runs as plain Python, under `NUMBA_DISABLE_JIT=1`.

Only this file uses numba's private parts, since no public option turns off reference counting or
ties one function's cache to other files. tests/compiled/test_numba_internals.py checks each part.
"""

import contextlib
import functools
import hashlib
import importlib.util
import inspect
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import overload

F = TypeVar("F", bound=Callable[..., Any])

# Without the runtime (`_nrt`), passing an array costs no reference counting.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINING = _OPTIONS | {"forceinline": True}
_IMPORT = re.compile(rb"^from (azul_(?:env|training)[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_VERSIONS: dict[Callable[..., Any], dict[Any, Any]] = {}  # of overloadable functions, by dtype
_log = logging.getLogger("azul_env.compiled")


def compiled(function: F) -> F:
    """A function for kernels to call. Called from Python, it runs as plain Python."""
    return _callable_from_kernels(function, _OPTIONS)


def inlined(function: F) -> F:
    """Like `compiled`, for a hot function that the optimiser would leave as a call.

    All that it calls is inlined too.
    """
    return _callable_from_kernels(function, _INLINING)


def overloadable(function: F) -> F:
    """Like `inlined`, for a function of a record. Other kinds of record may bring their own.

    `@version_of(function, dtype)` marks one. Kernels are compiled apart for each kind.
    """
    versions: dict[Any, Any] = {}

    @functools.wraps(function)
    def chosen(record: Any, *rest: Any) -> Any:
        return versions.get(record.dtype, function)(record, *rest)

    @overload(chosen, jit_options=_INLINING, strict=False)
    def implementation(record: Any, *_: Any) -> F:
        return versions.get(record.dtype, function)

    _VERSIONS[chosen] = versions
    return cast(F, chosen)


def version_of(function: Callable[..., Any], dtype: Any) -> Callable[[F], F]:
    return lambda version: _VERSIONS[function].setdefault(dtype, version)


def kernel(function: F) -> F:
    """An entry into compiled code. It is cached on disk, and releases the GIL."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    if not numba.config.DISABLE_JIT and not numba.config.BOUNDSCHECK:
        with contextlib.suppress(RuntimeError):  # nowhere to write: compile in each process
            dispatcher._cache = _Cache(function)
    return cast(F, dispatcher)


def _callable_from_kernels(function: F, options: dict[str, Any]) -> F:
    @overload(function, jit_options=options, strict=False)
    def implementation(*_: Any, **__: Any) -> F:
        _log.debug("Compiling %s.", function.__name__)  # the `azul` command listens for this
        return function

    return function


class _Cache(FunctionCache):
    """numba's cache, keyed on every source that a kernel can reach and not on its file alone.

    numba puts it beside the source or, in a read-only install, in the user's cache folder.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _sources_hash(Path(inspect.getfile(function)))
        self._cache_file._source_stamp = stamp
        self._stem = self._impl.filename_base
        self._current = f"{self._stem}.{stamp}."

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # a damaged cache, or one that names a class since removed
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        """The code's file is named for its sources, its signature and its processor.

        numba writes the index first, and only numbers the files. A process that is killed, or
        one on another machine that shares the folder, could leave an index to the wrong code.
        """
        with contextlib.suppress(Exception):  # such as a full disk; the code still runs
            target = repr((sig, data.codegen.magic_tuple(), numba.__version__))
            name = self._current + hashlib.sha256(target.encode()).hexdigest()[:8]
            self._cache_file._data_name_pattern = name + ".{number:d}.nbc"
            super().save_overload(sig, data)
            for path in Path(self.cache_path).glob(f"{self._stem}.*.nbc"):
                if not path.name.startswith(self._current):
                    path.unlink()


@functools.cache
def _sources_hash(path: Path) -> str:
    """A hash of a module and of all our modules that it imports, directly or not."""
    reached, waiting = {path}, [path]
    while waiting:
        imported = _read(waiting.pop())[1] - reached
        reached |= imported
        waiting += imported
    return hashlib.sha256(b"".join(sorted(_read(each)[0] for each in reached))).hexdigest()[:16]


@functools.cache
def _read(path: Path) -> tuple[bytes, set[Path]]:
    """A module's hash, and the files of our modules that it imports."""
    source = path.read_bytes()
    imported = set()
    for module, names in _IMPORT.findall(source):
        package, *submodules = module.decode().split(".")
        spec: Any = importlib.util.find_spec(package)
        target = Path(spec.origin).parent.joinpath(*submodules)
        if target.is_dir():
            stems = "__init__", *re.findall(r"\w+", names.decode())
            imported |= {target / f"{stem}.py" for stem in stems}
        else:
            imported.add(target.with_suffix(".py"))
    return hashlib.sha256(source).digest(), {each for each in imported if each.is_file()}
