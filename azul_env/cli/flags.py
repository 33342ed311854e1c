"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from azul_env.support.errors import AzulError
from azul_env.support.printing import printable

DEFAULT_SPEED = 1.0
SLOWEST, FASTEST = 0.05, 1000


def _checked_speed(speed: float) -> float:
    if not SLOWEST <= speed <= FASTEST:
        raise AzulError(f"--speed must be from {SLOWEST} to {FASTEST} moves a second, not {speed}.")
    return speed


def argument(metavar: str, text: str) -> Any:
    return typer.Argument(metavar=metavar, help=text)


def option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


Players = Annotated[int | None, typer.Option(help="2, 3 or 4.")]
Wall = Annotated[str | None, typer.Option(help="coloured or grey.")]
Seed = Annotated[int | None, typer.Option(help="The same seed gives the same result.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Jobs = Annotated[int, typer.Option(help="Processes to use.")]
Ray = Annotated[str | None, option("ADDRESS", "Work on this Ray cluster.")]
AllowCode = Annotated[
    bool, typer.Option("--allow-code", help="Let a stored file import the code that it names.")
]

Speed = Annotated[float, typer.Option(callback=_checked_speed, help="Moves a second.")]
Position = Annotated[Path | None, option("FILE", "Start from this position.")]
Save = Annotated[Path | None, option("FILE", "Add the game to this replay file.")]

Out = Annotated[str | None, option("DIR", "The run folder. Default: runs/NAME.")]
Overrides = Annotated[
    list[str] | None, option("KEY=VALUE", "Change a key of the config. May be repeated.", "--set")
]
Resume = Annotated[bool, typer.Option("--resume", help="Go on from the run's last checkpoint.")]


def with_seed(overrides: list[str] | None, seed: int | None) -> list[str]:
    return [*(overrides or ()), *([] if seed is None else [f"seed={seed}"])]


def as_spec(folder: Path) -> str:
    """A folder's name, such that `azul eval` will not take it for a built-in agent's."""
    from azul_env.agents.specs import BUILT_IN

    return printable(f"./{folder}" if str(folder).partition(":")[0] in BUILT_IN else folder)
