"""The processor time that a new process takes to do something useful."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from benchmarks.check import Check

FIRST_STEPS = {
    "AEC env": """
import azul_env
env = azul_env.env()
env.reset()
env.step(env.last()[0]["action_mask"].argmax())
""",
    "Gymnasium view against greedy": """
import gymnasium
env = gymnasium.make("azul_env:Azul-v0")
env.step(env.reset()[1]["action_mask"].argmax())
""",
    "vector env against greedy": """
import gymnasium
envs = gymnasium.make_vec("azul_env:Azul-v0", 1024)
envs.step(envs.reset()[1]["action_mask"].argmax(axis=1))
""",
}


def startup() -> Iterator[Check]:
    for name, code in FIRST_STEPS.items():
        with tempfile.TemporaryDirectory() as cache:
            cold = seconds_to_run(["-c", code], NUMBA_CACHE_DIR=cache)
            warm = statistics.median(
                seconds_to_run(["-c", code], NUMBA_CACHE_DIR=cache) for _ in range(5)
            )
        yield Check(f"{name}: import and a first step, cold", cold, "s")
        yield Check(f"{name}: import and a first step, warm", warm, "s", at_most=1.5)
    seconds = statistics.median(seconds_to_run(["-m", "azul_env", "--help"]) for _ in range(5))
    yield Check("azul --help", seconds, "s", at_most=0.5)


def seconds_to_run(arguments: list[str], **variables: str) -> float:
    """For a new Python process with these arguments."""
    before, command = os.times(), [sys.executable, *arguments]
    subprocess.run(command, env=os.environ | variables, stdout=subprocess.DEVNULL, check=True)
    after = os.times()
    user = after.children_user - before.children_user
    return user + after.children_system - before.children_system
