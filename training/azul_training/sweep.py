"""One config trained from several seeds, here or on workers."""

import contextlib
import dataclasses
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from azul_env.agents.checkpoint import Checkpoint
from azul_env.arena.entrants import Entrant
from azul_env.arena.parcels import Parcel
from azul_env.arena.workers import open_workers
from azul_env.files.text import printable
from azul_env.files.writing import StrPath, write_atomically
from azul_env.rules.errors import AzulError, whole_number
from azul_training.config import TrainConfig
from azul_training.config_files import Overrides, Source, load_config, read_overrides
from azul_training.inputs import Inputs, load_inputs, with_starting_policy
from azul_training.launch import Launch, plan_launch
from azul_training.run_folder import STATE, claimed, default_folder, record_launch
from azul_training.stopping import stopping_on_sigterm
from azul_training.trainer import run


class _Task(NamedTuple):
    launch: Launch[TrainConfig]
    opponents: Mapping[str, Callable[[], Entrant]]
    start: Checkpoint | None
    files: Parcel | None  # the run so far, for a worker that cannot see the folder
    progress: bool


def sweep(
    source: Source | None,
    out: StrPath | None,
    overrides: Overrides,
    count: int,
    *,
    resume: bool,
    allow_code: bool,
    jobs: int,
    ray: str | None,
) -> list[Path]:
    """Train `count` seeds from the config's own on, each in `out`/seed-N."""
    if source is None:
        raise AzulError("Name the preset or the YAML file, also to resume a sweep.")
    changes = read_overrides(overrides)
    first = load_config(TrainConfig, source, changes).seed
    root = Path(out) if out is not None else default_folder(source, resume)
    launches = [
        plan_launch(
            TrainConfig, source, root / f"seed-{seed}", changes | {"seed": seed}, resume=resume,
            allow_code=allow_code, complete=with_starting_policy,
        )
        for seed in range(first, first + whole_number("The number of seeds", count, 1, 1000))
    ]  # fmt: skip
    config = launches[0].config
    if ray is not None and config.policy.name.rpartition(":")[0].endswith(".py"):
        raise AzulError("With --ray, name your policy as module:Name and install it on each node.")
    inputs = load_inputs(config, allow_code)

    with (
        stopping_on_sigterm(),
        contextlib.ExitStack() as claims,
        open_workers(jobs=jobs, ray=ray) as workers,
    ):
        opponents = {spec: each.send_to(workers) for spec, each in inputs.opponents.items()}
        tasks = []
        for launch in launches:
            with contextlib.ExitStack() as claim:  # from here on, a task that is retried resumes
                claim.enter_context(claimed(launch.folder, new=launch.is_new))
                if launch.is_new:
                    record_launch(launch.folder, launch.config, launch.overrides)
                files = None if workers.shares_disk else _pack(launch.folder)
                if files is not None:
                    claims.push(claim.pop_all())
            begun = dataclasses.replace(launch, is_new=False)
            tasks.append(_Task(begun, opponents, inputs.start, files, workers.in_process))
        for index, files in workers.map(_train, tasks):
            if files is not None:
                _unpack(files, launches[index].folder)
            print(f"Finished {printable(launches[index].folder)}.", file=sys.stderr)
    return [launch.folder for launch in launches]


def _train(task: _Task) -> Parcel | None:
    inputs = Inputs({spec: fetch() for spec, fetch in task.opponents.items()}, task.start)
    if task.files is None:
        run(task.launch, inputs, progress=task.progress)
        return None
    with tempfile.TemporaryDirectory(prefix="azul-") as name:
        task.files.unpack(Path(name))
        run(dataclasses.replace(task.launch, folder=Path(name)), inputs, progress=False)
        return _pack(Path(name))


def _pack(folder: Path) -> Parcel:
    return Parcel.pack(folder, (path for path in folder.rglob("[!.]*") if path.is_file()))


def _unpack(files: Parcel, folder: Path) -> None:
    for old in folder.glob("tensorboard/events.out.tfevents.*"):
        old.unlink()
    for name, content in sorted(files.files, key=lambda file: file[0] == STATE):  # it goes last
        write_atomically(folder / name, content)
