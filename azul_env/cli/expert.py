"""`azul expert`."""

from typing import Annotated

from azul_env.cli import flags


def command(
    config: Annotated[
        str | None,
        flags.path_argument(
            "PRESET|FILE.yaml",
            "A config, by default the preset expert. With --resume, a run folder will do.",
        ),
    ] = None,
    out: flags.Out = None,
    seed: flags.Seed = None,
    overrides: flags.Overrides = None,
    resume: flags.Resume = False,
    jobs: flags.Jobs = 1,
    ray: flags.Ray = None,
    allow_code: flags.AllowCode = False,
) -> None:
    """Train the expert's value network, and print its run folder."""
    from azul_training import require_train_extra

    require_train_extra()
    from azul_training.expert.config import ExpertConfig
    from azul_training.expert.pipeline import run_pipeline
    from azul_training.runs.launch import default_folder, is_run, plan_launch

    if config is None:
        out = out or str(default_folder("expert", resume))
        config = None if resume and is_run(out) else "expert"
    changes = flags.with_seed(overrides, seed)
    launch = plan_launch(ExpertConfig, config, out, changes, resume=resume, allow_code=allow_code)
    run_pipeline(launch, jobs=jobs, ray=ray)
    print(flags.as_spec(launch.folder))
