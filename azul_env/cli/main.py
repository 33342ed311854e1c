"""The `azul` command."""

import contextlib
import importlib
import io
import logging
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from azul_env.support.errors import AzulError
from azul_env.support.printing import printable
from azul_env.support.signals import stopping_as_on_ctrl_c
from azul_env.support.versions import package_version

_COMMANDS = (
    "train",
    "eval",
    "compare",
    "tournament",
    "engine",
    "watch",
    "play",
    "replay",
    "plot",
    "export",
    "dataset",
    "expert",
    "bench",
)
COMPILING = "Compiling for this machine. It takes some seconds, and is kept for later runs."
_BAD_INPUT, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    app = typer.Typer(
        help="Train, evaluate, watch and play Azul agents.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "token_normalize_func": str.lower},
    )
    app.callback()(_options)
    for name in _COMMANDS:
        module = importlib.import_module(f"azul_env.cli.{name}")
        app.command(name, cls=getattr(module, "Command", None))(module.command)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name need not fit the encoding
    try:
        with stopping_as_on_ctrl_c(), warnings.catch_warnings(), _telling_of_compilation():
            warnings.showwarning = lambda message, *_, **__: _tell("Warning:", str(message))
            try:
                app(args=argv, prog_name="azul")
            finally:
                _flush_output()
    except SystemExit as done:
        return done.code if isinstance(done.code, int) else int(done.code is not None)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        return _PIPE_CLOSED
    except AzulError as error:
        _tell("Error:", str(error))
        return _BAD_INPUT
    except OSError as error:
        _tell("Error:", f"{error.filename}: {error.strerror}." if error.filename else str(error))
        return _BAD_INPUT
    return 0


def _flush_output() -> None:
    """If the output is a closed pipe or a full disk, say so here and not again at exit."""
    try:
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        error.filename = "standard output"
        raise


def _print_version(asked: bool) -> None:
    if asked:
        print("azul", package_version())
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


@contextlib.contextmanager
def _telling_of_compilation() -> Iterator[None]:
    """Say so when the compiler first reports work, since it can be silent for many seconds."""
    log = logging.getLogger("azul_env.compiled")
    level = log.level

    def tell_once(_: logging.LogRecord) -> bool:
        log.setLevel(level)
        log.removeFilter(tell_once)
        with contextlib.suppress(OSError):
            print(COMPILING, file=sys.stderr)
        return False

    log.setLevel(logging.DEBUG)
    log.addFilter(tell_once)
    try:
        yield
    finally:
        log.setLevel(level)
        log.removeFilter(tell_once)


def _tell(label: str, message: str) -> None:
    print(label, "\n".join(map(printable, message.splitlines())), file=sys.stderr)
