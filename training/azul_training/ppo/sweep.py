"""One config trained from several seeds, here or on workers."""

import contextlib
import dataclasses
import functools
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, cast

from azul_env.arena.entrants import Entrant, Sweep, enter
from azul_env.arena.evaluation import evaluate
from azul_env.networks.checkpoint import runs_of_sweep
from azul_env.parallel.workers import PackedFiles, Workers, open_workers
from azul_env.support.atomic import StrPath, write_atomically
from azul_env.support.errors import AzulError, whole_number
from azul_env.support.printing import printable
from azul_training.ppo.config import TrainConfig
from azul_training.ppo.learner import Dependencies
from azul_training.ppo.trainer import dependencies_of, run
from azul_training.ppo.workers import check_portable
from azul_training.runs.config_files import Overrides, Source, load_config, read_overrides
from azul_training.runs.launch import STATE, Launch, default_folder, is_run, plan_launch


class _Task(NamedTuple):
    launch: Launch[TrainConfig]
    dependencies: Callable[[], Dependencies]
    files: PackedFiles | None  # the run so far, for a worker that cannot see the folder
    progress: bool


def seeds_in(folder: Source | None) -> list[int]:
    """The seeds that a sweep's folder holds."""
    runs = runs_of_sweep(Path(folder)) if isinstance(folder, str | os.PathLike) else {}
    return [seed for seed, run in runs.items() if is_run(run)]


def sweep(
    source: Source | None,
    out: StrPath | None,
    overrides: Overrides,
    count: int | None,
    *,
    resume: bool,
    allow_code: bool,
    jobs: int,
    ray: str | None,
) -> list[Path]:
    """Train `count` seeds from the config's own on, each in `out`/seed-N. None: those begun."""
    changes = read_overrides(overrides)
    if resume and out is None and seeds_in(source):
        source, out = None, cast(StrPath, source)
    root = Path(out).expanduser() if out is not None else default_folder(source or {}, resume)
    if is_run(root) or is_run(source):
        raise AzulError("--seeds needs a folder of its own, not one that holds a single run.")
    begun = seeds_in(root) if resume else []
    if source is None and (not begun or count not in (None, len(begun))):
        raise AzulError("Name a preset or a YAML file or, with --resume alone, a sweep's folder.")
    seeds: Iterable[int] = begun
    if source is not None and count is not None:
        asked = load_config(TrainConfig, source, changes).seed
        first = begun[0] if begun and "seed" not in changes else asked
        seeds = range(first, first + whole_number("The number of seeds", count, 1, 1000))
    plan = functools.partial(plan_launch, TrainConfig, source, resume=resume, allow_code=allow_code)
    launches = [plan(root / f"seed-{seed}", changes | {"seed": seed}) for seed in seeds]
    if ray is not None:
        check_portable(launches[0].config)
    dependencies = list(map(dependencies_of, launches))
    try:
        with open_workers(jobs=jobs, ray=ray) as workers:
            _train_all(launches, dependencies, workers)
    except (KeyboardInterrupt, SystemExit):
        whole = dataclasses.replace(launches[0], folder=root)
        print(printable(f"The sweep stopped. {whole.how_to_go_on('train')}"), file=sys.stderr)
        raise
    _print_summary(root, launches, dependencies[0].opponents)
    return [launch.folder for launch in launches]


def _print_summary(
    root: Path, launches: list[Launch[TrainConfig]], opponents: Mapping[str, Entrant]
) -> None:
    """On `azul eval`'s deals, since those that chose each run's best would flatter it."""
    plan = launches[0].config.checkpoints
    runs = [enter(launch.folder, allow_code=True) for launch in launches]
    rivals = [opponents[spec] for spec in plan.all_opponents]
    print(f"\n{evaluate(Sweep(str(root), runs), rivals, plan.games)}\n", file=sys.stderr)


def _train_all(
    launches: list[Launch[TrainConfig]], dependencies: list[Dependencies], workers: Workers
) -> None:
    with contextlib.ExitStack() as claims:
        tasks = []
        for launch, own in zip(launches, dependencies, strict=True):
            claims.enter_context(launch.claimed())
            if launch.is_new:  # from here on, a task that is retried resumes
                launch.record()
            files = None if workers.shares_disk else _pack(launch.folder)
            if files is None:  # the worker claims the folder itself
                claims.close()
            begun = dataclasses.replace(launch, is_new=False, is_recorded=launch.is_new)
            tasks.append(_Task(begun, own.send_to(workers), files, workers.in_process))
        for index, files in workers.map(_train, tasks):
            # The state goes last, as in a run.
            for name, content in sorted(files.files if files else (), key=lambda x: x[0] == STATE):
                write_atomically(launches[index].folder / name, content)
            print(f"Finished {printable(launches[index].folder)}.", file=sys.stderr)


def _train(task: _Task) -> PackedFiles | None:
    dependencies = task.dependencies()
    if task.files is None:
        run(task.launch, dependencies, progress=task.progress)
        return None
    with tempfile.TemporaryDirectory(prefix="azul-") as name:
        task.files.unpack(Path(name))
        run(dataclasses.replace(task.launch, folder=Path(name)), dependencies, progress=False)
        return _pack(Path(name))


def _pack(folder: Path) -> PackedFiles:
    return PackedFiles.pack(folder, (path for path in folder.rglob("[!.]*") if path.is_file()))
