"""Configs that were written for `moves` keep their meaning, and say so."""

import shutil
from pathlib import Path

import pytest

from azul_training.ppo.config import TrainConfig
from azul_training.runs.config_files import new_config
from tests.training.tiny_runs import latest, logged_steps

CHECKPOINTS = Path(__file__).parents[2] / "data" / "checkpoints"


@pytest.mark.filterwarnings("ignore:.*the old")
@pytest.mark.parametrize(
    ("source", "changes", "name"),
    [
        ({}, {}, "moves"),
        ("quick", {}, "afterstate"),
        ("QUICK", {"policy.width": 128}, "afterstate"),
        ("moves", {}, "moves"),
        ("quick", {"policy.lookahead": "none"}, "moves"),
        ("4p-grey", {"policy": {"head": 128}}, "moves"),
        ("quick", {"policy.name": "MLP"}, "mlp"),
        ("strong", {"start_from": "ppo"}, "afterstate"),
        ({}, {"start_from": "PPO"}, "afterstate"),
        ("moves", {"start_from": "ppo"}, "moves"),
        ("strong", {"start_from": "ppo", "policy.lookahead": "endgame"}, "moves"),
        ("quick", {"start_from": CHECKPOINTS / "version-1-mlp.safetensors"}, "mlp"),
    ],
)
def test_the_policy_that_a_config_means(source, changes, name):
    assert new_config(TrainConfig, source, changes).policy.name == name


def test_a_preset_with_another_policy_is_tuned_for_that_one():
    assert new_config(TrainConfig, "quick", "policy.name=moves") == new_config(TrainConfig, "moves")
    strong = new_config(TrainConfig, "strong", ["policy.lookahead=none", "policy.name=moves"])
    assert (strong.steps, strong.policy.trunk, strong.ppo.value_weight) == (12_000_000, 192, 0.5)


@pytest.mark.parametrize(("setting", "millions"), [("2p-grey", 8), ("3p-coloured", 5),
                         ("3p-grey", 5), ("4p-coloured", 4), ("4p-grey", 4)])  # fmt: skip
def test_a_strong_preset_trains_moves_as_it_did_when_released(setting, millions):
    config = new_config(TrainConfig, f"strong-{setting}", "policy.name=moves")
    assert (config.steps, config.optimiser, config.ppo.epochs) == (millions * 10**6, "adam", 2)


def test_a_run_of_moves_resumes_by_the_name_of_the_preset_that_it_began_with(azul):
    shutil.copytree(CHECKPOINTS.parent / "runs" / "version-1", "runs/quick")
    assert azul("train quick --resume --set steps=640").status == 0
    assert (latest("runs/quick").architecture["name"], logged_steps("runs/quick")[-1]) == (
        "moves",
        640,
    )


@pytest.mark.parametrize(
    ("source", "changes", "cause"),
    [({"steps": 9}, {}, "names no policy"), ("quick", {"policy.head": 8}, "policy.head asks")],
)
def test_a_config_that_means_moves_without_naming_it_says_so(source, changes, cause):
    with pytest.warns(UserWarning, match=f"{cause}.*`moves`.*write `policy.name: afterstate`"):
        config = new_config(TrainConfig, source, changes)
    assert (config.policy.name, config.ppo.value_weight, config.reward.win) == ("moves", 0.5, 0.5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["mlp", "moves", "afterstate", "board"])
@pytest.mark.parametrize("preset", ["strong", "strong-3p-grey", "quick", "mlp", "moves"])
def test_a_preset_with_another_policy_warns_of_no_key_that_the_user_never_set(preset, name):
    assert new_config(TrainConfig, preset, {"policy.name": name}).policy.name == name
