"""The check that the compiled `afterstate` network is the one that torch trains."""

import copy

import numpy as np
import torch

from azul_env.agents.random_bot import RandomBot
from azul_env.encoding.games import Games, states_in
from azul_env.networks.afterstate import CompiledNetwork
from azul_env.networks.checkpoint import Checkpoint
from azul_env.rules.setting import Setting
from azul_env.support.errors import AzulError
from azul_training.networks.adapters import Adapter, adapt
from azul_training.runs.torch_glue import tensors_of

_TOLERANCE = 1e-3  # far above rounding, beside the largest output


def sample_games(setting: Setting, games: int = 2) -> Games:
    """Every position before the end of some random games."""
    playing, bot, seen = Games(games, *setting, seed=0), RandomBot(0), []
    while len(playing := playing[~playing.is_over]):
        seen.append(playing.copy())
        playing.play(bot.act(playing))
    return Games.of(seen)


def compile_network(adapter: Adapter) -> CompiledNetwork:
    """With the weights as they are now."""
    tensors = tensors_of(adapter.network)
    return CompiledNetwork(Checkpoint(adapter.setting, {"name": "afterstate"}, tensors))


@torch.no_grad()
def check_parity(adapter: Adapter) -> None:
    """Compare the two on a copy with noisy weights, since many of the first weights are 0."""
    noisy = adapt(copy.deepcopy(adapter.network).cpu(), adapter.setting)
    rng = torch.Generator().manual_seed(0)
    for weights in noisy.network.parameters():
        weights.add_(torch.randn(weights.shape, generator=rng), alpha=0.05)
    states = states_in(sample_games(adapter.setting, 1))
    by_torch = noisy.score(states).outputs
    compiled = compile_network(noisy).evaluate(states).outputs[:, : by_torch.shape[1]]
    if not (difference := np.abs(by_torch - compiled).max()) < _TOLERANCE * np.abs(by_torch).max():
        raise AzulError(
            f"The torch network `afterstate` differs from its compiled copy, by {difference:.2g}, "
            "so rollouts would play another network than the one that learns. To train a changed "
            "network, put it in a file of your own and set policy.name=file.py:AfterstateNetwork."
        )
