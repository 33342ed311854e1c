"""The public interface as lines of text. Run this file to print it, for a release's sample."""

import contextlib
import inspect
import io
import re

import azul_env
import azul_training
from azul_env.cli.main import main


def python_lines(package):
    """Each exported name, each public member of a class, and each of their arguments."""
    for name in package.__all__:
        thing, path = getattr(package, name), f"{package.__name__}.{name}"
        yield from _lines_of(path, thing)
        for member in vars(thing) if inspect.isclass(thing) else ():
            if not member.startswith("_"):
                yield from _lines_of(f"{path}.{member}", getattr(thing, member))


def _lines_of(path, thing):
    yield path
    with contextlib.suppress(TypeError, ValueError):  # it has no signature
        for place, argument in enumerate(inspect.signature(thing).parameters.values()):
            is_positional = argument.kind < argument.VAR_POSITIONAL
            default = "" if argument.default is argument.empty else f"={argument.default!r}"
            yield f"{path}({argument.name}{default})" + f" at {place}" * is_positional


def command_lines():
    """Each command, and each flag that its help lists."""
    for command in re.findall(r"^  (\w+)", _help().partition("Commands:")[2], re.MULTILINE):
        yield f"azul {command}"
        for flags in re.findall(r"^  (-\S.*?)(?:  |$)", _help(command), re.MULTILINE):
            yield from (f"azul {command} {flag}" for flag in re.findall(r"--[\w-]+", flags))


def _help(*command):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        main([*command, "--help"])
    return printed.getvalue()


if __name__ == "__main__":
    print(*python_lines(azul_env), *python_lines(azul_training), *command_lines(), sep="\n")
