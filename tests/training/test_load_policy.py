"""Checkpoints as torch modules."""

from pathlib import Path

import numpy as np
import pytest
import torch

from azul_env import Games, load_agent
from azul_env.encoding.games import states_in
from azul_env.networks.afterstate import AfterstateNetwork
from azul_env.networks.checkpoint import read_best, shipped_path
from azul_env.rules.setting import Setting
from azul_env.support.errors import AzulError
from azul_training import load_policy, train
from azul_training.ppo.afterstate_choice import choose
from azul_training.ppo.config import Reward
from tests.playing import positions
from tests.training.tiny_runs import STRIDE, TINY

CHECKPOINTS = Path(__file__).parents[1] / "data" / "checkpoints"


def trained(policy, **changes):
    config = TINY | {"policy": {"name": policy}, "steps": STRIDE} | changes
    return train(config, "run", progress=False)


def check_plays_as_the_agent(policy, agent, setting):
    games = Games.of(positions(setting, seed=0))
    games = games[~games.is_over]
    found = policy.get_distribution(torch.from_numpy(games.observe()), games.action_masks())
    for game, chances in zip(games, found.distribution.probs.detach(), strict=True):
        analysis = agent.analyse(game)
        ours = chances[list(map(game.to_action, analysis))]
        assert np.allclose(ours, list(analysis.values()), atol=1e-3)


@pytest.mark.parametrize("name", ["mlp", "moves"])
def test_stored_checkpoints_give_the_agents_probabilities(name):
    path = CHECKPOINTS / f"version-1-{name}.safetensors"
    check_plays_as_the_agent(load_policy(path), load_agent(path), read_best(path).setting)


def test_ppo_names_the_shipped_weights():
    policy = load_policy("ppo", num_players=3, wall="grey")
    check_plays_as_the_agent(policy, load_agent("ppo"), Setting(3, "grey"))


def test_the_afterstate_critic_gives_the_values_that_training_saw():
    setting, reward = Setting(3, "grey"), {"margin": 0.3, "win": 2}
    run = trained("afterstate", reward=reward, **setting._asdict())
    policy, games = load_policy(run), Games.of(positions(setting, seed=0))
    check_plays_as_the_agent(policy, load_agent(run), setting)
    values = policy.predict_values(torch.from_numpy(games.observe()))[:, 0]
    network, draws = AfterstateNetwork(read_best(run)), np.zeros((len(games), 2), np.float32)
    seen = choose(network, states_in(games)[:-1], draws, Reward(**reward), 0.05).choices["v"]
    assert np.allclose(values.detach(), [*seen[:, 0], 0], atol=1e-3)
    assert policy.predict_values(torch.from_numpy(games[-1:].observe())).item() == 0

    values.sum().backward()
    assert policy.facts.grad.abs().sum() > 0


def test_loading_draws_no_random_numbers():
    before = torch.get_rng_state()
    load_policy("ppo")
    assert torch.equal(before, torch.get_rng_state())


def test_what_holds_no_policy_is_refused():
    with pytest.raises(AzulError, match="holds no policy"):
        load_policy(shipped_path("expert", Setting(2, "coloured")))
    with pytest.raises(AzulError, match="not a run"):
        load_policy(".")
    with pytest.raises(FileNotFoundError):
        load_policy("nowhere")
