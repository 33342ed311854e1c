"""The `afterstate` policy: its two networks, its returns, and its place among the presets."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from gymnasium import spaces

from azul_env import Game, load_agent
from azul_env.encoding.facts import NOTHING
from azul_env.networks.afterstate import AfterstateNetwork
from azul_env.networks.checkpoint import read_checkpoint, shipped_path
from azul_env.rules.game import states_of
from azul_env.rules.setting import Setting
from azul_env.support.errors import AzulError
from azul_training import train
from azul_training.ppo.afterstate_choice import CHOICE, Choices, choose
from azul_training.ppo.afterstate_policy import AfterstatePolicy
from azul_training.ppo.afterstate_ppo import Rollout, expected_sarsa_returns
from azul_training.ppo.config import Reward, TrainConfig
from azul_training.runs.config_files import load_config
from azul_training.runs.metrics import read_metrics
from azul_training.runs.torch_glue import load_tensors, sum_rows
from tests.playing import in_every_setting, positions
from tests.training.tiny_runs import STRIDE, TINY, WITH_SNAPSHOTS, latest, logged_steps, write_tiny

SMALL = TINY | {"policy": {"name": "afterstate"}}
CHECKPOINTS = Path(__file__).parents[2] / "data" / "checkpoints"


def train_small(out="run", overrides=(), **options):
    return train(SMALL, out, overrides=dict(overrides), progress=False, **options)


def check_parity(checkpoint):
    setting, box = checkpoint.setting, spaces.Box(0, 1, (1,))
    options = {"setting": setting, "architecture": checkpoint.architecture, "reward": Reward()}
    policy = AfterstatePolicy(box, spaces.Discrete(2), lambda _: 0, **options)
    load_tensors(policy, checkpoint.tensors)
    states = np.concatenate([states_of(game) for game in positions(setting, seed=0)][:-1])
    afterstates, _, outputs = AfterstateNetwork(checkpoint).evaluate(states)
    with torch.no_grad():
        by_torch = np.column_stack(policy.evaluate_afterstates(afterstates))
    assert np.abs(by_torch - outputs[:, : 1 + setting.num_players]).max() < 2e-4


@in_every_setting
def test_every_setting_trains_against_a_mix_of_opponents(setting):
    train_small(overrides=setting._asdict() | WITH_SNAPSHOTS)
    assert (latest().setting, latest().notes["steps"]) == (setting, 4 * STRIDE)
    assert all(row["approx_kl"] < 0.05 for row in read_metrics(Path("run")))
    check_parity(latest())


@in_every_setting
def test_the_shipped_policy_gives_torchs_outputs(setting):
    check_parity(read_checkpoint(shipped_path("ppo", setting)))


def test_a_wider_and_deeper_network_gives_torchs_outputs():
    train_small(overrides={"policy": {"width": 128, "hidden": 192, "depth": 3}})
    assert latest().tensors["deeper"].shape == (2, 192, 192)
    check_parity(latest())


def test_summing_rows_is_torchs_embedding_bag():
    table = torch.randn(9, 128, requires_grad=True)
    facts, weights = np.random.default_rng(0).integers(9, size=(5, 7)), torch.randn(5, 128)
    bag = torch.nn.functional.embedding_bag
    ours = sum_rows(table, facts.astype(np.int16))
    theirs = bag(torch.from_numpy(facts), table, mode="sum", padding_idx=NOTHING)
    assert torch.allclose(ours, theirs, atol=1e-5)
    assert torch.allclose(
        *(torch.autograd.grad(each, table, weights)[0] for each in (ours, theirs)), atol=1e-5
    )


def test_before_any_gradient_step_every_ratio_is_1():
    train_small(overrides={"ppo.minibatch": STRIDE, "ppo.epochs": 1, "num_players": 3})
    assert max(abs(row["approx_kl"]) for row in read_metrics(Path("run"))) < 1e-6


def test_moves_are_drawn_and_kept_in_proportion_to_their_probabilities():
    game, draws = Game(deals=[["BBYR", "BBYR", "KKWW", "RRRY", "BKWY"]]), 4000
    chances = load_agent(train_small() / "latest.safetensors").analyse(game)
    assert chances[game.to_move("1B2")] == chances[game.to_move("2B2")]
    expected = np.zeros(Setting().num_actions)
    for move, chance in chances.items():  # the second factory counts as the first
        expected[game.to_action(move) - (30 if move.source == 2 else 0)] += chance

    uniform = np.random.default_rng(0).random((draws, 2), np.float32)
    states = states_of(game).repeat(draws)
    choices, moves, kept = choose(AfterstateNetwork(latest()), states, uniform, Reward(), 0.1)
    assert len(moves) <= 11 * draws < len(chances) * draws / 5
    drawn = np.bincount(choices["action"], minlength=len(expected)) / draws
    shares = np.bincount(kept["action"], moves["share"], len(expected)) / draws
    assert drawn == pytest.approx(expected, abs=0.015)
    assert shares == pytest.approx(expected, abs=0.004)
    assert choices["q"][:, 0].mean() == pytest.approx(choices["v"][0, 0], abs=0.01)


def test_returns_follow_each_seat_and_stop_with_the_game():
    movers, ended = np.array([[0], [1], [1], [2]]), np.array([[False], [True], [False]])
    rewards = np.array([[[2.0, -1, -1]], [[-4, 8, -4]], [[0, 1, -1]]])  # by seat
    choices = np.zeros(4, CHOICE)  # from the mover on
    choices["v"][:, :3] = [[0, 0, 0], [2, -2, 0], [9, 9, 9], [4, 0, -4]]
    choices["q"][:, :3] = [[0, 0, 0], [4, -2, -2], [9, 9, 9], [7, 7, 7]]
    rollout = Rollout(Choices(choices, None, None), movers, rewards, ended, [])
    assert expected_sarsa_returns(rollout, 0.5, 0.5)[:, 0].tolist() == [
        [2 + (0 + (-4 + 2) / 2) / 2, -1 + (2 + (8 - 4) / 2) / 2, -1 + (-2 + (-4 + 2) / 2) / 2],
        [8, -4, -4],
        [1 - 4 / 2, -1 + 4 / 2, 0],
    ]


def test_a_seed_fixes_the_weights_and_threads_change_no_game():
    wide = {"ppo.envs": 128, "ppo.rollout": 64, "ppo.minibatch": 4096, "steps": 1}
    runs = [train_small(str(index), wide | {"seed": seed}) for index, seed in enumerate([1, 1, 2])]
    first, again, other = (latest(run).weights_hash for run in runs)
    assert first == again != other
    threaded = train_small("threaded", wide | {"seed": 1, "threads": 2})
    assert read_metrics(threaded)[0]["mean_points"] == read_metrics(runs[0])[0]["mean_points"]


def test_a_sweep_resumes_with_its_optimiser_and_snapshots(azul):
    config = write_tiny(**SMALL | {"steps": 256, "opponents": {"self": 1, "snapshots": 1}})
    assert azul(f"train {config} --seeds 2 --out sweep").status == 0
    assert azul("train sweep --resume --set steps=384").status == 0
    assert logged_steps("sweep/seed-1") == [128, 256, 384]
    state = read_checkpoint(Path("sweep/seed-1/state.safetensors"))
    epochs = load_config(TrainConfig, "sweep/seed-1/config.yaml").ppo.epochs
    assert (state.tensors["optimiser0/step"], state.notes["snapshots"]) == (6 * epochs, [0])


def test_a_run_that_blows_up_gets_our_error():
    with pytest.raises(AzulError, match="stopped being finite"):
        train_small(overrides={"ppo.learning_rate": 1e37})


@pytest.mark.parametrize(
    ("source", "changes", "name"),
    [
        ({}, {}, "moves"),
        ("quick", {}, "afterstate"),
        ("QUICK", {"policy.width": 128}, "afterstate"),
        ("moves", {}, "moves"),
        ("quick", {"policy.lookahead": "none"}, "moves"),
        ("4p-grey", {"policy": {"head": 128}}, "moves"),
        ("quick", {"policy.name": "MLP"}, "mlp"),
        ("strong", {"start_from": "ppo"}, "afterstate"),
        ({}, {"start_from": "PPO"}, "afterstate"),
        ("moves", {"start_from": "ppo"}, "moves"),
        ("strong", {"start_from": "ppo", "policy.lookahead": "endgame"}, "moves"),
        ("quick", {"start_from": CHECKPOINTS / "version-1-mlp.safetensors"}, "mlp"),
    ],
)
def test_the_policy_that_a_config_means(source, changes, name):
    assert load_config(TrainConfig, source, changes).completed().policy.name == name


def test_a_preset_with_another_policy_is_tuned_for_that_one():
    assert load_config(TrainConfig, "quick", "policy.name=moves") == load_config(
        TrainConfig, "moves"
    )
    strong = load_config(TrainConfig, "strong", "policy.lookahead=none").completed()
    assert (strong.steps, strong.policy.trunk, strong.ppo.value_weight) == (12_000_000, 192, 0.5)


def test_a_run_of_moves_resumes_by_the_name_of_the_preset_that_it_began_with(azul):
    shutil.copytree(CHECKPOINTS.parent / "runs" / "version-1", "runs/quick")
    assert azul("train quick --resume --set steps=640").status == 0
    assert (latest("runs/quick").architecture["name"], logged_steps("runs/quick")[-1]) == (
        "moves",
        640,
    )


@pytest.mark.parametrize(("preset", "shipped"), [("exploit", "ppo"), ("moves", "moves")])
def test_a_run_starts_from_the_shipped_weights_of_its_policy(preset, shipped):
    changes = {name: TINY[name] for name in ("steps", "ppo", "checkpoints")}
    changes |= {"start_from": "ppo", "ppo.learning_rate": 1e-30}
    run, game = train(preset, overrides=changes, progress=False), Game(seed=0)
    expected = load_agent(shipped_path(shipped, Setting())).analyse(game)
    assert load_agent(run).analyse(game) == pytest.approx(expected)
