"""Training's ways into compiled code give a result or a clear error, whatever they are given.

tests/integrations/test_uncompiled.py runs these again under bounds checks.
"""

import numpy as np
import pytest
import torch

from azul_env.encoding.games import states_in
from azul_env.support.errors import AzulError
from azul_training import load_policy
from azul_training.networks.adapters import adapt
from azul_training.networks.afterstate import AfterstateNetwork
from azul_training.networks.parity import sample_games
from azul_training.ppo.config import RewardConfig
from azul_training.ppo.sampling import choose
from tests.encoding.noise import ODD_NUMBERS, made_up_observations
from tests.playing import in_every_setting


@in_every_setting
@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16, torch.int64, torch.bool])
def test_any_numbers_give_values_and_gradients(setting, dtype):
    policy = load_policy("ppo", **setting._asdict())
    seen = torch.from_numpy(made_up_observations(setting, 20)).to(dtype).T.contiguous().T
    values = policy.predict_values(seen)
    values.sum().backward()
    assert values.shape == (len(seen), 1)
    assert values.isfinite().all()
    assert policy.network.facts.grad.isfinite().all()


@pytest.mark.parametrize("shape", [(), (207,), (3, 0), (3, 206), (3, 298), (1, 3, 207)])
def test_another_shape_is_refused(shape):
    with pytest.raises(AzulError, match="207"):
        load_policy("ppo").predict_values(torch.zeros(shape))


@in_every_setting
def test_any_logits_draw_a_legal_move(setting):
    games, rng = sample_games(setting, 1), np.random.default_rng(0)
    scored = adapt(AfterstateNetwork(*setting), setting).score(states_in(games))
    for part in (0, 0.02, 1):
        odd = rng.choice(np.float32(ODD_NUMBERS[:-1]), scored.outputs.shape)
        outputs = np.where(rng.random(odd.shape) < part, odd, scored.outputs)
        draws = rng.choice(np.float32([0, 0.5, 1 - 2**-24]), (len(games), 2))
        for rare in (0, 0.05, 1):
            chosen = choose(
                scored._replace(outputs=outputs), draws, setting[0], RewardConfig(), rare
            )
            assert games.action_masks()[np.arange(len(games)), chosen.choices["action"]].all()
            assert chosen.choices["kept"].sum() == len(chosen.moves)
