"""Runs that take a moment, and what they leave behind."""

from pathlib import Path

import yaml

from azul_env.networks.checkpoint import read_checkpoint
from azul_training import train
from azul_training.runs.metrics import read_metrics

STRIDE = 128  # steps in an update
TINY = {
    "steps": 4 * STRIDE,
    "policy": {"name": "afterstate"},
    "ppo": {"envs": 8, "rollout": 16, "minibatch": 64},
    "checkpoints": {"every": 2 * STRIDE, "opponents": ["random"], "games": 4, "replays": 1},
}
MOVES = {"policy": {"name": "moves", "trunk": 8, "head": 8}}
WITH_SNAPSHOTS = {
    "opponents": {"self": 2, "snapshots": 1, "greedy": 1},
    "snapshots": {"every": STRIDE, "keep": 2},
}
# An agent that is asked to stop while it thinks. It leaves a file if it may think to the end.
STOPPED_THINKER = """
import pathlib, signal

def act(game):
    if not pathlib.Path("stopped").exists():
        pathlib.Path("stopped").touch()
        signal.raise_signal(signal.SIGTERM)
        pathlib.Path("waited").touch()
    return game.legal_moves()[0]
"""


def train_tiny(out="run", overrides=(), **options):
    return train(TINY, out, overrides=dict(overrides), progress=False, **options)


def write_tiny(**changes):
    Path("tiny.yaml").write_text(yaml.safe_dump(TINY | changes))
    return "tiny.yaml"


def latest(run="run"):
    return read_checkpoint(Path(run, "latest.safetensors"))


def logged_steps(run="run"):
    return [row["steps"] for row in read_metrics(Path(run))]


def files_in(run="run"):
    return {path: path.read_bytes() for path in Path(run).rglob("[!.]*") if path.is_file()}
