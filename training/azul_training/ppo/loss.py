"""The second half of an update: the loss of masked, clipped PPO, as named terms.

Only legal moves have a logit, which is the mask.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from azul_training.ppo.config import Ppo

_MOST_SHIFT = 20  # of a logit within an update, so that its exponential stays finite


class Minibatch(NamedTuple):
    """Some steps of a rollout, and the moves that were kept of each."""

    owners: Tensor  # (moves,): the step that each belongs to
    old_logits: Tensor  # (moves,): as in the rollout
    old_log_probs: Tensor  # (moves,)
    weights: Tensor  # (moves,): the probability that each stood for. A step's sum to 1
    played: Tensor  # (steps,): the move that was drawn
    advantages: Tensor  # (steps,): its advantage for the mover
    targets: Tensor  # (steps, players): what its values should have been


class Term(NamedTuple):
    value: Tensor
    weight: float = 0  # in the loss. With 0, the term is only measured


def loss_terms(logits: Tensor, values: Tensor, batch: Minibatch, ppo: Ppo) -> dict[str, Term]:
    """From the network's logits, (moves,), and values, (moves, players).

    Each name becomes a column of metrics.csv and a curve in TensorBoard.
    """
    log_ratios = _log_ratios(logits, batch)
    probs, log_probs = batch.weights * log_ratios.exp(), batch.old_log_probs + log_ratios
    entropy = -(probs * log_probs).sum() / len(batch.played)

    log_ratio = log_ratios[batch.played]
    ratio = log_ratio.exp()
    clipped = ratio.clamp(1 - ppo.clip, 1 + ppo.clip)
    policy_loss = -torch.min(ratio * batch.advantages, clipped * batch.advantages).mean()
    value_loss = (values[batch.played] - batch.targets).square().mean()
    return {
        "entropy": Term(entropy, -ppo.entropy),
        "policy_loss": Term(policy_loss, 1),
        "value_loss": Term(value_loss, ppo.value_weight),
        "approx_kl": Term((ratio - 1 - log_ratio).mean()),
        "clip_fraction": Term((ratio != clipped).float().mean()),
    }


def total_loss(terms: dict[str, Term]) -> Tensor:
    return torch.stack([term.weight * term.value for term in terms.values() if term.weight]).sum()


def _log_ratios(logits: Tensor, batch: Minibatch) -> Tensor:
    """(moves,): the log of each move's new probability over its old one.

    The new one is the old one times `exp` of its logit's shift, normalised. Unlike a softmax of
    the new logits, that also holds for a weighted sample of the moves.
    """
    shifts = (logits - batch.old_logits).clamp(-_MOST_SHIFT, _MOST_SHIFT)
    totals = logits.new_zeros(len(batch.played))
    totals = totals.index_add(0, batch.owners, batch.weights * shifts.exp())
    return shifts - totals.log()[batch.owners]
