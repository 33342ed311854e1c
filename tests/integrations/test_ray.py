import json
import os
import socket
from pathlib import Path

import pytest

from azul_env.arena.workers import open_workers
from azul_env.cli.main import main
from azul_env.rules.errors import AzulError
from tests.arena import jobs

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


def test_tournament_equals_the_local_one(azul, ray_cluster):
    command = "tournament", "random", "heuristic", "search:nodes=200", "--games", "20"
    assert azul(*command) == azul(*command, "--ray", ray_cluster.address)


def test_a_users_files_travel_and_killed_workers_lose_no_game(azul, ray_cluster, tmp_path):
    Path("ray_test_helper.py").write_text("from random import choice as pick")
    Path("mortal.py").write_text(MORTAL_AGENT.format(notes=str(tmp_path), driver=os.getpid()))
    command = "eval", "mortal.py:act", "--vs", "random", "--games", "20", "--save"
    assert azul(*command, "here") == azul(*command, "there", "--ray", ray_cluster.address)
    assert Path("here").read_bytes() == Path("there").read_bytes()
    assert len(list(tmp_path.glob("death-*"))) >= 2
    for source in Path("sources").read_text().splitlines():
        assert not Path(source).is_relative_to(tmp_path)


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


def test_a_wrong_address_is_refused(capsys):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address, reason in [
            (f"127.0.0.1:{deaf.getsockname()[1]}", "refused"),
            ("127.0.0.1", "HOST:PORT"),
            ("127.0.0.1:port", "Port"),
        ]:
            assert main(["eval", "greedy", "--vs", "random", "--ray", address]) == 2
            error = capsys.readouterr().err
            assert f"Cannot join a Ray cluster at '{address}'" in error
            assert reason in error
