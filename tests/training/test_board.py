"""`BoardNetwork`, and the policy `board` under our learner."""

import numpy as np
import pytest
import torch

from azul_env import Games, evaluate, load_agent, observation_sections, permute_factories
from azul_env.rules.setting import Setting
from azul_env.support.errors import AzulError
from azul_training import BoardNetwork, load_policy
from azul_training.networks.board import ILLEGAL
from azul_training.networks.parity import sample_games
from tests.playing import in_every_setting
from tests.training.tiny_runs import latest, train_tiny

BOARD = {"policy": {"name": "board", "width": 8}}


def inputs_of(games):
    return torch.from_numpy(games.observe()), torch.from_numpy(games.action_masks())


@in_every_setting
def test_it_scores_the_legal_moves_of_each_game_on_its_own(setting):
    torch.manual_seed(0)
    network, (seen, masks) = BoardNetwork(*setting), inputs_of(sample_games(setting, 1))
    logits, values = network(seen, masks)
    assert values.shape == (len(seen),)
    assert torch.equal(logits == ILLEGAL, masks == 0)
    for row in (0, len(seen) // 2, len(seen) - 1):
        alone = network(seen[row : row + 1], masks[row : row + 1])
        torch.testing.assert_close(alone, (logits[row : row + 1], values[row : row + 1]))
    (logits.log_softmax(1)[masks != 0].mean() + values.sum()).backward()
    assert all(weights.grad.abs().sum() > 0 for weights in network.parameters() if weights.ndim > 1)


@pytest.mark.parametrize(("critic", "lean"), [("position", 1), ("moves", 0)])
def test_without_a_critic_of_moves_it_leans_away_from_the_floor(critic, lean):
    network, (seen, masks) = BoardNetwork(critic=critic), inputs_of(Games(1, seed=0))
    for weights in network.head[-1].parameters():
        torch.nn.init.zeros_(weights)
    tiles = network.inputs(seen, masks).sources.view(-1, 1)
    room = torch.tensor([1, 2, 3, 4, 5, 0])  # on an empty board's lines, and its floor
    dropped, is_legal = (tiles - room).relu().view(1, -1), masks != 0
    torch.testing.assert_close(network(seen, masks)[0][is_legal], -lean * dropped[is_legal])


@in_every_setting
def test_the_order_of_the_factories_does_not_matter(setting):
    network, (seen, masks) = BoardNetwork(*setting), inputs_of(sample_games(setting, 1))
    order, actions = np.roll(np.arange(setting.factories), 2), masks.argmax(1).numpy()
    logits = network(seen, masks)[0].detach().numpy()
    moved, moved_masks, _ = permute_factories(order, seen.numpy(), masks.numpy(), actions)
    found = network(torch.from_numpy(moved), torch.from_numpy(moved_masks))[0].detach()
    expected = permute_factories(order, seen.numpy(), logits, actions)[1]
    np.testing.assert_allclose(found, expected, atol=1e-5)


@in_every_setting
@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16, torch.float16])
def test_it_runs_in_any_precision_and_on_noise(setting, dtype):
    torch.manual_seed(0)
    network, (seen, masks) = BoardNetwork(*setting), inputs_of(sample_games(setting, 1))
    expected = network(seen, masks)
    found = network.to(dtype)(seen.to(dtype), masks.bool())
    assert found[0].dtype == found[1].dtype == dtype
    assert (found[0].softmax(1) - expected[0].softmax(1)).abs().max() < 0.02
    network.float()
    for probe in (torch.zeros_like(seen), torch.randn(seen.shape)):  # as libraries probe it
        for mask in (torch.zeros_like(masks), torch.ones_like(masks)):
            assert all(each.isfinite().all() for each in network(probe, mask))


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning")
def test_a_trace_follows_its_inputs():
    setting = Setting(3, "grey")
    network, (seen, masks) = BoardNetwork(*setting), inputs_of(sample_games(setting, 1))
    traced = torch.jit.trace(network, (seen[:2], masks[:2]))
    torch.testing.assert_close(traced(seen, masks), network(seen, masks))


def test_it_reads_the_dict_of_sections_and_refuses_another_table():
    network, (seen, masks) = BoardNetwork(), inputs_of(Games(3, seed=0))
    sections = observation_sections().items()
    by_name = {name: seen[:, at].unflatten(1, shape) for name, (at, shape) in reversed(sections)}
    torch.testing.assert_close(network(by_name, masks), network(seen, masks))
    with pytest.raises(AzulError, match=r"2 players on the coloured wall.*\(games, 207\)"):
        network(*inputs_of(Games(3, 3, seed=0)))
    with pytest.raises(AzulError, match=r"masks.*\(3, 180\)"):
        network(seen, masks[:2])


@in_every_setting
def test_a_run_plays_without_leave_as_its_policy_does(setting):
    run = train_tiny(overrides=BOARD | setting._asdict() | {"steps": 128})
    games = sample_games(setting, 1)
    seen, masks = inputs_of(games)
    probs = load_policy(run).get_distribution(seen, masks).distribution.probs
    chosen = probs[np.arange(len(games)), load_agent(run).act(games)]
    torch.testing.assert_close(chosen, probs.amax(1))


def test_a_two_player_run_plays_at_a_table_of_four_and_starts_a_run_there():
    two = train_tiny("two", BOARD)
    assert "4 players" in str(evaluate(two, "random", 4, num_players=4))
    with pytest.raises(AzulError, match="trained for 2 players on the coloured wall"):
        evaluate(two, "random", 4, wall="grey")
    changes = {"num_players": 4, "start_from": "two/latest.safetensors", "ppo.learning_rate": 1e-9}
    four = latest(train_tiny("four", BOARD | changes))
    assert four.setting == Setting(4)
    assert "4 players" in str(evaluate("four", "random", 4))  # though it could play with two
    for name, weights in latest(two).tensors.items():
        np.testing.assert_allclose(four.tensors[name], weights, atol=1e-6)
