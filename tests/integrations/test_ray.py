import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from azul_env.arena.entrants import enter
from azul_env.arena.matches import play_match
from azul_env.cli.main import main
from azul_env.parallel.workers import open_workers
from azul_env.rules.setting import Setting
from azul_env.support.errors import AzulError
from tests.arena.checkpoints import write_untrained
from tests.parallel import jobs

# It notes where it was imported from, and kills the first two workers that reach round 3.
MORTAL_AGENT = """
import os, pathlib, signal
import ray_test_helper

def act(game):
    notes = pathlib.Path({notes!r})
    if os.getpid() != {driver}:
        (notes / "sources").write_text(f"{{__file__}}\\n{{ray_test_helper.__file__}}")
        if game.round == 3 and len(list(notes.glob("death-*"))) < 2:
            (notes / f"death-{{os.getpid()}}").touch()
            os.kill(os.getpid(), signal.SIGKILL)
    return ray_test_helper.pick(game.legal_moves())
"""
STUCK_AGENT = """
import pathlib, time

def act(game):
    pathlib.Path({note!r}).touch()
    time.sleep(3600)
"""


@pytest.fixture
def azul(capsys, tmp_path, monkeypatch):
    """Run a command and return its JSON, less the times."""
    monkeypatch.chdir(tmp_path)

    def run(*args):
        status = main([*args, "--json"])
        out, err = capsys.readouterr()
        assert status == 0, err
        return {key: value for key, value in json.loads(out).items() if key != "timing"}

    return run


def test_eval_equals_the_local_one(azul, ray_cluster):
    command = "eval", "greedy", "--vs", "random", "--vs", "greedy", "--games", "600", "--save"
    assert azul(*command, "here") == azul(*command, "there", "--ray", ray_cluster.address)
    assert Path("here").read_bytes() == Path("there").read_bytes()


def test_a_dataset_equals_the_local_one(azul, ray_cluster):
    line = "dataset", "greedy", "--games", "200", "--out"
    assert (
        main([*line, "here.npz"]) == main([*line, "there.npz", "--ray", ray_cluster.address]) == 0
    )
    assert Path("here.npz").read_bytes() == Path("there.npz").read_bytes()


def test_tournament_equals_the_local_one(azul, ray_cluster, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", ray_cluster.address)  # what `auto` finds first
    command = "tournament", "random", "heuristic", "--games", "300"
    assert azul(*command) == azul(*command, "--ray", "auto")


def test_a_checkpoint_travels_without_its_file(ray_cluster, tmp_path):
    write_untrained(tmp_path / "net", 0)
    match = enter(tmp_path / "net"), "random", Setting()
    options = {"games": 300, "seed": 0, "domain": "eval", "replays": 300}
    (tmp_path / "net").unlink()
    with open_workers(ray=ray_cluster.address) as workers:
        _, there = play_match(*match, **options, workers=workers)
    assert there == play_match(*match, **options)[1]


def test_a_shared_value_is_freed_with_its_handle(ray_cluster):
    from ray._private.worker import global_worker

    with open_workers(ray=ray_cluster.address) as workers:
        handle = workers.share({"a": 1})
        (key,) = map(str.encode, workers._references)
        assert list(workers.map(jobs.pick, [(handle, "a")])) == [(0, 1)]
        assert key in global_worker.core_worker.get_all_reference_counts()
        del handle
        deadline = time.monotonic() + 30
        while key in global_worker.core_worker.get_all_reference_counts():
            assert time.monotonic() < deadline
            time.sleep(0.1)


def test_a_users_files_travel_and_killed_workers_lose_no_game(azul, ray_cluster, tmp_path):
    Path("ray_test_helper.py").write_text("from random import choice as pick")
    Path("mortal.py").write_text(MORTAL_AGENT.format(notes=str(tmp_path), driver=os.getpid()))
    command = "eval", "mortal.py:act", "--vs", "random", "--games", "20", "--save"
    assert azul(*command, "here") == azul(*command, "there", "--ray", ray_cluster.address)
    assert Path("here").read_bytes() == Path("there").read_bytes()
    assert len(list(tmp_path.glob("death-*"))) >= 2
    for source in Path("sources").read_text().splitlines():
        assert not Path(source).is_relative_to(tmp_path)


def test_engines_and_bots_under_a_clock_play_as_they_do_here(azul, ray_cluster):
    Path("class").mkdir()
    Path("class/_helper.py").write_text("from random import choice")
    Path("class/ann.py").write_text(
        "import _helper\ndef act(game): return _helper.choice(game.legal_moves())"
    )
    Path("class/typo.py").write_text("def act(game:")
    options = ["--games", "2", "--move-time", "9000", "--on-fault", "forfeit"]
    command = "tournament", "class", "cmd:azul engine heuristic", *options
    here = azul(*command)
    assert [each["agent"] for each in here["faults"]] == ["typo"]
    assert here == azul(*command, "--ray", ray_cluster.address)


def test_ctrl_c_keeps_the_finished_games(ray_cluster, tmp_path):
    (tmp_path / "stuck.py").write_text(STUCK_AGENT.format(note=str(tmp_path / "stuck")))
    line = "-m azul_env eval greedy --vs random --vs stuck.py:act --games 10 --json --ray"
    with subprocess.Popen(
        [sys.executable, *line.split(), ray_cluster.address],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if "greedy against random in 10 games" in line)
        while not (tmp_path / "stuck").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "Stopped after 10 of 20 games." in err
    assert "Traceback" not in err
    assert [result["games"] for result in json.loads(out)["results"]] == [10]


def test_both_nodes_work_and_losing_one_loses_no_task(ray_cluster):
    results, second = [], ray_cluster.nodes[1].node_id
    try:
        with open_workers(ray=ray_cluster.address) as workers:
            for number, node in workers.map(jobs.ray_node_after, [0.25] * 40):
                results.append((number, node))
                if node == second and len(ray_cluster.nodes) == 2:
                    ray_cluster.kill_last_node()
                    killed_after = len(results)
    finally:
        if len(ray_cluster.nodes) == 1:
            ray_cluster.add_node()
    assert sorted(number for number, _ in results) == list(range(40))
    assert {node for _, node in results} == {ray_cluster.nodes[0].node_id, second}
    assert killed_after < 38


def test_errors_come_back_and_stop_the_other_tasks(ray_cluster):
    with open_workers(ray=ray_cluster.address) as workers:
        with pytest.raises(TypeError, match="str"):
            list(workers.map(jobs.nap, ["long", 3600, 3600]))
        with pytest.raises(AzulError, match="died 4 times"):
            list(workers.map(jobs.die, [0]))


def test_stopping_frees_the_cpus_of_tasks_that_are_stuck(ray_cluster, tmp_path):
    import ray

    notes = [tmp_path / "first", tmp_path / "second"]

    def tasks():
        yield from notes
        assert soon(lambda: all(note.exists() for note in notes))
        raise KeyboardInterrupt

    with open_workers(ray=ray_cluster.address) as workers:
        with pytest.raises(KeyboardInterrupt):
            list(workers.map(jobs.get_stuck, tasks()))
        assert soon(lambda: ray.available_resources().get("CPU") == 2)


def soon(holds):
    deadline = time.monotonic() + 60
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.05)
    return holds()


def test_a_wrong_address_is_refused(capsys):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address, reason in [
            (f"127.0.0.1:{deaf.getsockname()[1]}", "refused"),
            ("127.0.0.1", "HOST:PORT"),
            ("ray://127.0.0.1:1", "HOST:PORT"),
            ("127.0.0.1:port", "Port"),
        ]:
            assert main(["eval", "greedy", "--vs", "random", "--ray", address]) == 2
            error = capsys.readouterr().err
            assert f"Cannot join a Ray cluster at '{address}'" in error
            assert reason in error
