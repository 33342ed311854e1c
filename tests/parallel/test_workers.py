import itertools
import multiprocessing
import operator
import os
import signal
import subprocess
import sys
from functools import partial
from types import SimpleNamespace

import pytest

from azul_env.parallel.workers import PackedFiles, open_workers
from azul_env.support.errors import AzulError
from azul_env.support.signals import uninterrupted
from tests.parallel import jobs
from tests.systems import needs_posix


@pytest.fixture(scope="module", params=[1, 2])
def workers(request):
    with open_workers(jobs=request.param) as workers:
        yield workers


def test_each_result_comes_once(workers):
    assert sorted(workers.map(jobs.square, range(50))) == [(n, n**2) for n in range(50)]
    assert list(workers.map(jobs.square, [])) == []


def test_a_shared_value_reaches_tasks(workers):
    shared = workers.share({"a": 1, "b": 2})
    assert dict(workers.map(jobs.pick, [(shared, "b"), (shared, "a")])) == {0: 2, 1: 1}


def test_an_error_is_raised_in_the_caller_and_leaves_nothing_behind(workers):
    with pytest.raises(TypeError, match="unsupported operand"):
        list(workers.map(jobs.square, [1, "two", 3, 4]))
    assert list(workers.map(jobs.square, [5])) == [(0, 25)]


def test_tasks_are_drawn_as_they_are_needed(workers):
    assert len(list(itertools.islice(workers.map(jobs.square, itertools.count()), 5))) == 5


def test_killed_workers_lose_and_double_no_task(tmp_path):
    with open_workers(jobs=2) as workers:
        results = list(workers.map(jobs.die_once, [(tmp_path, n) for n in range(7)]))
    assert sorted(results) == [(n, n**2) for n in range(7)]
    assert len(list(tmp_path.iterdir())) == 3


def test_a_task_that_kills_every_worker_is_given_up():
    with open_workers(jobs=2) as workers, pytest.raises(AzulError, match="died 4 times"):
        list(workers.map(jobs.die, [0]))


def test_an_error_that_does_not_pickle_is_still_told():
    with open_workers(jobs=2) as workers, pytest.raises(RuntimeError, match="this and that"):
        list(workers.map(jobs.fail_awkwardly, [0]))


@needs_posix
def test_workers_outlive_ctrl_c_and_stop_with_the_block():
    before = set(multiprocessing.active_children())
    with open_workers(jobs=2) as workers:
        results = workers.map(jobs.nap, [0, 3600, 0])
        _, pid = next(results)
        os.kill(pid, signal.SIGINT)
        assert next(results) == (2, pid)
    assert set(multiprocessing.active_children()) == before


def test_a_task_can_save_where_a_signal_from_outside_kills_as_on_windows(tmp_path, monkeypatch):
    process = multiprocessing.process.BaseProcess
    monkeypatch.setattr(process, "terminate", process.kill)
    tasks = [partial(job, tmp_path) for job in (jobs.save_when_stopped, jobs.wait_until_begun)]
    with open_workers(jobs=2) as workers:
        assert next(workers.map(operator.call, tasks)) == (1, "1")
    assert (tmp_path / "saved").exists()


def test_jobs_stay_within_the_handles_that_one_wait_takes_on_windows(monkeypatch):
    monkeypatch.setattr("azul_env.parallel.processes.sys", SimpleNamespace(platform="win32"))
    with pytest.warns(UserWarning, match="allows 61 jobs"), open_workers(jobs=99) as workers:
        assert workers._size == 61


def test_only_the_command_limits_accelerate():
    show = "import azul_env, os; print(os.getenv('VECLIB_MAXIMUM_THREADS'))"
    as_command = "import importlib, sys; sys.argv[0] = 'bin/azul'; importlib.reload(azul_env)"
    command = [sys.executable, "-c", f"{show}; {as_command}; {show}"]
    env = {name: value for name, value in os.environ.items() if "VECLIB" not in name}
    assert subprocess.check_output(command, env=env, text=True).split() == ["None", "1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"jobs": 0}, "number of jobs must be a whole number from 1"),
        ({"jobs": 2, "ray": "auto"}, "not both"),
        ({"ray": "auto"}, "pip install"),
    ],
)
def test_refusals(options, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.delitem(sys.modules, "azul_env.parallel.cluster", raising=False)
    with pytest.raises(AzulError, match=message), open_workers(**options):
        pass


def test_a_parcel_carries_files(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "a.bin").write_bytes(b"\0\1")
    parcel = PackedFiles.pack(tmp_path, [tmp_path / "inner" / "a.bin"])
    parcel.unpack(tmp_path / "there")
    assert (tmp_path / "there" / "inner" / "a.bin").read_bytes() == b"\0\1"


def test_ctrl_c_waits_for_an_uninterrupted_block():
    done = []

    def work():
        with uninterrupted():
            signal.raise_signal(signal.SIGINT)
            done.append(True)

    with pytest.raises(KeyboardInterrupt):
        work()
    assert done
