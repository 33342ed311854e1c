"""Starting and stopping the other workers of a run, on this machine or on a Ray cluster."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import torch

from azul_env.agents.isolation import seeded_globals
from azul_env.networks.checkpoint import Checkpoint
from azul_env.parallel.workers import Needs, WorkerDiedError, Workers, checked_jobs, open_workers
from azul_env.support.errors import AzulError, quote
from azul_training.ppo.config import TrainConfig
from azul_training.ppo.group import Group, Membership
from azul_training.ppo.learner import Dependencies, Learner
from azul_training.runs.torch_glue import checked_device, using_threads
from azul_training.sb3.callbacks import RunCallback
from azul_training.sb3.recipes import is_network

_SECONDS_TO_TELL = 2  # for a worker that has failed, to say why


class _Task(NamedTuple):
    config: TrainConfig
    dependencies: Callable[[], Dependencies]
    state: Callable[[], Checkpoint]
    membership: Membership


@contextlib.contextmanager
def open_group(
    config: TrainConfig, dependencies: Dependencies, jobs: int, ray: str | None
) -> Iterator[tuple[Group, Workers]]:
    """With Ray and no number of jobs, there are as many workers as the cluster has room for."""
    jobs, name = checked_jobs(jobs), dependencies.architecture["name"]
    if (jobs > 1 or ray is not None) and not is_network(name):
        raise AzulError(
            f"{quote(config.policy.name)} is trained by MaskablePPO's own update, in one process. "
            "Several workers need `afterstate`, `board` or a plain torch module."
        )
    if ray is not None:
        check_portable(config)
    with contextlib.ExitStack() as stack:
        workers = stack.enter_context(open_workers(jobs=jobs if ray is None else 1, ray=ray))
        size = workers.room_for(_needs(config))
        if jobs > size or not size:
            raise AzulError(f"The cluster has room for {size} workers of this run, not {jobs}.")
        group = Group(Membership(0, jobs if jobs > 1 else size, workers.address))
        stack.callback(group.close)
        yield group, workers


def check_portable(config: TrainConfig) -> None:
    if config.policy.name.rpartition(":")[0].endswith(".py"):
        raise AzulError("With --ray, name your policy as module:Name and install it on each node.")


@contextlib.contextmanager
def helping(
    learner: Learner, dependencies: Dependencies, workers: Workers, carry_on: Callable[[], bool]
) -> Iterator[None]:
    """In this block the other workers take part in each of the learner's updates."""
    group = learner.group
    if group.size == 1:
        yield
        return
    shared = dependencies._replace(start=None).send_to(workers), workers.share(learner.state(0))
    memberships = [group.membership._replace(rank=rank) for rank in range(1, group.size)]
    tasks = [_Task(learner.config, *shared, membership) for membership in memberships]
    with workers.running(_help, tasks, _needs(learner.config)) as watch:

        def while_waiting() -> None:
            watch(0.05)
            if not carry_on():
                raise WorkerDiedError("The workers had not yet started.")

        group.while_waiting = while_waiting
        try:
            yield
        except WorkerDiedError:
            if carry_on():  # a scheduler's signal may reach all workers at once
                watch(_SECONDS_TO_TELL)
                raise


def _needs(config: TrainConfig) -> Needs:
    return Needs(cpus=config.threads, gpus=int(checked_device(config.device).type == "cuda"))


def _help(task: _Task) -> None:
    """Update until worker 0 stops this process, or another worker is lost."""
    config, rank = task.config, task.membership.rank
    if _needs(config).gpus:  # Ray shows each worker only its own
        first = checked_device(config.device).index
        config = config.changed({"device": f"cuda:{(first + rank) % torch.cuda.device_count()}"})
    with (
        contextlib.suppress(WorkerDiedError),
        contextlib.closing(Group(task.membership)) as group,
        using_threads(config.threads),
        seeded_globals(0),
    ):
        learner = Learner(config, task.dependencies(), group)
        learner.restore(task.state())
        with RunCallback(None, lambda: True).around(learner.model, config.steps, Path()) as events:
            while True:
                learner.update(events)
