"""The envs, encodings, bots and search give the same results however they are compiled."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

UNDER_BOUNDS_CHECKS = [
    "tests/compiled/test_any_input.py",
    "tests/training/test_any_input.py",
    "tests/training/expert/test_pipeline.py::test_any_setting_is_trained_from_ppos_games",
    "tests/training/expert/test_pipeline.py::test_a_version_1_run_folder_takes_more_stages",
]


def results(folder, *tests, **switches):
    command = [sys.executable, "-m", "tests.compiled.exercise", folder / "results.npz", *tests]
    root = Path(__file__).parents[2]
    run = subprocess.run(
        command, cwd=root, env=os.environ | switches, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
    with np.load(folder / "results.npz") as arrays:
        return dict(arrays)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    return results(tmp_path_factory.mktemp("compiled"))


@pytest.mark.parametrize(
    ("switch", "tests"),
    [("NUMBA_DISABLE_JIT", []), ("NUMBA_BOUNDSCHECK", UNDER_BOUNDS_CHECKS)],
)
def test_the_results_are_those_of_the_compiled_code(switch, tests, compiled, tmp_path):
    found = results(tmp_path, *tests, **{switch: "1"})
    assert found.keys() == compiled.keys()
    for name, expected in compiled.items():
        np.testing.assert_allclose(found[name], expected, rtol=0, atol=1e-5, err_msg=name)
