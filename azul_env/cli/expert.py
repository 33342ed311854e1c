"""`azul expert`."""

from typing import Annotated

import typer

from azul_env.cli.options import AllowCode, Jobs, Out, Overrides, Ray, Resume, Seed, with_seed
from azul_env.files.text import printable


def command(
    config: Annotated[
        str,
        typer.Argument(
            metavar="PRESET|FILE.yaml", help="A config or, with --resume, a run folder."
        ),
    ] = "expert",
    out: Out = None,
    seed: Seed = None,
    overrides: Overrides = None,
    resume: Resume = False,
    jobs: Jobs = 1,
    ray: Ray = None,
    allow_code: AllowCode = False,
) -> None:
    """Train a value network for the expert's search, and print its run folder."""
    from azul_training.extra import require_train_extra

    require_train_extra()
    from azul_training.expert.config import ExpertConfig
    from azul_training.expert.pipeline import run_pipeline
    from azul_training.launch import plan_launch

    launch = plan_launch(
        ExpertConfig, config, out, with_seed(overrides, seed), resume=resume, allow_code=allow_code
    )
    run_pipeline(launch, allow_code=allow_code, jobs=jobs, ray=ray)
    print(printable(launch.folder))
