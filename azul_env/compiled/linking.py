"""Calls from one compiled function to another, at a lower cost in compile time than numba's own.

numba optimises each function with all that it calls and makes machine code of it, at every level
of the calls, and again for each kind of caller. Here a function is translated once for its
arguments' types, and only the kernel that it is linked into is optimised and made machine code.
"""

import functools
import inspect
import logging
import re
from collections.abc import Callable, Iterator
from typing import Any

from llvmlite.binding import ModuleRef, parse_assembly
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Flags, compile_internal
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, type_callable

_log = logging.getLogger("azul_env.compiled")
_SHARED = re.compile(r"^define linkonce_odr (.*) \{$", re.MULTILINE)


def make_callable(function: Callable[..., Any], *, inline: bool) -> None:
    """Let compiled code call a function. All that an inlined function calls is inlined too."""

    @functools.cache
    def translated(*arguments: Any) -> Any:
        _log.debug("Compiling %s.", function.__name__)
        flags = Flags()
        flags.nrt, flags.error_model, flags.forceinline = False, "numpy", inline
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        typing, target = cpu_target.typing_context, cpu_target.target_context
        library = (_Inlined if inline else _Linked)(target.codegen(), function.__name__)
        omitted = list(inspect.signature(function).parameters.values())[len(arguments) :]
        arguments += tuple(types.Omitted(each.default) for each in omitted)
        return compile_internal(typing, target, library, function, arguments, None, flags, {})

    @functools.wraps(function)
    def result_type(*arguments: Any) -> Any:
        return translated(*arguments).signature.return_type

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        callee = translated(*signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, arguments)

    type_callable(function)(lambda _: result_type)
    lower_builtin(function, types.VarArg(types.Any))(call)


class _Definitions(ModuleRef):
    """A module that hides what it only declares, for each of which numba would set up passes."""

    @property
    def functions(self) -> Iterator[Any]:
        return (each for each in super().functions if not each.is_declaration)


class _Linked(JITCodeLibrary):
    """A function's LLVM code, with that of the functions that it calls. It never runs alone."""

    def _optimize_functions(self, module: ModuleRef) -> None:
        module.__class__ = _Definitions
        super()._optimize_functions(module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Inlined(_Linked):
    _final_module: Any

    def _optimize_final_module(self) -> None:
        """Its copies of the functions that it calls become its own, so that others keep theirs."""
        text = _SHARED.sub(r"define internal \1 alwaysinline {", str(self._final_module))
        self._final_module = parse_assembly(text)  # llvmlite 0.44 cannot add the attribute itself
