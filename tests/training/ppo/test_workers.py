"""One run on several processes. tests/integrations/test_ray_training.py has the same on Ray."""

import contextlib
import math
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from stable_baselines3.common.callbacks import BaseCallback

from azul_env.networks.checkpoint import read_checkpoint
from azul_env.parallel.workers import Needs, open_workers
from azul_env.support.errors import AzulError
from azul_training.ppo.config import TrainConfig
from azul_training.ppo.group import Group, Membership
from azul_training.ppo.learner import SnapshotPool
from azul_training.runs.metrics import read_metrics
from tests.systems import needs_posix
from tests.training.on_workers import check_a_fault
from tests.training.tiny_runs import (
    MOVES,
    STRIDE,
    TINY,
    WITH_SNAPSHOTS,
    latest,
    logged_steps,
    train_tiny,
)


def exchange(membership, group=None):
    group = group or Group(membership)
    weights = [torch.nn.Parameter(torch.full((2, n), 5.0 + group.rank)) for n in (3, 0, 1)]
    weights[0].grad = torch.full((2, 3), 1.0 + 2 * group.rank)
    weights[2].grad = torch.ones(2, 1) if group.rank else None
    group.average_gradients(weights)
    group.align(weights)
    found = group.gather([weights[0].grad[1, 2], weights[2].grad[0, 0], weights[0].detach()[0, 0]])
    if group.rank:
        group.gather([0])  # until it is stopped
    return found.tolist()


def test_gradients_are_averaged_and_weights_are_worker_0s():
    group = Group(Membership(0, 2))
    with (
        contextlib.closing(group),
        open_workers(jobs=2) as workers,
        workers.running(exchange, [group.membership._replace(rank=1)], Needs()) as watch,
    ):
        group.while_waiting = lambda: watch(0.05)
        assert exchange(None, group) == [[2, 0.5, 5]] * 2


class FewerEpochs(BaseCallback):
    """If the other worker did not follow this, the two would fall out of step."""

    def _on_step(self):
        self.model.n_epochs, self.counted = 1 + self.n_calls // 40, self.model.num_timesteps
        return True


@pytest.mark.parametrize("optimiser", ["adam", "soap"])
def test_a_seed_and_a_worker_count_repeat_a_run_that_has_the_updates_of_one_worker(optimiser):
    changes = WITH_SNAPSHOTS | {"steps": 6 * STRIDE, "optimiser": optimiser}
    callback = FewerEpochs()
    train_tiny("first", changes, jobs=2, callback=callback)
    train_tiny("again", changes, jobs=2, callback=FewerEpochs())
    train_tiny("alone", changes, callback=FewerEpochs())
    assert latest("first").weights_hash == latest("again").weights_hash
    assert latest("first").weights_hash != latest("alone").weights_hash  # worker 1 has other games
    assert logged_steps("first") == logged_steps("alone") == [128, 256, 384, 512, 640, 768]
    assert callback.counted == 768
    both, one = (read_metrics(Path(run)) for run in ("first", "alone"))
    assert [row["learning_rate"] for row in both] == [row["learning_rate"] for row in one]
    assert gradient_steps("first") == gradient_steps("alone") > 6 * 2
    games, games_alone = (sum(row["games"] for row in rows) for rows in (both, one))
    assert games == pytest.approx(games_alone, rel=0.3)


def gradient_steps(run):
    return read_checkpoint(Path(run, "state.safetensors")).tensors["optimiser0/step"].item()


@pytest.mark.parametrize("workers", [1, 2, 3, 5, 8, 11])
def test_workers_get_as_many_games_each_and_the_opponents_keep_their_parts(workers):
    config = TrainConfig.model_validate(TINY | WITH_SNAPSHOTS)
    parts = [config.games_by_opponent(worker, workers) for worker in range(workers)]
    each = math.ceil(8 / workers)
    assert [sum(part.values()) for part in parts] == [each] * workers
    for name, share in {"self": 0.5, "snapshots": 0.25, "greedy": 0.25}.items():
        assert sum(part[name] for part in parts) == pytest.approx(share * each * workers, abs=1)


def test_every_snapshot_plays_though_each_worker_has_one_game():
    members = [mock.Mock() for _ in range(4)]
    for worker in range(8):
        pool = SnapshotPool(4, worker, 8)
        pool.members.extend(members)
        pool.choose(None, np.arange(1), None, None)
    for member in members:
        assert sum(len(call.args[1]) for call in member.choose.call_args_list) == 2


@needs_posix
@pytest.mark.parametrize("fault", ["ctrl-c", "die"])
def test_a_stop_saves_and_leaves_no_process(fault):
    check_a_fault(fault, "--jobs", "2")


def test_the_stock_update_is_refused_before_a_folder_is_made():
    with pytest.raises(AzulError, match="in one process"):
        train_tiny(overrides=MOVES, jobs=2)
    assert not Path("run").exists()
