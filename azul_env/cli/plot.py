"""`azul plot`."""

from pathlib import Path
from typing import Annotated

import typer

from azul_env.cli.flags import check_output, path_argument, path_option
from azul_env.support.printing import printable


def command(
    runs: Annotated[list[Path], path_argument("RUN ...", "Run folders, or folders of them.")],
    out: Annotated[Path, path_option("FILE", "The picture: .png, .svg or .pdf.")] = Path(
        "curves.png"
    ),
    measure: Annotated[
        list[str] | None,
        typer.Option(help="A column of metrics.csv. May be repeated. Default: the match scores."),
    ] = None,
    x: Annotated[str, typer.Option("--x", help="steps or seconds.")] = "steps",
) -> None:
    """Draw learning curves. Runs that differ only in their seed share a line and a band."""
    from azul_training import require_train_extra

    require_train_extra()
    from azul_training.runs.curves import format_of, plot

    check_output(out, format_of(out))
    plot(runs, out, measures=measure or (), x=x)
    print(printable(out))
