"""The checkpoint format, the stored samples of it, and the shipped weights."""

import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.numpy

from azul_env import Game, load_agent
from azul_env.networks.checkpoint import read_checkpoint, shipped_path
from azul_env.support.errors import AzulError
from tests.playing import in_every_setting

SAMPLES = Path(__file__).parents[1] / "data" / "checkpoints"
MOVES = SAMPLES / "version-1-moves.safetensors"


@pytest.mark.parametrize("kind", ["moves", "mlp", "value", "afterstate", "afterstate-value"])
def test_a_version_1_checkpoint_judges_as_stored(kind):
    stored = json.loads((SAMPLES / "version-1.json").read_text())
    stored |= json.loads((SAMPLES / "version-1-afterstates.json").read_text())
    options = ":nodes=1" if "value" in kind else ""
    agent = load_agent(f"{SAMPLES}/version-1-{kind}.safetensors{options}")
    found = agent.analyse(Game.from_dict(stored["position"]))
    tolerance = 0.011 if "value" in kind else 1e-5  # values are whole hundredths of a point
    assert {str(move): found[move] for move in found} == pytest.approx(stored[kind], abs=tolerance)


@in_every_setting
@pytest.mark.parametrize("agent", ["ppo", "expert"])
def test_the_shipped_weights_are_small_and_for_their_setting(agent, setting):
    assert shipped_path(agent, setting).stat().st_size < 2_000_000
    assert read_checkpoint(shipped_path(agent, setting)).setting == setting


def test_checkpoints_play_without_torch():
    code = """
import sys, azul_env
for spec in sys.argv[1:]:
    azul_env.load_agent(spec).act(azul_env.Game())
print("torch" in sys.modules)
"""
    command = [sys.executable, "-c", code, "ppo", "expert", *SAMPLES.glob("*.safetensors")]
    assert subprocess.check_output(command, text=True) == "False\n"


def test_another_setting_is_refused_with_both_named():
    with pytest.raises(AzulError, match=r"for 2 players on the coloured wall, not for 3 .* grey"):
        load_agent(MOVES).act(Game(3, "grey"))


def altered(folder, metadata=(), tensors=()):
    with safetensors.safe_open(MOVES, "numpy") as file:
        metadata = file.metadata() | dict(metadata)
    tensors = safetensors.numpy.load_file(MOVES) | dict(tensors)
    kept = {name: each for name, each in tensors.items() if each is not None}
    safetensors.numpy.save_file(kept, folder / "altered", metadata)
    return folder / "altered"


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"format": "pt"}, "not written by `azul train`"),
        ({"version": "2"}, "version 2 .* Upgrade"),
        ({"env_id": "Azul-v1"}, "'Azul-v1'.* Upgrade"),
        ({"version": "one"}, "damaged"),
        ({"num_players": "5"}, "players"),
        ({"wall": "grey"}, "has the shape"),
        ({"architecture": "[]"}, "damaged"),
        ({"architecture": '{"name": "attention"}'}, "no architecture 'attention'"),
        ({"architecture": '{"name": "moves", "lookahead": 3}'}, "lookahead"),
        ({"architecture": '{"name": "training-state"}'}, "Play its best"),
        ({"architecture": '{"name": "value"}'}, "lacks the tensor"),
        ({"architecture": '{"name": "policy.py:Mine"}'}, "--allow-code"),
    ],
)
def test_wrong_metadata_is_named(metadata, message, tmp_path):
    with pytest.raises(AzulError, match=message):
        load_agent(altered(tmp_path, metadata))


@pytest.mark.parametrize(
    ("bias", "message"),
    [
        (None, "lacks the tensor"),
        (np.zeros(2), "has the shape"),
        (np.full(1, np.nan), "not finite"),
    ],
)
def test_a_wrong_tensor_is_named(bias, message, tmp_path):
    with pytest.raises(AzulError, match=message) as raised:
        load_agent(altered(tmp_path, tensors={"score.bias": bias}))
    assert "score.bias" in str(raised.value)


def test_only_our_errors_come_from_a_damaged_file(tmp_path):
    whole, rng, refused = MOVES.read_bytes(), random.Random(0), 0
    header = 8 + int.from_bytes(whole[:8], "little")
    for attempt in range(300):
        damaged = bytearray(whole[: rng.randrange(len(whole))] if attempt % 10 == 0 else whole)
        damaged[min(rng.randrange(header), len(damaged) - 1)] = rng.choice(b'019azF"{[,:-\0\xff')
        (tmp_path / "damaged").write_bytes(damaged)
        try:
            load_agent(tmp_path / "damaged").act(Game(seed=0))
        except AzulError:
            refused += 1
    assert refused > 200
