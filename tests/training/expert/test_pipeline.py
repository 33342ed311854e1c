"""The pipeline that trains the expert's value network."""

import functools
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import yaml

from azul_env import Game, load_agent
from azul_env.agents.search import workspace
from azul_env.compiled.jit import kernel
from azul_env.encoding.afterstates import afterstates_of
from azul_env.legacy.value.agent import pack_lead_network
from azul_env.legacy.value.facts import MOST_FACTS, NOTHING, NUM_FACTS, list_facts
from azul_env.legacy.value.network import predict
from azul_env.networks.checkpoint import read_checkpoint, read_shipped
from azul_env.networks.value import pack_for_search
from azul_env.rules.game import states_of
from azul_env.rules.setting import Setting
from azul_env.search.values import POINT
from azul_training.expert import pipeline, self_play
from azul_training.expert.config import ExpertConfig, Stage
from azul_training.legacy.value import LeadNetwork
from azul_training.networks.value import ValueNetwork
from azul_training.runs.launch import plan_launch
from azul_training.runs.metrics import read_metrics
from azul_training.runs.torch_glue import load_tensors
from tests.playing import positions
from tests.training.tiny_runs import STOPPED_THINKER, latest, logged_steps

STORED = Path(__file__).parents[2] / "data" / "runs" / "version-1-expert"
STAGE = {"games": 210, "nodes": 1, "window": 2, "epochs": 1, "match_games": 4, "match_nodes": 1}


def write_config(generations=2, **changes):
    stage = STAGE | {"generations": generations, **changes}
    Path("small.yaml").write_text(yaml.safe_dump({"stages": [stage]}))
    return "small.yaml"


@kernel
def compiled_value(states, networks, facts):
    lead = list_facts(states[0], facts[0], facts[1])[2]
    return predict(networks[0], states[0], states[0]["to_move"]) / POINT - lead


@pytest.mark.parametrize("setting", [Setting(), Setting(3, "grey")], ids=str)
def test_the_compiled_value_network_gives_torchs_forecasts(setting):
    checkpoint, network, players = (
        read_shipped("expert", setting),
        ValueNetwork(setting),
        setting[0],
    )
    load_tensors(network, checkpoint.tensors)
    for game in list(positions(setting, seed=0))[:-8:3]:
        afters = afterstates_of(states_of(game))[0]
        rows, found = np.arange(len(afters)), np.zeros((len(afters), 8), np.float32)
        states, actions = states_of(game).repeat(len(afters)), afters["action"].astype(np.int64)
        work = workspace(self_play._FORECASTING)
        self_play._forecast_moves(work, pack_for_search(checkpoint), states, rows, actions, found)
        found = np.roll(found.reshape(-1, 2, 4)[..., :players], -game.current_player, axis=2)
        facts, margins = (torch.tensor(afters[name][:, :players]) for name in ("facts", "margins"))
        margins, logits = (each.detach() for each in network(facts.int(), margins))
        assert np.allclose(found[:, 0], margins, atol=0.1)  # the table is rounded to its grain
        assert np.allclose(found[:, 1], logits.softmax(1), atol=0.005)


@pytest.mark.parametrize("nodes", [0, 20])
def test_with_lambda_1_every_target_is_its_games_result(nodes):
    setting, stage = Setting(3, "grey"), Stage(nodes=nodes, explorers={}, td_lambda=1)
    champion = read_shipped("expert", setting)
    name = champion.architecture["name"]
    examples = self_play.play_games(
        self_play.Shard(setting, name, 0, 1, stage, lambda: champion, {})
    )
    assert len(np.unique(np.sort(examples["targets"]), axis=0)) == 1
    assert (examples["chances"].argmax(1) == examples["targets"].argmax(1)).all()
    assert (examples["chances"].sum(1) == 1).all()
    assert np.abs(examples["targets"][-1] - examples["margins"][-1]).max() < 6  # seat for seat


def test_a_teachers_lead_is_shared_out_between_the_margin_and_the_chance():
    teacher = self_play.searcher(read_shipped("value", Setting()), 1)
    for game in list(positions(Setting(), seed=0))[:30]:
        seen, mover = self_play._search(teacher, states_of(game))[1], game.current_player
        lead = seen[mover] + 10 * (seen[4 + mover] - seen[5 - mover])
        assert lead == pytest.approx(max(teacher.analyse(game).values()), abs=0.011)
        assert (seen[0] + seen[1], seen[4] + seen[5]) == pytest.approx((0, 1))


def test_any_setting_is_trained_from_ppos_games(azul):
    config = write_config(games=6, nodes=0, match_games=0)
    assert azul(f"expert {config} --out run --set num_players=3 --set wall=Grey").status == 0
    assert read_checkpoint(Path("run/best.safetensors")).notes["generation"] == 2
    assert sum(load_agent("run:nodes=50").win_chances(Game(3, "grey"))) == pytest.approx(1)


def test_a_stored_run_of_todays_network_plays_and_goes_on(azul):
    shutil.copytree(STORED.with_name("version-1-afterstate-expert"), "run")
    before = latest().notes["generation"]
    assert azul("eval run:nodes=10 --vs random --games 2").status == 0
    assert azul(f"expert run --resume --set stages.0.generations={before + 1}").status == 0
    assert logged_steps() == list(range(1, before + 2))


def test_the_compiled_lead_network_gives_torchs_values():
    checkpoint, network = read_shipped("value", Setting()), LeadNetwork(Setting())
    load_tensors(network, checkpoint.tensors)
    for game in list(positions(Setting(), seed=0))[:-1]:
        facts = np.full((2, MOST_FACTS), NOTHING, np.int32)
        value = compiled_value(states_of(game), pack_lead_network(checkpoint), facts)
        assert 0 <= facts.min() <= facts.max() < NUM_FACTS
        assert value == pytest.approx(network(facts[None].astype(np.int16)).item(), abs=0.011)


def test_the_networks_gradient_is_autograds():
    network, facts = (
        LeadNetwork(Setting()),
        np.random.default_rng(0).integers(1, 50, (6, 2, 5), np.int16),
    )
    boards = network.facts[torch.from_numpy(facts).long()].sum(2).relu().flatten(1)
    plain = 10 * (boards @ network.hidden + network.hidden_bias).relu() @ network.output
    ours, theirs = (torch.autograd.grad(y.sum(), network.facts)[0] for y in (network(facts), plain))
    assert torch.allclose(ours, theirs, atol=1e-5)


def test_only_a_generation_that_wins_its_match_becomes_the_champion(azul, monkeypatch):
    results = iter([0.4, 0.7, 0.5])
    monkeypatch.setattr(
        pipeline, "play_match", lambda *_, **__: (SimpleNamespace(score=next(results)), [])
    )
    assert azul(f"expert {write_config(3, epochs=3)} --out run").out == "run\n"
    rows = read_metrics(Path("run"))
    assert [row["accepted"] for row in rows] == [0, 1, 0]
    assert rows[-1]["error"] < rows[0]["error"]
    assert read_checkpoint(Path("run/best.safetensors")).notes["generation"] == 2
    assert azul("eval run:nodes=100 --vs random --games 10 --json").json["results"][0]["wins"] == 10


@pytest.mark.parametrize(("leads", "accepted"), [("-900,-700", 1), ([700, 900], 0)])
def test_a_sequential_test_decides_the_promotion(leads, accepted, azul):
    config = write_config(1, games=20, match_games=200, sprt=leads)
    assert azul(f"expert {config} --out run").status == 0
    assert [row["accepted"] for row in read_metrics(Path("run"))] == [accepted]
    assert azul("expert run --resume").status == 0  # the test was written as it can be read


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


def test_a_signal_waits_neither_for_a_shard_nor_for_a_match(azul, monkeypatch):
    Path("slow.py").write_text(STOPPED_THINKER)
    config = write_config(1, games=4, explorers={"slow.py:act": 0.1})
    status, _, err = azul(f"expert {config} --out run")
    assert (status, "--resume" in err, Path("waited").exists()) == (143, True, False)

    def stopped_match(*_, **__):
        signal.raise_signal(signal.SIGTERM)
        pytest.fail("The match went on.")

    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "play_match", stopped_match)
        assert azul("expert run --resume --allow-code").status == 143
    assert azul("expert run --resume --allow-code").status == 0
    assert azul(f"expert {config} --out whole").status == 0
    assert latest().weights_hash == latest("whole").weights_hash


def test_a_version_1_run_folder_takes_more_stages(azul):
    shutil.copytree(STORED, "run")
    stages = yaml.safe_load(Path("run/config.yaml").read_text())["stages"]
    assert "cannot change" in azul("expert run --resume --set stages.0.games=3").err
    assert azul("expert run --resume --set", f"stages={stages * 2}").status == 0
    first, second = read_metrics(Path("run"))
    assert second["positions"] > first["positions"] + 40  # the stored games were fitted again
    assert latest().architecture == {"name": "value"}


@pytest.mark.parametrize("source", ["expert-3p-grey", "two-stages.yaml"])
@pytest.mark.parametrize("repeated", [(), ["stages.1.games=7"]])
def test_a_run_with_a_later_stage_set_resumes_by_its_source(
    source, repeated, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("two-stages.yaml").write_text(yaml.safe_dump({"stages": [STAGE, STAGE]}))
    plan = functools.partial(plan_launch, ExpertConfig, source, "run", allow_code=False)
    begun = plan(["stages.1.games=7"], resume=False)
    with begun.claimed():
        begun.record()
    resumed = plan(repeated, resume=True)
    assert (resumed.is_new, resumed.config) == (False, begun.config)


def test_a_version_1_run_that_stopped_before_its_first_fit_keeps_its_games(azul):
    shutil.copytree(STORED, "run", ignore=shutil.ignore_patterns("latest.*", "metrics.csv"))
    assert azul("expert run --resume").status == 0
    assert read_metrics(Path("run"))[0]["positions"] == read_metrics(STORED)[0]["positions"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("stages.0.nods=5", "Did you mean 'nodes'"),
        ("stages.9.nodes=5", "a place from 0 to"),
        ("stages.0.sprt=0,20", "match_games above 0"),
        ("stages.0.teacher=true", "nodes above 0"),
        ("stages.0.sprt=20,0", "the lower first"),
        ("stages.1.explorers.greedy=1", "sum to 1.15"),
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


@pytest.mark.parametrize("optimiser", ["adam", "soap"])
def test_either_optimiser_fits_or_says_that_it_has_diverged(optimiser, azul):
    command = f"expert --set optimiser={optimiser}"
    assert azul(command, write_config(1, match_games=0), "--out", "run").status == 0
    assert read_metrics(Path("run"))[0]["error"] < 20
    failed = azul(command, write_config(1, match_games=0, learning_rate=3e4, epochs=3))
    assert "Try a lower learning_rate" in failed.err
