"""The examples for other RL libraries, run as a user would run them.

Both make their envs with `illegal="raise"`, so a run that ends has used the mask on every move.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def margins_against_random(example, *args, folder, **variables):
    """The learning curve that an example prints."""
    assert 'illegal="raise"' in (EXAMPLES / example).read_text()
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
    return [float(margin) for margin in re.findall(r"margin against random (\S+)", run.stdout)]


def test_rllib_learns_by_self_play_on_two_env_runners(ray_cluster, tmp_path):
    margins = margins_against_random(
        "rllib_self_play.py", 15_000, 2, folder=tmp_path, RAY_ADDRESS=ray_cluster.address
    )
    assert margins[-1] > max(margins[0], 0) + 10
    assert any((tmp_path / "rllib_self_play").iterdir())


def test_torchrl_learns_on_the_vector_env(tmp_path):
    margins = margins_against_random("torchrl_ppo.py", 30_000, folder=tmp_path)
    assert margins[-1] > max(margins[0], 0) + 10
    assert (tmp_path / "torchrl_ppo.pt").exists()
