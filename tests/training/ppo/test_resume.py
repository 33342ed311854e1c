"""Nothing is lost: real runs are stopped, killed and starved of disk, and then go on."""

import contextlib
import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from azul_env.networks.checkpoint import read_checkpoint, write_checkpoint
from azul_env.support.errors import AzulError
from azul_training import train
from azul_training.ppo.config import TrainConfig
from azul_training.ppo.group import Group, Membership
from azul_training.ppo.learner import Learner, load_dependencies
from azul_training.runs.config_files import load_config
from azul_training.runs.metrics import read_metrics
from azul_training.sb3.callbacks import RunCallback
from azul_training.sb3.vec_env import BatchVecEnv
from tests.training.tiny_runs import (
    STOPPED_THINKER,
    STRIDE,
    TINY,
    WITH_SNAPSHOTS,
    files_in,
    latest,
    logged_steps,
    train_tiny,
    write_tiny,
)

STORED = Path(__file__).parents[2] / "data" / "runs"
STATE = Path("run/state.safetensors")


@contextlib.contextmanager
def running(*arguments, until):
    """An endless run, once it has logged this many steps."""
    command = [sys.executable, "-m", "azul_env", "train", "--out", "run", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            while not (STATE.exists() and max(logged_steps(), default=0) >= until):
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.01)
            yield process
        finally:
            process.kill()


def finish_and_check():
    """Resume for three more updates, and see that the run is whole."""
    steps = read_checkpoint(STATE).notes["steps"] + 3 * STRIDE
    train("run", overrides={"steps": steps}, resume=True, progress=False)
    check_whole(steps)


def check_whole(steps):
    updates = list(range(STRIDE, steps + 1, STRIDE))
    assert logged_steps() == updates
    events = EventAccumulator("run/tensorboard").Reload()
    assert [event.step for event in events.Scalars("entropy")] == updates
    assert latest().notes["steps"] == steps
    assert read_checkpoint(STATE).tensors["optimiser0/step"] == 2 * len(updates)
    assert not list(Path("run").rglob("*.tmp"))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=lambda stop: stop.name)
def test_a_signal_saves_and_exits_and_meanwhile_nobody_else_may_write(stop):
    with running(write_tiny(steps=10**9), until=3 * STRIDE) as process:
        with pytest.raises(AzulError, match="Another process is writing"):
            train("run", resume=True)
        process.send_signal(stop)
        assert process.wait() == 128 + stop
        assert "Go on: azul train run --resume" in process.stderr.read()
    assert read_checkpoint(STATE).notes["steps"] == logged_steps()[-1]
    finish_and_check()


@pytest.mark.parametrize(
    ("changes", "steps"),
    [
        ({"opponents": {"slow.py:act": 1}}, 0),
        ({"checkpoints": TINY["checkpoints"] | {"opponents": ["slow.py:act"]}}, 2 * STRIDE),
        ({"checkpoints": {"opponents": ["slow.py:act"], "games": 2}}, 4 * STRIDE),
    ],
    ids=["in a rollout", "in a match", "in the last match"],
)
def test_a_signal_does_not_wait_for_an_opponent(changes, steps, azul):
    Path("slow.py").write_text(STOPPED_THINKER)
    status, _, err = azul(f"train {write_tiny(**changes)} --out run")
    assert (status, Path("waited").exists()) == (128 + signal.SIGTERM, False)
    assert f"Saved at step {steps}." in err
    assert read_checkpoint(STATE).notes["steps"] == steps
    assert azul("train run --resume --allow-code").status == 0
    check_whole(4 * STRIDE)
    assert read_checkpoint(Path("run/best.safetensors")).notes["score"] is not None


def test_a_run_on_a_mount_without_locks_goes_on_with_a_warning(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    with pytest.warns(UserWarning, match="cannot be locked"):
        train_tiny()
    check_whole(4 * STRIDE)


def test_a_run_goes_on_after_each_of_several_kills():
    arguments, until = [write_tiny(steps=10**9, **WITH_SNAPSHOTS)], 0
    for delay in (0, 0.013, 0.041):
        with running(*arguments, until=until + 3 * STRIDE):
            time.sleep(delay)
        arguments, until = ["--resume"], logged_steps()[-1]
    finish_and_check()


def test_a_disk_that_fills_at_any_write_loses_only_the_latest_work(monkeypatch, azul):
    config, fsync = write_tiny(), os.fsync
    for writes in itertools.count():
        left = iter(range(writes))

        def filling(descriptor, left=left):
            if next(left, None) is None and os.path.isfile(descriptor):  # noqa: PTH113
                os.ftruncate(descriptor, os.fstat(descriptor).st_size - 5)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            fsync(descriptor)

        shutil.rmtree("run", ignore_errors=True)
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", filling)
            status, _, err = azul(f"train {config} --out run")
        if status == 0:
            break
        assert (status, "No space left" in err) == (2, True)
        assert azul(f"train {config} --out run --resume").status == 0
        check_whole(4 * STRIDE)
    assert writes > 15


def test_the_state_restores_the_optimiser_and_the_pool():
    config = load_config(TrainConfig, TINY | WITH_SNAPSHOTS)
    dependencies = load_dependencies(config, allow_code=False, is_begun=False)
    learner, resumed = (Learner(config, dependencies, Group(Membership())) for _ in range(2))
    with RunCallback(None, lambda: True).around(learner.model, config.steps, Path()) as callback:
        for _ in range(3):
            learner.update(callback)
    write_checkpoint(STATE, learner.state(12.5))
    resumed.restore(first := read_checkpoint(STATE))
    second = resumed.state(12.5)
    assert second.weights_hash == first.weights_hash
    assert second.notes == {"steps": 384, "seconds": 12.5, "snapshots": [128, 256]}
    assert {"snapshot1/facts", "optimiser0/exp_avg_sq"} < second.tensors.keys()


def test_a_resumed_run_keeps_its_schedule_and_meets_new_deals(monkeypatch):
    deal, first_deals = BatchVecEnv.deal, []

    def spy(env):
        deal(env)
        first_deals.append(env.states()["sources"].copy())

    monkeypatch.setattr(BatchVecEnv, "deal", spy)
    train_tiny()
    train_tiny(overrides={"steps": 8 * STRIDE}, resume=True)
    assert len(np.unique(np.concatenate(first_deals), axis=0)) == 16
    rates = [row["learning_rate"] / 2e-3 for row in read_metrics(Path("run"))]
    assert rates == pytest.approx([1, 3 / 4, 2 / 4, 1 / 4, 4 / 8, 3 / 8, 2 / 8, 1 / 8])


def test_resuming_with_another_config_is_refused():
    train_tiny()
    with pytest.raises(AzulError, match=r"has ppo\.clip = 0\.2, so it cannot resume with 0\.3"):
        train_tiny(overrides={"ppo.clip": 0.3}, resume=True)


def test_an_older_releases_run_resumes_by_the_name_of_a_preset_that_has_changed():
    shutil.copytree(STORED / "version-1-afterstate", "runs/strong")
    with pytest.warns(UserWarning, match="keeps its own config"):
        train("strong", overrides={"steps": 640}, resume=True, progress=False)
    assert latest("runs/strong").architecture["depth"] == 1
    assert logged_steps("runs/strong")[-1] == 640
    with pytest.raises(AzulError, match=r"has ppo\.clip = 0\.2"):
        train("strong", overrides={"ppo.clip": 0.3}, resume=True)
    for unrelated in ("strong-4p-grey", "mlp", "expert"):
        with pytest.raises(AzulError, match=r"cannot resume with|`azul expert`"):
            train(unrelated, "runs/strong", resume=True)

    train_tiny()
    with pytest.raises(AzulError, match="cannot resume with"):
        train("strong", "run", resume=True)


def test_resuming_a_finished_run_changes_nothing(azul):
    before = files_in(train_tiny())
    assert "is finished, at step 512" in azul("train run --resume --set steps=128").err
    assert files_in() == before


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [("state", None, "start_from"), ("state", b"junk", "start_from"), ("best", b"junk", "Remove")],
)
def test_a_lost_or_damaged_file_stops_a_resume_at_once(name, content, advice, azul):
    path = train_tiny() / f"{name}.safetensors"
    path.write_bytes(content) if content else path.unlink()
    before = files_in()
    status, _, err = azul("train run --resume --set steps=1024")
    assert (status, advice in err, files_in() == before) == (2, True, True)


def test_a_fault_in_a_checkpoints_match_loses_no_training(azul):
    Path("rival.py").write_text("def act(game):\n    return 1 / 0")
    config = write_tiny(checkpoints={"opponents": ["rival.py:act"], "games": 2})
    assert azul(f"train {config} --out run").status == 2
    check_whole(4 * STRIDE)
    Path("rival.py").write_text("def act(game):\n    return game.legal_moves()[-1]")
    assert azul("train run --resume --allow-code").status == 0
    assert read_checkpoint(Path("run/best.safetensors")).notes["score"] is not None


def test_a_run_with_relative_paths_and_numpy_values_resumes_from_another_folder():
    Path("project").mkdir()
    with contextlib.chdir("project"):
        base = train_tiny("base")
        changes = {"opponents": {base: 1}, "start_from": base, "ppo.clip": np.float32(0.1)}
        train_tiny("runs/mine", changes)
    train_tiny("project/runs/mine", {"steps": np.int64(640)}, resume=True)
    assert logged_steps("project/runs/mine")[-1] == 640


@pytest.mark.parametrize("name", ["version-1", "version-1-afterstate"])
def test_a_stored_run_folder_plays_plots_and_resumes(name, azul):
    shutil.copytree(STORED / name, "run")
    for command in ("eval run --vs random", "tournament run", "plot run"):
        assert azul(command, *(["--games", "2"] if "plot" not in command else [])).status == 0
    finish_and_check()
    stored = read_metrics(STORED / name)
    assert read_metrics(Path("run"))[: len(stored)] == stored
