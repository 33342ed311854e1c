"""A network of your own, under our learner.

Usage: azul train quick --set policy.name=examples/own_network.py:Network

It reads the facts of the position after each legal move. Seats count from the mover.
"""

import torch
from torch import nn

from azul_training import NUM_FACTS


class Network(nn.Module):
    reads = "facts"

    def __init__(self, num_players, wall, width=48):
        super().__init__()
        self.facts = nn.EmbeddingBag(NUM_FACTS, width, mode="sum")
        nn.init.normal_(self.facts.weight, std=0.02)
        self.head = nn.Sequential(
            nn.Linear(num_players * (width + 1), width),
            nn.SiLU(),
            nn.Linear(width, 1 + num_players),
        )

    def forward(self, facts, margins, gains, results):
        """`facts` is (moves, players, places), and each of the others is (moves, players).

        `margins` are the points that each seat leads by after the move, `gains` what the move has
        added to them, and `results` 1 for a seat that it has made the sole winner.
        """
        boards = self.facts(facts.flatten(0, 1)).unflatten(0, margins.shape)
        boards = nn.functional.silu(boards).flatten(1)
        outputs = self.head(torch.cat([boards, margins / 20], 1))

        # A move that gains points at once is a good first guess.
        logits = 3 * outputs[:, 0] + 0.3 * gains[:, 0] + 4 * results[:, 0]
        values = outputs[:, 1:]  # what each seat will earn after the move
        return logits, values
