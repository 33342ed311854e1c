"""The loss, against the textbook's: a dense softmax over every action."""

from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from azul_training.ppo.config import Ppo
from azul_training.ppo.loss import Minibatch, Term, loss_terms, total_loss
from azul_training.runs.metrics import read_metrics
from tests.training.tiny_runs import latest, train_tiny

STEPS, MOVES, PLAYERS = 64, 5, 3
COPIES = torch.tensor([1, 2, 1, 3, 1])  # the identical factories that offer each move
PPO = Ppo(clip=0.2, entropy=0.3, value_weight=0.7)


def dense_log_probs(logits):
    """Of one of the actions that each move stands for: (STEPS, MOVES)."""
    every_action = logits.repeat_interleave(COPIES, 1).log_softmax(1)
    return every_action, every_action[:, COPIES.cumsum(0) - 1]


def test_the_value_and_the_gradient_are_those_of_a_dense_softmax():
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        old = torch.randn(STEPS, MOVES, dtype=torch.float64)
        new = (old + 0.4 * torch.randn_like(old)).requires_grad_()  # the weights have moved
        values = torch.randn(STEPS, MOVES, PLAYERS, dtype=torch.float64, requires_grad=True)
        advantages, targets = torch.randn(STEPS), torch.randn(STEPS, PLAYERS)
        steps, played = torch.arange(STEPS), torch.randint(MOVES, (STEPS,))

    (_, old_log_probs), (every_action, log_probs) = map(dense_log_probs, (old, new))
    ratios = (log_probs - old_log_probs)[steps, played].exp()
    is_held = torch.where(advantages > 0, ratios > 1.2, ratios < 0.8)
    assert is_held[advantages > 0].any()
    assert is_held[advantages < 0].any()
    held = torch.where(advantages > 0, 1.2, torch.tensor(0.8, dtype=torch.float64))
    expected = {
        "entropy": -(every_action.exp() * every_action).sum(1).mean(),
        "policy_loss": -(torch.where(is_held, held, ratios) * advantages).mean(),
        "value_loss": torch.nn.functional.mse_loss(values[steps, played], targets.double()),
        "approx_kl": (ratios - 1 - ratios.log()).mean(),
        "clip_fraction": ((ratios - 1).abs() > 0.2).float().mean(),
    }
    loss = expected["policy_loss"] + 0.7 * expected["value_loss"] - 0.3 * expected["entropy"]

    batch = Minibatch(
        owners=steps.repeat_interleave(MOVES),
        old_logits=old.flatten(),
        old_log_probs=old_log_probs.flatten(),
        weights=(old_log_probs.exp() * COPIES).flatten(),
        played=steps * MOVES + played,
        advantages=advantages,
        targets=targets,
    )
    terms = loss_terms(new.flatten(), values.flatten(0, 1), batch, PPO)
    torch.testing.assert_close({name: term.value for name, term in terms.items()}, expected)
    torch.testing.assert_close(total_loss(terms), loss)
    ours, theirs = (torch.autograd.grad(each, [new, values]) for each in (total_loss(terms), loss))
    torch.testing.assert_close(ours, theirs)


def test_a_new_term_is_learnt_from_and_gets_its_column_and_its_curve(monkeypatch):
    train_tiny("plain")

    def with_a_term(logits, *rest):
        return loss_terms(logits, *rest) | {"logit_size": Term(logits.square().mean(), 0.1)}

    monkeypatch.setattr("azul_training.ppo.update.loss_terms", with_a_term)
    train_tiny()
    column = [row["logit_size"] for row in read_metrics(Path("run"))]
    curve = EventAccumulator("run/tensorboard").Reload().Scalars("logit_size")
    assert [each.value for each in curve] == pytest.approx(column, 1e-4)
    assert len(column) == 4
    assert latest().weights_hash != latest("plain").weights_hash
