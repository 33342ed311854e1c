"""Checkpoints as torch modules."""

from pathlib import Path

import numpy as np
import pytest
import torch

from azul_env import Games, load_agent
from azul_env.encoding.games import states_in
from azul_env.networks.afterstate import CompiledNetwork
from azul_env.networks.checkpoint import read_best, shipped_path
from azul_env.rules.setting import Setting
from azul_env.support.errors import AzulError
from azul_training import load_policy, train
from azul_training.ppo.config import RewardConfig
from azul_training.ppo.sampling import choose
from azul_training.sb3.policies import LegalMovePolicy
from azul_training.sb3.spaces import setting_of_spaces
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
    scored = CompiledNetwork(read_best(run)).evaluate(states_in(games)[:-1])
    draws = np.zeros((len(games) - 1, 2), np.float32)
    seen = choose(scored, draws, 3, RewardConfig(**reward), 0.05).choices["v"]
    assert np.allclose(values.detach(), [*seen[:, 0], 0], atol=1e-3)
    assert policy.predict_values(torch.from_numpy(games[-1:].observe())).item() == 0

    values.sum().backward()
    assert policy.network.facts.grad.abs().sum() > 0


EACH_KIND = pytest.mark.parametrize(
    "path",
    ["ppo", *(CHECKPOINTS / f"version-1-{name}.safetensors" for name in ("moves", "mlp"))],
    ids=["afterstate", "moves", "mlp"],
)


def observations_for(policy):
    return torch.from_numpy(Games(3, *setting_of(policy), seed=0).observe())


def setting_of(policy):
    return setting_of_spaces(policy.observation_space, policy.action_space, "It")


@EACH_KIND
def test_a_policy_saves_and_loads_as_sb3s_own_do(path):
    policy = load_policy(path)
    policy.save("policy.pth")
    seen, loaded = observations_for(policy), type(policy).load("policy.pth")
    assert torch.equal(loaded.predict_values(seen), policy.predict_values(seen))


@EACH_KIND
def test_a_policy_takes_noise_and_double_precision(path):
    policy = load_policy(path)
    seen = observations_for(policy)
    noise = 5 * torch.randn(64, seen.shape[1], generator=torch.Generator().manual_seed(0))
    assert policy.predict_values(noise).isfinite().all()
    single = policy.predict_values(seen)
    if isinstance(policy, LegalMovePolicy):  # the stock one casts its inputs to single precision
        double = policy.double().predict_values(seen.double())
        assert double.dtype == torch.float64
        assert torch.allclose(double.float(), single, atol=1e-4)


@pytest.mark.parametrize("path", ["ppo", CHECKPOINTS / "version-1-moves.safetensors"])
@pytest.mark.filterwarnings("ignore")
def test_a_policy_that_runs_the_rules_refuses_to_be_traced(path):
    policy = load_policy(path)
    with pytest.raises(AzulError, match="cannot be traced or exported"):
        torch.jit.trace(policy, observations_for(policy))


def test_a_policy_takes_the_weights_of_its_checkpoint_by_their_names():
    policy = load_policy("ppo")
    tensors = read_best(shipped_path("ppo", Setting())).tensors
    policy.load_state_dict({name: torch.zeros(each.shape) for name, each in tensors.items()})
    assert not policy.network.facts.any()


def test_loading_draws_no_random_numbers():
    before = torch.get_rng_state()
    load_policy("ppo")
    assert torch.equal(before, torch.get_rng_state())


def test_what_holds_no_policy_is_refused():
    for name in ("expert", "value"):
        with pytest.raises(AzulError, match="holds no policy"):
            load_policy(shipped_path(name, Setting(2, "coloured")))
    with pytest.raises(AzulError, match="not a run"):
        load_policy(".")
    with pytest.raises(FileNotFoundError):
        load_policy("nowhere")
