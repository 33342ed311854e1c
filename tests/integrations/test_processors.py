"""Code that is compiled for older x86 processors plays the stored games too.

Each processor costs a cold compile, so only the oldest plays the expert's games.
"""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

FILES = ["rules/test_playthrough.py", "encoding/test_observation.py", "agents/test_bots.py"]
CHOSEN = "(stored or writes_every_number) and not search and not heuristic"


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs an x86 processor")
@pytest.mark.parametrize(
    ("processor", "files"), [("haswell", FILES), ("generic", [*FILES, "agents/test_expert.py"])]
)
def test_the_stored_games_are_played_on(processor, files):
    command = [sys.executable, "-m", "pytest", "-xq", "-p", "no:cacheprovider", "-k", CHOSEN]
    run = subprocess.run(
        [*command, *(f"tests/{file}" for file in files)],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": ""},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
