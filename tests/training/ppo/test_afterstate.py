"""The `afterstate` policy: its two networks and its returns."""

from pathlib import Path

import numpy as np
import pytest
import torch

from azul_env import Game, load_agent
from azul_env.encoding.facts import NOTHING
from azul_env.networks.afterstate import CompiledNetwork
from azul_env.networks.checkpoint import read_checkpoint, shipped_path
from azul_env.rules.game import states_of
from azul_env.rules.setting import Setting
from azul_env.support.errors import AzulError
from azul_training import train
from azul_training.networks.adapters import adapt
from azul_training.networks.afterstate import AfterstateNetwork
from azul_training.networks.building import build_network
from azul_training.networks.facts import sum_rows
from azul_training.ppo.config import RewardConfig, TrainConfig
from azul_training.ppo.rollout import Rollout, expected_sarsa_returns
from azul_training.ppo.sampling import CHOICE, Choices, choose
from azul_training.runs.config_files import load_config
from azul_training.runs.metrics import read_metrics
from azul_training.runs.torch_glue import load_tensors
from tests.playing import in_every_setting, positions
from tests.training.tiny_runs import (
    STRIDE,
    TINY,
    WITH_SNAPSHOTS,
    latest,
    logged_steps,
    train_tiny,
    write_tiny,
)


def check_parity(checkpoint):
    setting = checkpoint.setting
    network = build_network(checkpoint.architecture, setting)
    load_tensors(network, checkpoint.tensors)
    states = np.concatenate([states_of(game) for game in positions(setting, seed=0)][:-1])
    compiled = CompiledNetwork(checkpoint).evaluate(states).outputs
    by_torch = adapt(network, setting).score(states).outputs
    assert np.abs(by_torch - compiled[:, : 1 + setting.num_players]).max() < 2e-4


@in_every_setting
def test_every_setting_trains_against_a_mix_of_opponents(setting):
    train_tiny(overrides=setting._asdict() | WITH_SNAPSHOTS)
    assert (latest().setting, latest().notes["steps"]) == (setting, 4 * STRIDE)
    assert all(row["approx_kl"] < 0.05 for row in read_metrics(Path("run")))
    check_parity(latest())


@in_every_setting
def test_the_shipped_policy_gives_torchs_outputs(setting):
    check_parity(read_checkpoint(shipped_path("ppo", setting)))


def test_a_wider_and_deeper_network_gives_torchs_outputs():
    train_tiny(overrides={"policy": {"width": 128, "hidden": 192, "depth": 3}})
    assert latest().tensors["deeper"].shape == (2, 192, 192)
    check_parity(latest())


def test_summing_rows_is_torchs_embedding_bag():
    table = torch.randn(9, 128, requires_grad=True)
    facts, weights = np.random.default_rng(0).integers(9, size=(5, 7)), torch.randn(5, 128)
    bag = torch.nn.functional.embedding_bag
    ours = sum_rows(table, torch.from_numpy(facts).int())
    theirs = bag(torch.from_numpy(facts), table, mode="sum", padding_idx=NOTHING)
    assert torch.allclose(ours, theirs, atol=1e-5)
    assert torch.allclose(
        *(torch.autograd.grad(each, table, weights)[0] for each in (ours, theirs)), atol=1e-5
    )


@pytest.mark.parametrize("fact", [-1, 9, 2**31 - 1])
def test_a_fact_outside_the_table_is_refused(fact):
    with pytest.raises(IndexError, match="9 rows"):
        sum_rows(torch.zeros(9, 64), torch.tensor([[1, fact]], dtype=torch.int32))


def test_a_torch_network_that_differs_from_the_compiled_one_stops_the_run(monkeypatch):
    outputs = AfterstateNetwork.outputs
    biased = lambda self, *inputs: outputs(self, *inputs) + self.biases.sum()  # noqa: E731
    monkeypatch.setattr(AfterstateNetwork, "outputs", biased)  # the first biases are all 0
    with pytest.raises(AzulError, match=r"differs from its compiled copy.* policy\.name=file"):
        train_tiny()
    assert not Path("run").exists()


def test_before_any_gradient_step_every_ratio_is_1():
    train_tiny(overrides={"ppo.minibatch": STRIDE, "ppo.epochs": 1, "num_players": 3})
    assert max(abs(row["approx_kl"]) for row in read_metrics(Path("run"))) < 1e-6


def test_moves_are_drawn_and_kept_in_proportion_to_their_probabilities():
    game, draws = Game(deals=[["BBYR", "BBYR", "KKWW", "RRRY", "BKWY"]]), 4000
    probs = load_agent(train_tiny() / "latest.safetensors").analyse(game)
    assert probs[game.to_move("1B2")] == probs[game.to_move("2B2")]
    expected = np.zeros(Setting().num_actions)
    for move, prob in probs.items():  # the second factory counts as the first
        expected[game.to_action(move) - (30 if move.source == 2 else 0)] += prob

    uniform = np.random.default_rng(0).random((draws, 2), np.float32)
    states = states_of(game).repeat(draws)
    scored = CompiledNetwork(latest()).evaluate(states)
    choices, kept, moves = choose(scored, uniform, 2, RewardConfig(), 0.1)
    assert len(moves) <= 11 * draws < len(probs) * draws / 5
    drawn = np.bincount(choices["action"], minlength=len(expected)) / draws
    weights = np.bincount(moves["action"], kept["weight"], len(expected)) / draws
    assert drawn == pytest.approx(expected, abs=0.015)
    assert weights == pytest.approx(expected, abs=0.004)
    assert choices["q"][:, 0].mean() == pytest.approx(choices["v"][0, 0], abs=0.01)


def test_returns_follow_each_seat_and_stop_with_the_game():
    states = np.array([0, 1, 1, 2], [("to_move", int)])
    ended = np.array([[False], [True], [False]])
    rewards = np.array([[[2.0, -1, -1]], [[-4, 8, -4]], [[0, 1, -1]]])  # by seat
    choices = np.zeros(4, CHOICE)  # from the mover on
    choices["v"][:, :3] = [[0, 0, 0], [2, -2, 0], [9, 9, 9], [4, 0, -4]]
    choices["q"][:, :3] = [[0, 0, 0], [4, -2, -2], [9, 9, 9], [7, 7, 7]]
    rollout = Rollout(states, Choices(choices, None, None), rewards, ended, [])
    assert expected_sarsa_returns(rollout, 0.5, 0.5).tolist() == [
        [2 + (0 + (-4 + 2) / 2) / 2, -1 + (2 + (8 - 4) / 2) / 2, -1 + (-2 + (-4 + 2) / 2) / 2],
        [8, -4, -4],
        [1 - 4 / 2, -1 + 4 / 2, 0],
    ]


def test_a_seed_fixes_the_weights_and_threads_change_no_game():
    wide = {"ppo.envs": 128, "ppo.rollout": 64, "ppo.minibatch": 4096, "steps": 1}
    runs = [train_tiny(str(index), wide | {"seed": seed}) for index, seed in enumerate([1, 1, 2])]
    first, again, other = (latest(run).weights_hash for run in runs)
    assert first == again != other
    threaded = train_tiny("threaded", wide | {"seed": 1, "threads": 2})
    assert read_metrics(threaded)[0]["mean_points"] == read_metrics(runs[0])[0]["mean_points"]


def test_a_sweep_resumes_with_its_optimiser_and_snapshots(azul):
    config = write_tiny(**{"steps": 256, "opponents": {"self": 1, "snapshots": 1}})
    assert azul(f"train {config} --seeds 2 --out sweep").status == 0
    assert azul("train sweep --resume --set steps=384").status == 0
    assert logged_steps("sweep/seed-1") == [128, 256, 384]
    state = read_checkpoint(Path("sweep/seed-1/state.safetensors"))
    epochs = load_config(TrainConfig, "sweep/seed-1/config.yaml").ppo.epochs
    assert (state.tensors["optimiser0/step"], state.notes["snapshots"]) == (6 * epochs, [0])


def test_a_run_that_blows_up_gets_our_error():
    with pytest.raises(AzulError, match="stopped being finite"):
        train_tiny(overrides={"ppo.learning_rate": 1e37})


@pytest.mark.parametrize(("preset", "shipped"), [("exploit", "ppo"), ("moves", "moves")])
def test_a_run_starts_from_the_shipped_weights_of_its_policy(preset, shipped):
    changes = {name: TINY[name] for name in ("steps", "ppo", "checkpoints")}
    changes |= {"start_from": "ppo", "ppo.learning_rate": 1e-30}
    run, game = train(preset, overrides=changes, progress=False), Game(seed=0)
    expected = load_agent(shipped_path(shipped, Setting())).analyse(game)
    assert load_agent(run).analyse(game) == pytest.approx(expected)
