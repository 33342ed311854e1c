"""Fitting the value network to examples."""

from collections.abc import Callable

import numpy as np
import torch

from azul_training.expert.config import Stage
from azul_training.networks.value import Examples, ValueNetwork
from azul_training.runs.soap import WEIGHT_DECAY, Soap
from azul_training.runs.torch_glue import refuse_broken_steps


def fit(
    network: ValueNetwork,
    examples: Examples,
    stage: Stage,
    optimiser_name: str,
    seed: int,
    carry_on: Callable[[], bool],
) -> float | None:
    """Returns the last epoch's root mean square error in points, or None if it was stopped."""
    rng, size = np.random.default_rng(seed), len(examples["targets"])
    table, *layers = network.parameters()
    groups = [{"params": [table], "factor": network.table_rate}, {"params": layers, "factor": 1}]
    optimiser = (
        Soap(groups)
        if optimiser_name == "soap"
        else torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)
    )
    refuse_broken_steps(optimiser)
    for epoch in range(stage.epochs):
        order, squares = rng.permutation(size), 0.0
        for start in range(0, size, network.batch):
            if not carry_on():
                return None
            batch, done = (
                order[start : start + network.batch],
                (epoch + start / size) / stage.epochs,
            )
            for group in optimiser.param_groups:
                group["lr"] = (
                    group["factor"] * stage.learning_rate * min(1 - done, 0.05 + 20 * done)
                )
            loss, error = network.losses(
                {name: each.take(batch, 0) for name, each in examples.items()}
            )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            squares += error.item() * len(batch)
    return float(np.sqrt(squares / size))
