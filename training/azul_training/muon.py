"""Muon (Jordan et al., 2024): momentum, with each weight matrix's step made orthogonal."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _SQUARES, _EPSILON = 0.9, 0.999, 1e-5
_ADAM_SIZE = 0.2  # of a typical Adam step, so that one learning rate suits both kinds of step


class Muon(torch.optim.Optimizer):
    """Orthogonal steps for matrices, and Adam's for biases and single rows."""

    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weights in group["params"]:
                if weights.grad is not None:
                    weights.sub_(self._direction(weights, weights.grad), alpha=group["lr"])

    def _direction(self, weights: Tensor, gradient: Tensor) -> Tensor:
        state = self.state[weights]
        if not state:
            state.update(mean=torch.zeros_like(weights), step=torch.zeros(()))
        mean, step = state["mean"].lerp_(gradient, 1 - _MOMENTUM), state["step"].add_(1).item()
        if weights.ndim == 2 and min(weights.shape) > 1:
            ahead = gradient.lerp(mean, _MOMENTUM)
            return _orthogonal(ahead) * (_ADAM_SIZE * max(weights.shape) ** 0.5)
        squares = state.setdefault("squares", torch.zeros_like(weights))
        squares.lerp_(gradient.square(), 1 - _SQUARES)
        size = (squares / (1 - _SQUARES**step)).sqrt_().add_(_EPSILON)
        return mean / (1 - _MOMENTUM**step) / size


def _orthogonal(matrix: Tensor) -> Tensor:
    """Bring every singular value near 1, by a Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        gram = torch.addmm(gram, gram, gram, beta=-4.7750, alpha=2.0315)
        matrix = torch.addmm(matrix, gram, matrix, beta=3.4445)
    return matrix
