"""`azul train`."""

from typing import Annotated

import typer

from azul_env.cli import flags


def command(
    config: Annotated[
        str | None,
        flags.path_argument(
            "PRESET|FILE.yaml",
            "quick, 2p-coloured ... 4p-grey, strong, board, vs-bot, exploit, moves, mlp, "
            "or a file. With --resume, a run folder will do.",
        ),
    ] = None,
    out: flags.Out = None,
    seed: flags.Seed = None,
    overrides: flags.Overrides = None,
    resume: flags.Resume = False,
    seeds: Annotated[
        int | None,
        typer.Option(help="Train this many seeds, from --seed on, each in a folder of its own."),
    ] = None,
    jobs: flags.Jobs = 1,
    ray: flags.Ray = None,
    allow_code: flags.AllowCode = False,
) -> None:
    """Train a masked PPO agent, and print its run folder."""
    from azul_training import train  # says so if the extra is missing
    from azul_training.ppo.sweep import seeds_in, sweep

    changes = flags.with_seed(overrides, seed)
    if seeds is not None or (resume and seeds_in(out or config)):
        folders = sweep(
            config, out, changes, seeds, resume=resume, allow_code=allow_code, jobs=jobs, ray=ray
        )
    else:
        folders = [
            train(
                config,
                out,
                overrides=changes,
                resume=resume,
                allow_code=allow_code,
                jobs=jobs,
                ray=ray,
            )
        ]
    for folder in folders:
        print(flags.as_spec(folder))
