"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from azul_env.support.errors import AzulError
from azul_env.support.printing import printable

DEFAULT_SPEED = 1.0
SLOWEST, FASTEST = 0.05, 1000


def _checked_speed(speed: float) -> float:
    if not SLOWEST <= speed <= FASTEST:
        raise AzulError(f"--speed must be from {SLOWEST} to {FASTEST} moves a second, not {speed}.")
    return speed


Players = Annotated[int | None, typer.Option("--players", help="2, 3 or 4.")]
Wall = Annotated[str | None, typer.Option("--wall", help="coloured or grey.")]
Seed = Annotated[int | None, typer.Option("--seed", help="The same seed gives the same result.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Jobs = Annotated[int, typer.Option("--jobs", help="Processes to use.")]
Ray = Annotated[
    str | None, typer.Option("--ray", metavar="ADDRESS", help="Work on this Ray cluster.")
]
AllowCode = Annotated[
    bool, typer.Option("--allow-code", help="Let a stored file import the code that it names.")
]

Speed = Annotated[float, typer.Option("--speed", callback=_checked_speed, help="Moves a second.")]
Position = Annotated[
    Path | None, typer.Option("--position", metavar="FILE", help="Start from this position.")
]
Save = Annotated[
    Path | None, typer.Option("--save", metavar="FILE", help="Add the game to this replay file.")
]

Out = Annotated[
    str | None, typer.Option("--out", metavar="DIR", help="The run folder. Default: runs/NAME.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a key of the config. May be repeated."),
]
Resume = Annotated[bool, typer.Option("--resume", help="Go on from the run's last checkpoint.")]


def with_seed(overrides: list[str] | None, seed: int | None) -> list[str]:
    return [*(overrides or ()), *([] if seed is None else [f"seed={seed}"])]


def as_spec(folder: Path) -> str:
    """A folder's name, such that `azul eval` will not take it for a built-in agent's."""
    from azul_env.agents.specs import BUILT_IN

    return printable(f"./{folder}" if str(folder).partition(":")[0] in BUILT_IN else folder)
