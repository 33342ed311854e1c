"""`azul train`."""

from pathlib import Path
from typing import Annotated

import typer

from azul_env.cli.flags import (
    AllowCode,
    Jobs,
    Out,
    Overrides,
    Ray,
    Resume,
    Seed,
    as_spec,
    with_seed,
)
from azul_env.support.errors import AzulError


def command(
    config: Annotated[
        str | None,
        typer.Argument(
            metavar="PRESET|FILE.yaml",
            help="quick, strong, vs-bot, mlp, 2p-coloured ... 4p-grey, or a file. "
            "With --resume, a run folder will do.",
        ),
    ] = None,
    out: Out = None,
    seed: Seed = None,
    overrides: Overrides = None,
    resume: Resume = False,
    seeds: Annotated[
        int | None,
        typer.Option(help="Train this many seeds, from --seed on, each in a folder of its own."),
    ] = None,
    jobs: Jobs = 1,
    ray: Ray = None,
    allow_code: AllowCode = False,
) -> None:
    """Train a masked PPO agent, and print its run folder."""
    import azul_training

    train = azul_training.train  # says so if the extra is missing
    from azul_training.ppo.sweep import seeds_in, sweep

    changes = with_seed(overrides, seed)
    if seeds is not None or (resume and seeds_in(out or config)):
        folders: list[Path] = sweep(
            config, out, changes, seeds, resume=resume, allow_code=allow_code, jobs=jobs, ray=ray
        )
    elif jobs != 1 or ray is not None:
        raise AzulError("--jobs and --ray spread the runs of --seeds. For one run, set threads.")
    else:
        folders = [train(config, out, overrides=changes, resume=resume, allow_code=allow_code)]
    for folder in folders:
        print(as_spec(folder))
