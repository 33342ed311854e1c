"""The examples for other libraries, run as a user would run them, but for fewer steps.

Those for RL libraries make their envs with `illegal="raise"`, so a run that ends has used the mask
on every move.
"""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import optuna

EXAMPLES = Path(__file__).parents[2] / "examples"


def output_of(example, *args, folder, **variables):
    run = subprocess.run(
        [sys.executable, EXAMPLES / example, *map(str, args)],
        cwd=folder,
        env=os.environ | {"OMP_NUM_THREADS": "1"} | variables,
        capture_output=True,
        text=True,
        timeout=900,
    )
    print(run.stdout, run.stderr)
    assert run.returncode == 0
    return run.stdout + run.stderr


def score_against_greedy(example, *args, **options):
    assert 'illegal="raise"' in (EXAMPLES / example).read_text()
    output = output_of(example, *args, **options)
    return float(re.search(r"^greedy .*? (\d\.\d+)", output, re.MULTILINE)[1])


def test_rllib_learns_by_self_play_on_two_env_runners(ray_cluster, tmp_path):
    options = {"folder": tmp_path, "RAY_ADDRESS": ray_cluster.address}
    assert score_against_greedy("rllib_self_play.py", 15_000, 2, **options) > 0.2  # from 0
    assert any((tmp_path / "rllib_self_play").iterdir())


def test_torchrl_learns_on_the_vector_env(tmp_path):
    assert score_against_greedy("torchrl_ppo.py", 30_000, folder=tmp_path) > 0.2
    assert (tmp_path / "torchrl_ppo.pt").exists()


def test_optuna_names_the_best_trial_and_can_prune_one(capsys):
    example = runpy.run_path(str(EXAMPLES / "optuna_search.py"))
    study = example["main"](1, 32_768)
    assert "against heuristic, with {'learning_rate'" in capsys.readouterr().out

    study.pruner = optuna.pruners.ThresholdPruner(lower=0.9)  # the median may spare any few trials
    study.optimize(lambda trial: example["objective"](trial, 32_768), 1)
    assert [(trial.state.name, list(trial.intermediate_values)) for trial in study.trials] == [
        ("COMPLETE", [8192, 16_384, 24_576]),
        ("PRUNED", [8192]),
    ]
