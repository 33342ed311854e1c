"""SOAP (Vyas et al., 2024): Adam, run along the principal axes of each matrix's gradients.

Adam scales each weight by itself, so units that learn alike all take the same large step. SOAP
turns the gradient to axes along which it is uncorrelated, and turns the step back afterwards.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _SQUARES, _COVARIANCE = 0.1, 0.01, 0.02  # a step's share in each running mean
_EPSILON = 1e-6
WEIGHT_DECAY = 0.05
_WARM_UP = 20  # steps, in which the first axes are still rough
_STEPS_BETWEEN_AXES = 10
_LONGEST_SIDE = 512  # a longer one, such as the rows of the table of facts, keeps its own axes

State = dict[str, Tensor]


class Soap(torch.optim.Optimizer):
    """Its weight decay is decoupled, as AdamW's is."""

    def __init__(self, params: Iterable[Any], lr: float = 1e-3) -> None:
        super().__init__(params, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weights in group["params"]:
                if weights.grad is not None and weights.numel():
                    gradient = weights.grad.reshape(-1, *weights.shape[-1:] or (1,))
                    direction = _direction(self.state[weights], gradient)
                    weights.mul_(1 - group["lr"] * WEIGHT_DECAY)
                    weights.sub_(direction.view_as(weights), alpha=group["lr"])


def _direction(state: State, gradient: Tensor) -> Tensor:
    """Adam's step for a matrix at a learning rate of 1, with its squares kept along the axes."""
    if not state:
        state["step"] = torch.zeros(())
        state["momentum"], state["squares"] = torch.zeros_like(gradient), torch.zeros_like(gradient)
    step = int(state["step"].add_(1))
    rows, columns = _axes(state, "rows", gradient.T), _axes(state, "columns", gradient)

    def turned(matrix: Tensor, back: bool = False) -> Tensor:
        if rows is not None:
            matrix = (rows if back else rows.T) @ matrix
        return matrix if columns is None else matrix @ (columns.T if back else columns)

    momentum = state["momentum"].lerp_(gradient, _MOMENTUM)
    squares = state["squares"].lerp_(turned(gradient).square(), _SQUARES)
    scale = (squares / (1 - (1 - _SQUARES) ** step)).sqrt_().add_(_EPSILON)
    direction = turned(turned(momentum) / scale, back=True)
    return direction.mul_(min(1, step / _WARM_UP) / (1 - (1 - _MOMENTUM) ** step))


def _axes(state: State, side: str, samples: Tensor) -> Tensor | None:
    """The eigenvectors of the running covariance of the columns, unless those are too many."""
    if samples.shape[1] > _LONGEST_SIDE:
        return None
    covariance = samples.T @ samples
    covariance = state.setdefault(f"{side}_covariance", covariance).lerp_(covariance, _COVARIANCE)
    if state["step"] % _STEPS_BETWEEN_AXES == 1:
        # In single precision, `eigh` can fail to converge when many units have no gradient.
        state[f"{side}_axes"] = torch.linalg.eigh(covariance.cpu().double())[1].to(covariance)
    return state[f"{side}_axes"]
