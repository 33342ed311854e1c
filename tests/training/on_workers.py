"""Real runs on several workers, one of which can be made to die or hang. For here and for Ray."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import torch

from azul_env.networks.checkpoint import read_checkpoint
from azul_training import train
from tests.training.tiny_runs import STRIDE, logged_steps, write_tiny

STATE = Path("run/state.safetensors")
NETWORK = f"{__name__}:Telltale"
LOOPBACKS = {"127.0.0.1", "::ffff:127.0.0.1"}
MESSAGES = {
    "ctrl-c": "Saved at step",
    "die": "A worker died",
    "hang": "did not answer",
    "raise": "Telltale raised KeyError: 'as asked'",
}
# The command, with less patience for a worker that hangs.
PROGRAM = """
import datetime, sys
from azul_env.cli.main import main
from azul_training.ppo import group

group.PATIENCE = datetime.timedelta(seconds=8)
sys.exit(main(sys.argv[1:]))
"""


class Telltale(torch.nn.Linear):
    """A network that leaves the number of each process that builds it in a folder."""

    def __init__(self, num_players, wall, folder):
        super().__init__(207, 181)
        self.folder = Path(folder)
        (self.folder / f"{os.getpid()}.pid").touch()

    def forward(self, observations, masks):
        if (self.folder / f"{os.getpid()}.raise").exists():
            raise KeyError("as asked")
        outputs = super().forward(observations)
        return outputs[:, 1:], outputs[:, 0]


@contextlib.contextmanager
def running(*arguments):
    """An endless run on two workers, once it has learnt a little: the command, and the other."""
    policy = {"name": NETWORK, "options": {"folder": str(Path.cwd())}}
    config = write_tiny(steps=10**9, policy=policy)
    command = [sys.executable, "-c", PROGRAM, "train", config, "--out", "run", *arguments]
    root = Path(__file__).parents[2]
    variables = os.environ | {"PYTHONPATH": f"{root}{os.pathsep}{root / 'training'}"}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=variables) as process:
        try:
            while not (STATE.exists() and len(logged_steps()) >= 3):
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.05)
            (other,) = {int(path.stem) for path in Path().glob("*.pid")} - {process.pid}
            yield process, psutil.Process(other)
        finally:
            process.kill()


def check_a_fault(fault, *arguments):
    with running(*arguments) as (process, other):
        for each in (psutil.Process(process.pid), other):
            assert {one.laddr.ip for one in each.net_connections("tcp")} <= LOOPBACKS
        if fault == "ctrl-c":
            process.send_signal(signal.SIGINT)
        elif fault == "raise":
            Path(f"{other.pid}.raise").touch()
        else:
            other.send_signal(signal.SIGKILL if fault == "die" else signal.SIGSTOP)
        assert process.wait() == (130 if fault == "ctrl-c" else 2)
        message = process.stderr.read()
    assert MESSAGES[fault] in message
    assert "Go on: azul train run --resume" in message or fault == "raise"
    assert not psutil.wait_procs([other], timeout=10)[1]

    steps = read_checkpoint(STATE).notes["steps"]
    assert logged_steps() == list(range(STRIDE, steps + 1, STRIDE))
    train("run", overrides={"steps": steps + 1}, resume=True, allow_code=True, progress=False)
    assert logged_steps()[-1] == steps + STRIDE
