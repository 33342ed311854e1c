"""The options that several commands share."""

import importlib.util
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from azul_env.support.atomic import StrPath, check_writable
from azul_env.support.errors import AzulError, whole_number
from azul_env.support.printing import printable

DEFAULT_SPEED = 1.0
SLOWEST, FASTEST = 0.05, 1000

# How the files that we write begin.
_FIRST_BYTES = {"csv": b"agent,weights,", "gif": b"GIF8", "png": b"\x89PNG", "html": b"<!doctype"}
_RESULTS = (b"{", b"steps,")  # how replays, positions and a run's metrics begin


def _checked_speed(speed: float) -> float:
    if not SLOWEST <= speed <= FASTEST:
        raise AzulError(f"--speed must be from {SLOWEST} to {FASTEST} moves a second, not {speed}.")
    return speed


def _at_home(path: Any) -> Any:
    """A shell leaves the `~` in `--save=~/games.jsonl` to us."""
    if isinstance(path, list | tuple):
        return list(map(_at_home, path))
    return path and type(path)(os.path.expanduser(path))  # noqa: PTH111  (this never raises)


def argument(metavar: str, text: str) -> Any:
    return typer.Argument(metavar=metavar, help=text)


def option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


def path_argument(metavar: str, text: str) -> Any:
    return typer.Argument(metavar=metavar, help=text, callback=_at_home)


def path_option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, callback=_at_home)


Players = Annotated[int | None, typer.Option(help="2, 3 or 4.")]
Wall = Annotated[str | None, typer.Option(help="coloured or grey.")]
Seed = Annotated[int | None, typer.Option(help="The same seed gives the same result.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Jobs = Annotated[int, typer.Option(help="Processes to use.")]
Ray = Annotated[str | None, option("ADDRESS", "Work on this Ray cluster.")]
AllowCode = Annotated[
    bool,
    typer.Option("--allow-code", help="Let a stored file run the code that it names or holds."),
]
MoveTime = Annotated[int | None, option("MS", "The most time for any move.")]
OnFault = Annotated[
    str, option("stop|forfeit", "Whether an agent's fault stops all play, or loses that game.")
]

Speed = Annotated[float, typer.Option(callback=_checked_speed, help="Moves a second.")]
Position = Annotated[str | None, path_option("FILE|TEXT", "Start from this position.")]
Save = Annotated[Path | None, path_option("FILE", "Add the game to this replay file.")]
SaveGames = Annotated[str | None, path_option("FILE", "Add the games to this replay file.")]
Web = Annotated[bool, typer.Option("--web", help="Show the board in a browser.")]
Port = Annotated[int | None, option("N", "The port for --web. By default, any free one.")]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Only print the address for --web.")]

Out = Annotated[str | None, path_option("DIR", "The run folder. Default: runs/NAME.")]
Overrides = Annotated[
    list[str] | None, option("KEY=VALUE", "Change a key of the config. May be repeated.", "--set")
]
Resume = Annotated[bool, typer.Option("--resume", help="Go on from the run's last checkpoint.")]


def check_output(path: StrPath, kind: str) -> None:
    """Refuse, before long work, to replace a file that is not of this kind, such as "csv"."""
    check_writable(path)
    if Path(path).is_file():
        with Path(path).open("r+b") as file:  # which fails while a spreadsheet holds it
            start = file.read(64)
        is_named_so = Path(path).suffix.lower() == f".{kind}" and not start.startswith(_RESULTS)
        if start and not is_named_so and not start.startswith(_FIRST_BYTES.get(kind, ())):
            raise AzulError(
                f"{path} holds something else, which this {kind.upper()} would replace. "
                "Give another name, or remove the file."
            )


def check_web(web: bool, port: int | None, no_browser: bool) -> None:
    if not web and (port is not None or no_browser):
        raise AzulError("--port and --no-browser go with --web.")
    whole_number("--port", port or 0, 0, 65535)
    if web and importlib.util.find_spec("flask") is None:
        raise AzulError(
            "--web needs Flask, from the web extra. In a clone of azul-env, "
            'install it with: pip install ".[web]"'
        )


def with_seed(overrides: list[str] | None, seed: int | None) -> list[str]:
    return [*(overrides or ()), *([] if seed is None else [f"seed={seed}"])]


def as_spec(folder: Path) -> str:
    """A folder's name, such that `azul eval` will not take it for a built-in agent's."""
    from azul_env.agents.specs import is_built_in

    return printable(f"./{folder}" if is_built_in(str(folder)) else folder)
