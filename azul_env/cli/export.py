"""`azul export`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from azul_env.cli import flags
from azul_env.support.atomic import write_atomically
from azul_env.support.errors import AzulError


def command(
    checkpoint: Annotated[
        str, flags.argument("CHECKPOINT", "A checkpoint, a run folder, or a MaskablePPO's .zip.")
    ],
    out: Annotated[Path, flags.path_option("FILE.onnx", "The file to write.")],
    players: Annotated[
        int | None, typer.Option(help="For `board`: the table that the file is to play at.")
    ] = None,
    allow_code: flags.AllowCode = False,
) -> None:
    """Write a network that reads observations as an ONNX file, which plays without torch."""
    from azul_training import require_train_extra

    require_train_extra()
    from azul_training.export import export

    if out.suffix.lower() != ".onnx":
        raise AzulError("The name given to --out must end in .onnx, by which an agent is known.")
    flags.check_output(out, "onnx")
    model, positions = export(checkpoint, players, allow_code)
    write_atomically(out, model)
    print(f"It agrees with the original in {positions} positions.", file=sys.stderr)
    print(flags.as_spec(out))
