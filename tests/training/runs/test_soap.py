"""The optimiser SOAP."""

from pathlib import Path

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import CheckpointCallback

from azul_env.networks.checkpoint import read_checkpoint
from azul_env.support.errors import AzulError
from azul_training import make_vec_env
from azul_training.runs.soap import WEIGHT_DECAY, Soap
from tests.training.tiny_runs import MOVES, STRIDE, train_tiny


def fitted(kind, inputs, targets, steps):
    """The weights of a linear map, after some steps on its squared error."""
    weights = torch.zeros(inputs.shape[1], targets.shape[1], requires_grad=True)
    optimiser = kind([weights], lr=0.05)
    for _ in range(steps):
        optimiser.zero_grad()
        (inputs @ weights - targets).square().mean().backward()
        optimiser.step()
    return weights.detach()


def adamw(params, lr):
    return torch.optim.AdamW(params, lr, (0.9, 0.99), 1e-6, WEIGHT_DECAY)


def test_it_fits_correlated_inputs_far_sooner_than_adam():
    torch.manual_seed(0)
    inputs = torch.randn(200, 8) + 30 * torch.randn(200, 1) * torch.rand(8)
    targets = inputs @ (0.3 * torch.randn(8, 3))
    ours, adams = (
        (inputs @ fitted(kind, inputs, targets, 100) - targets).square().mean()
        for kind in (Soap, adamw)
    )
    assert ours < adams / 5


@pytest.mark.parametrize("shape", [(), (1,), (1, 1, 1)])
def test_after_its_warm_up_a_single_weight_moves_as_with_adamw(shape):
    weights = [torch.ones(shape, requires_grad=True) for _ in range(2)]
    optimisers = Soap(weights[:1], lr=0.1), adamw(weights[1:], lr=0.1)
    for step, gradient in enumerate(np.random.default_rng(0).normal(size=40)):
        for each, optimiser in zip(weights, optimisers, strict=True):
            if step == 20:
                each.data.fill_(1)
            each.grad = torch.full(shape, gradient)
            optimiser.step()
    assert weights[0].item() == pytest.approx(weights[1].item(), abs=1e-4)
    assert abs(weights[0].item() - 1) > 0.05


@pytest.mark.parametrize("policy", [{}, MOVES], ids=["afterstate", "moves"])
def test_a_run_keeps_it_through_a_resume_and_in_a_callbacks_model(policy):
    train_tiny(overrides={"optimiser": "SOAP", **policy})
    saving = CheckpointCallback(16, "saved")
    train_tiny(
        overrides={"optimiser": "soap", **policy, "steps": 5 * STRIDE}, resume=True, callback=saving
    )
    state = read_checkpoint(Path("run/state.safetensors")).tensors
    assert state["optimiser0/step"] == 10
    assert "optimiser0/columns_axes" in state
    model = MaskablePPO.load(f"saved/rl_model_{5 * STRIDE}_steps.zip", make_vec_env(8))
    assert isinstance(model.learn(1).policy.optimizer, Soap)


def test_it_does_not_replace_the_optimiser_of_a_users_policy():
    name = "sb3_contrib.ppo_mask:MlpPolicy"
    policy = {"name": name, "options": {"optimizer_kwargs": {"eps": 1e-5}}}
    with pytest.raises(AzulError, match=r"cannot go with policy\.options\.optimizer_kwargs"):
        train_tiny(overrides={"optimiser": "soap", "policy": policy})
