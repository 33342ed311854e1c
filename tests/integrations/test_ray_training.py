"""Sweeps and the expert's games on a two-node Ray cluster give what they give here."""

from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from tests.training.tiny_runs import latest, logged_steps, train_tiny, write_tiny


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
