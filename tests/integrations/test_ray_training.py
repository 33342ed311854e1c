"""Runs, sweeps and the expert's games on a two-node Ray cluster give what they give here."""

import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from tests.training.on_workers import MESSAGES, check_a_fault
from tests.training.tiny_runs import WITH_SNAPSHOTS, latest, logged_steps, train_tiny, write_tiny


def test_a_sweep_trains_and_resumes_on_ray(ray_cluster, azul):
    train_tiny("opponent")
    config = write_tiny(opponents={"opponent": 1, "self": 1}, policy={"name": "afterstate"})
    sweep = f"train {config} --seeds 2 --out"
    board, points = EventAccumulator("there/seed-0/tensorboard"), []
    for more in ("", "--resume --set steps=768"):
        assert azul(f"{sweep} there {more} --ray {ray_cluster.address}").status == 0
        assert azul(f"{sweep} here {more}").status == 0
        points.append(board.Reload().Tensors("entropy"))
    assert (points[1][:4], len(points[1])) == (points[0], 6)  # with their times
    for seed in ("seed-0", "seed-1"):
        assert latest(f"there/{seed}").weights_hash == latest(f"here/{seed}").weights_hash
        assert logged_steps(f"there/{seed}") == [128, 256, 384, 512, 640, 768]


def test_the_experts_games_are_the_same_on_ray(ray_cluster, azul):
    stages = "stages=[{generations: 2, games: 410, nodes: 1, match_games: 4, match_nodes: 1}]"
    assert azul(f"expert --out there --ray {ray_cluster.address} --set", stages).status == 0
    assert azul("expert --out here --set", stages).status == 0
    assert latest("there").weights_hash == latest("here").weights_hash
    assert logged_steps("there") == [1, 2]


def test_one_run_takes_both_nodes_and_gives_the_weights_of_two_jobs(ray_cluster, azul):
    train = f"train {write_tiny(**WITH_SNAPSHOTS)} --out"
    assert "on 2 workers" in azul(f"{train} there --ray {ray_cluster.address}").err
    assert azul(f"{train} here --jobs 2").status == 0
    assert latest("there").weights_hash == latest("here").weights_hash
    assert "room for 2 workers" in azul(f"{train} big --jobs 3 --ray {ray_cluster.address}").err


@pytest.mark.parametrize("fault", MESSAGES)
def test_a_fault_on_ray_saves_and_leaves_no_process(fault, ray_cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    check_a_fault(fault, "--ray", ray_cluster.address)


@pytest.mark.parametrize("fault", ["hang", "raise"])
def test_so_do_the_slower_faults_on_one_machine(fault, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    check_a_fault(fault, "--jobs", "2")
