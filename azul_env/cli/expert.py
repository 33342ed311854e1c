"""`azul expert`."""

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


def command(
    config: Annotated[
        str | None,
        typer.Argument(
            metavar="PRESET|FILE.yaml",
            help="A config, by default the preset expert. With --resume, a run folder will do.",
        ),
    ] = None,
    out: Out = None,
    seed: Seed = None,
    overrides: Overrides = None,
    resume: Resume = False,
    jobs: Jobs = 1,
    ray: Ray = None,
    allow_code: AllowCode = False,
) -> None:
    """Train the expert's value network, and print its run folder."""
    from azul_training.extra import require_train_extra

    require_train_extra()
    from azul_training.expert.config import ExpertConfig
    from azul_training.expert.pipeline import run_pipeline
    from azul_training.runs.launch import plan_launch
    from azul_training.runs.run_folder import default_folder, is_run

    if config is None:
        out = out or str(default_folder("expert", resume))
        config = None if resume and is_run(out) else "expert"
    launch = plan_launch(
        ExpertConfig, config, out, with_seed(overrides, seed), resume=resume, allow_code=allow_code
    )
    run_pipeline(launch, allow_code=allow_code, jobs=jobs, ray=ray)
    print(as_spec(launch.folder))
