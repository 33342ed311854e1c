"""The options that the terminal commands share."""

from pathlib import Path
from typing import Annotated

import typer

from azul_env.support.errors import AzulError

DEFAULT_SPEED = 1.0
SLOWEST, FASTEST = 0.05, 1000


def _checked_speed(speed: float) -> float:
    if not SLOWEST <= speed <= FASTEST:
        raise AzulError(f"--speed must be from {SLOWEST} to {FASTEST} moves a second, not {speed}.")
    return speed


Speed = Annotated[float, typer.Option("--speed", callback=_checked_speed, help="Moves a second.")]
Position = Annotated[
    Path | None, typer.Option("--position", metavar="FILE", help="Start from this position.")
]
Save = Annotated[
    Path | None, typer.Option("--save", metavar="FILE", help="Add the game to this replay file.")
]
