"""The pipeline that trains the expert's value network."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml

from azul_env.agents.checkpoint import read_checkpoint, shipped_path
from azul_env.agents.search_bot import pack_network
from azul_env.compiled.jit import kernel
from azul_env.encoding.value_facts import MOST_FACTS, NOTHING, NUM_FACTS, list_facts
from azul_env.rules.game import states_of
from azul_env.rules.setting import Setting
from azul_env.search.value_network import predict
from azul_env.search.values import POINT
from azul_training.expert import pipeline
from azul_training.expert.fitting import ValueNetwork
from azul_training.runs.metrics import read_metrics
from azul_training.runs.torch_glue import load_tensors
from tests.playing import positions
from tests.training.tiny_runs import latest, logged_steps

STORED = Path(__file__).parents[2] / "data" / "runs" / "version-1-expert"
STAGE = {"games": 210, "nodes": 1, "window": 2, "epochs": 1, "match_games": 4, "match_nodes": 1}


def write_config(generations=2, **changes):
    stage = STAGE | {"generations": generations, **changes}
    Path("small.yaml").write_text(yaml.safe_dump({"stages": [stage]}))
    return "small.yaml"


@kernel
def compiled_value(states, networks, facts):
    lead = list_facts(states[0], facts[0], facts[1])[2]
    return predict(states[0], states[0]["to_move"], networks[0]) / POINT - lead


def test_the_compiled_network_gives_torchs_values():
    checkpoint, network = read_checkpoint(shipped_path("expert", Setting())), ValueNetwork()
    load_tensors(network, checkpoint.tensors)
    for game in list(positions(Setting(), seed=0))[:-1]:
        facts = np.full((2, MOST_FACTS), NOTHING, np.int32)
        value = compiled_value(states_of(game), pack_network(checkpoint), facts)
        assert 0 <= facts.min() <= facts.max() < NUM_FACTS
        assert value == pytest.approx(network(facts[None].astype(np.int16)).item(), abs=0.011)


def test_the_networks_gradient_is_autograds():
    network, facts = ValueNetwork(), np.random.default_rng(0).integers(1, 50, (6, 2, 5), np.int16)
    boards = network.facts[torch.from_numpy(facts).long()].sum(2).relu().flatten(1)
    plain = 10 * (boards @ network.hidden + network.hidden_bias).relu() @ network.output
    ours, theirs = (torch.autograd.grad(y.sum(), network.facts)[0] for y in (network(facts), plain))
    assert torch.allclose(ours, theirs, atol=1e-5)


def test_only_a_generation_that_wins_its_match_becomes_the_champion(azul, monkeypatch):
    scores = iter([0.4, 0.7, 0.5])
    monkeypatch.setattr(pipeline._Pipeline, "_match", lambda *_: next(scores))
    assert azul(f"expert {write_config(3, epochs=3)} --out run").out == "run\n"
    rows = read_metrics(Path("run"))
    assert [row["accepted"] for row in rows] == [0, 1, 0]
    assert rows[-1]["error"] < rows[0]["error"]
    assert read_checkpoint(Path("run/best.safetensors")).notes["generation"] == 2
    assert azul("eval run:nodes=100 --vs random --games 10 --json").json["results"][0]["wins"] == 10


def test_a_stopped_run_on_other_jobs_ends_with_the_same_weights(azul, monkeypatch):
    config = write_config(explorers={"random": 0.05, "greedy": 0.1})
    assert azul(f"expert {config} --out whole --jobs 2").status == 0

    add, shards = pipeline.Archive.add, []

    def add_until_stopped(archive, generation, shard, examples):
        shards.append((generation, shard))
        add(archive, generation, shard, examples)
        if len(shards) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(pipeline.Archive, "add", add_until_stopped)
    assert azul(f"expert {config} --out run").status == 130
    assert azul("expert --out run --resume").status == 0
    assert shards == [(1, 0), (1, 200), (2, 0), (2, 200)]
    assert logged_steps() == [1, 2]
    assert latest().weights_hash == latest("whole").weights_hash


def test_a_version_1_run_folder_takes_more_stages(azul):
    shutil.copytree(STORED, "run")
    stages = yaml.safe_load(Path("run/config.yaml").read_text())["stages"]
    assert "cannot change" in azul("expert run --resume --set stages.0.games=3").err
    assert azul("expert run --resume --set", f"stages={stages * 2}").status == 0
    first, second = read_metrics(Path("run"))
    assert second["positions"] > first["positions"] + 40  # the stored games were fitted again


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("stages.0.nods=5", "Did you mean 'nodes'"),
        ("stages.2.nodes=5", "a place from 0 to 1"),
        ("stages.0.explorers.greedy=1", "sum to 1.05"),
    ],
)
def test_a_bad_stage_is_refused(change, message, azul):
    status, _, err = azul(f"expert --set {change}")
    assert (status, message in err) == (2, True), err


@pytest.mark.parametrize(("made_by", "given_to"), [("expert", "train"), ("train", "expert")])
def test_the_other_commands_run_or_preset_is_refused(made_by, given_to, azul):
    shutil.copytree(STORED if made_by == "expert" else STORED.with_name("version-1"), "run")
    for source in ("run --resume", {"expert": "expert", "train": "quick"}[made_by]):
        status, _, err = azul(f"{given_to} {source}")
        assert (status, f"`azul {made_by}`" in err) == (2, True), err
