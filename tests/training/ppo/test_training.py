"""What a run learns, and what it leaves in its folder."""

import contextlib
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from azul_env import Game, load_agent, read_replays
from azul_env.arena.matches import play_match
from azul_env.networks.checkpoint import read_checkpoint
from azul_env.rules.setting import Setting
from azul_env.support.errors import AzulError
from azul_training import train
from azul_training.runs.metrics import read_metrics
from tests.training.tiny_runs import (
    STRIDE,
    TINY,
    WITH_SNAPSHOTS,
    files_in,
    latest,
    logged_steps,
    train_tiny,
    write_tiny,
)

MY_POLICY = """
from pathlib import Path
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

class Narrow(MaskableActorCriticPolicy):
    def __init__(self, *args, width, **kwargs):
        Path("built").touch()
        super().__init__(*args, net_arch=[width], **kwargs)
"""


@pytest.mark.parametrize("preset", ["quick", "moves"])
def test_a_short_run_passes_greedy(preset):
    changes = {"steps": 30_000, "ppo.envs": 64, "ppo.minibatch": 256, "checkpoints.games": 2}
    run = train(preset, overrides=changes, progress=False)
    assert run == Path("runs", preset)
    assert play_match(run, "greedy", Setting(), games=200, seed=0, domain="test")[0].score > 0.7


def test_the_run_folder_holds_all_that_the_manual_says(azul):
    status, out, err = azul(f"train {write_tiny()} --out run --seed 3 --set steps=700")
    assert (status, out) == (0, "run\n")
    assert "against greedy" in err
    assert "seed: 3" in Path("run/config.yaml").read_text()
    (launch,) = json.loads(Path("run/run.json").read_text())["launches"]
    assert launch["command"][1:] == sys.argv[1:]
    assert launch["versions"]["torch"] == torch.__version__

    rows, events = read_metrics(Path("run")), EventAccumulator("run/tensorboard").Reload()
    assert logged_steps() == [STRIDE * update for update in range(1, 7)]
    for name in ("approx_kl", "clip_fraction", "explained_variance", "score_vs_greedy"):
        in_csv = {row["steps"]: row[name] for row in rows if name in row}
        assert {each.step: each.value for each in events.Scalars(name)} == pytest.approx(
            in_csv, 1e-4
        )

    periodic = [read_checkpoint(path) for path in sorted(Path("run/checkpoints").iterdir())]
    assert [each.notes["steps"] for each in periodic] == [256, 512, 768]
    assert periodic[-1].weights_hash == latest().weights_hash
    assert len(list(read_replays("run/replays/step-00000000768.jsonl"))) == 2


def test_best_is_the_checkpoint_with_the_top_match_score(monkeypatch):
    scores = iter([0.2, 0.9, 0.4, 0.8])
    matches = "azul_training.ppo.trainer.Trainer.play_matches"
    monkeypatch.setattr(matches, lambda *_: {"greedy": 0.0, "random": next(scores)})
    train_tiny(overrides={"checkpoints.every": STRIDE})
    notes = read_checkpoint(Path("run/best.safetensors")).notes
    assert (notes["steps"], notes["score"]) == (256, 0.9)


def test_a_seed_fixes_the_weights():
    runs = [
        train_tiny(name, {"seed": seed, **WITH_SNAPSHOTS})
        for name, seed in [("a", 1), ("b", 1), ("c", 2)]
    ]
    first, again, other = (latest(run).weights_hash for run in runs)
    assert first == again != other


def test_a_run_starts_from_a_checkpoint_with_its_architecture():
    changes = {"start_from": "ppo", "ppo.learning_rate": 1e-30}
    train(TINY | {"policy": {}}, "run", overrides=changes, progress=False)
    game = Game(seed=0)
    assert load_agent("run").analyse(game) == pytest.approx(load_agent("ppo").analyse(game))
    with pytest.raises(AzulError, match=r"policy\.width = 128, but 'run' has"):
        train(TINY | {"policy": {"width": 128}}, "other", overrides={"start_from": "run"})
    with pytest.warns(UserWarning, match=r"policy\.\w+ has no effect"):
        train_tiny("same", {"start_from": "run", "policy.head": 8})
    with pytest.raises(AzulError, match="not for 3 players"):
        train_tiny("other", changes | {"start_from": "run", "num_players": 3})


@pytest.mark.parametrize(
    "policy", [{"name": "mlp"}, {"name": "policy.py:Narrow", "options": {"width": 4}}]
)
def test_the_stock_update_warns_that_it_does_not_stagger(policy):
    Path("policy.py").write_text(MY_POLICY)
    with pytest.warns(UserWarning, match=r"^ppo\.stagger has no effect"):
        train_tiny(overrides={"policy": policy, "ppo.stagger": 48})


def test_a_users_policy_trains_and_is_imported_again_only_if_allowed(azul):
    Path("policy.py").write_text(MY_POLICY)
    mine = {"name": "policy.py:Narrow", "options": {"width": 4}}
    train_tiny(overrides={"policy": mine, **WITH_SNAPSHOTS})
    Path("built").unlink()
    for command in ("eval run --vs random --games 2", "train run --resume --set steps=640"):
        status, _, err = azul(command)
        assert (status, "--allow-code" in err, Path("built").exists()) == (2, True, False)
    assert azul("eval run --vs random --games 2 --allow-code").status == 0
    assert azul("train run --resume --set steps=640 --allow-code").status == 0
    assert latest().notes["steps"] == 640
    Path("moved").mkdir()
    for name in ("run", "policy.py"):
        shutil.move(name, "moved")
    assert azul("train moved/run --resume --allow-code").status == 0
    with contextlib.chdir("moved"):
        assert azul("eval run --vs random --games 2 --allow-code").status == 0


@pytest.mark.parametrize("fault", ["__init__(self, *args, **kwargs)", "forward(self, *args, **_)"])
def test_a_fault_in_a_users_policy_is_placed(fault, azul):
    source = (
        f"{MY_POLICY}\nclass Bad(MaskableActorCriticPolicy):\n    def {fault}:\n        1 / 0\n"
    )
    Path("policy.py").write_text(source)
    status, _, err = azul(f"train {write_tiny()} --set policy.name=policy.py:Bad")
    assert status == 2
    assert "The policy Bad raised ZeroDivisionError: division by zero (policy.py, line 12)" in err


def test_a_run_leaves_the_callers_generators_and_standard_output_alone(azul):
    Path("loud.py").write_text("def act(game):\n    print('!')\n    return game.legal_moves()[0]")
    before = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()
    assert azul(f"train {write_tiny(opponents={'loud.py:act': 1})} --out ./ppo").out == "./ppo\n"
    assert (torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()) == before


def test_an_existing_folder_is_never_overwritten(azul):
    train_tiny()
    Path("notes").mkdir()
    Path("notes/mine.txt").write_text("mine")
    before = files_in("run") | files_in("notes")
    for folder, message in [("run", "already holds a run"), ("notes", "is not empty")]:
        with pytest.raises(AzulError, match=message):
            train_tiny(folder)
    assert files_in("run") | files_in("notes") == before
    shutil.copytree("run", "runs/tiny")
    assert azul(f"train {write_tiny()}").out == "runs/tiny-2\n"


@pytest.mark.parametrize("policy", ["afterstate", "mlp"])
def test_a_non_finite_loss_stops_the_run_and_keeps_its_checkpoints(policy, monkeypatch):
    train_tiny(overrides={"policy.name": policy})
    kept = {path: each for path, each in files_in().items() if path.suffix == ".safetensors"}
    broken = lambda rollout, *_: np.full(rollout.ended.shape, np.nan, np.float32)  # noqa: E731
    monkeypatch.setattr("azul_training.sb3.learner.advantages", broken)
    returns = np.full((STRIDE, 2), np.nan, np.float32)
    monkeypatch.setattr("azul_training.ppo.update.expected_sarsa_returns", lambda *_: returns)
    with pytest.raises(AzulError, match="stopped being finite after step 512"):
        train_tiny(overrides={"steps": 1024}, resume=True)
    assert kept.items() <= files_in().items()


@pytest.mark.parametrize("policy", ["moves", "mlp"])
def test_a_run_that_blows_up_gets_our_error(policy):
    with pytest.raises(AzulError, match="stopped being finite"):
        train_tiny(overrides={"policy.name": policy, "ppo.learning_rate": 1e37})


def test_a_sweep_gives_each_seeds_own_weights_on_any_number_of_jobs(azul):
    status, out, err = azul(f"train {write_tiny()} --seed 4 --seeds 2 --jobs 2 --out sweep")
    assert (status, out) == (0, "sweep/seed-4\nsweep/seed-5\n")
    assert "\nsweep/seed-5  greedy" in err
    assert "counts the variation between seeds" in err
    assert latest("sweep/seed-5").weights_hash == latest(train_tiny("a", {"seed": 5})).weights_hash
    assert len(json.loads(Path("sweep/seed-5/run.json").read_text())["launches"]) == 1
    assert azul("train tiny.yaml --seed 4 --seeds 3 --out sweep").status == 2
    assert azul("train tiny.yaml --seeds 2 --out a").status == 2
    assert azul("train tiny.yaml --seeds 3 --out sweep --resume").out.endswith("seed-6\n")
    assert azul("train sweep --resume --set steps=640").status == 0
    assert [logged_steps(run) for run in Path("sweep").iterdir()] == [[128, 256, 384, 512, 640]] * 3


@pytest.mark.parametrize("name", ["afterstate", "moves"])
def test_a_learning_rate_without_its_minus_is_named(name, azul):
    config = write_tiny(policy={"name": name})
    status, _, err = azul(f"train {config} --set ppo.learning_rate=3e4")
    assert (status, "minus sign" in err, "lower ppo.learning_rate than 30000" in err) == (
        2,
        True,
        True,
    )


def test_a_run_without_the_memory_for_its_envs_names_them(monkeypatch):
    monkeypatch.setattr("azul_training.sb3.vec_env.BatchVecEnv.play", lambda *_: np.empty(2**55))
    with pytest.raises(AzulError, match=r"not enough memory for 8 envs .* lower ppo\.envs"):
        train_tiny()


def test_a_network_too_large_for_memory_gets_our_error():
    Path("huge.py").write_text(
        "import torch\nclass Net(torch.nn.Linear):\n"
        "    def __init__(self, *_):\n        super().__init__(2**24, 2**24)"
    )
    with pytest.raises(AzulError, match=r"not enough memory .* Try a smaller one"):
        train_tiny(overrides={"policy.name": "huge.py:Net"})
