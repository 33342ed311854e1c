"""How the learner runs any torch module as a network. docs/training.md gives the interface.

A network reads either the afterstates' facts or the observation. An adapter lists the legal moves,
hands the network its inputs, and returns a logit and each seat's value for each of the moves.
"""

import abc
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from azul_env.compiled.machine import Ints
from azul_env.encoding.afterstates import AFTERSTATE, afterstates_of
from azul_env.encoding.observation import encode
from azul_env.networks.scored_moves import Moves, ScoredMoves
from azul_env.rules.setting import DRAFTS_PER_SOURCE, Setting
from azul_env.rules.state import States
from azul_env.support.errors import AzulError, one_of
from azul_training.runs.torch_glue import as_tensor

# A move that is not played ahead, so that nothing is known of what it gains.
_PLAIN_MOVE = np.dtype([(n, AFTERSTATE[n]) for n in ("action", "sources", "gains", "results")])


class Adapter(abc.ABC):
    def __init__(self, network: nn.Module, setting: Setting) -> None:
        self.network, self.setting = network, setting

    @abc.abstractmethod
    def list_moves(self, states: States) -> tuple[Moves, Ints]:
        """The legal moves, and where each game's start, as in `ScoredMoves`."""

    @abc.abstractmethod
    def evaluate(self, states: States, moves: Moves, games: np.ndarray) -> tuple[Tensor, Tensor]:
        """Logits, (moves,), and values, (moves, players). Move `i` is in `states[games[i]]`.

        A value is what a seat will earn beyond the move's `gains` and `results`.
        """

    @torch.no_grad()
    def score(self, states: States) -> ScoredMoves:
        moves, starts = self.list_moves(states)
        logits, values = self.evaluate(states, moves, games_of(starts))
        outputs = torch.column_stack([logits, values])
        return ScoredMoves(moves, starts, outputs.float().cpu().numpy())

    def tensor(self, array: np.ndarray) -> Tensor:
        """On the network's device and, if it holds floats, in the network's precision."""
        weights = next(self.network.parameters())
        tensor = as_tensor(array, weights.device)
        return tensor.to(weights.dtype) if tensor.is_floating_point() else tensor

    def _checked(
        self, outputs: Any, logits: tuple[int, ...], values: list[tuple[int, ...]]
    ) -> tuple[Tensor, Tensor]:
        """The network's outputs, if they have these shapes. Values may have an axis for seats."""
        values = [(*each, *seats) for each in values for seats in ((), (1,), self.setting[:1])]
        each = outputs if isinstance(outputs, tuple | list) else [outputs]
        shapes = [tuple(one.shape) if isinstance(one, Tensor) else type(one) for one in each]
        if len(shapes) != 2 or shapes[0] != logits or shapes[1] not in values:
            raise AzulError(
                f"{type(self.network).__name__} must return logits of the shape {logits}, and "
                f"values of the shape {' or '.join(map(str, values))}, but it gave {shapes}."
            )
        precision = torch.promote_types(outputs[0].dtype, torch.float32)  # also after autocast
        return outputs[0].to(precision), outputs[1].to(precision)

    def _for_each_seat(self, values: Tensor) -> Tensor:
        """Given only the mover's value, the others lose equal parts of it."""
        values, others = torch.column_stack([values]), self.setting.num_players - 1
        if values.shape[1] > 1:
            return values
        return torch.cat([values, -values.expand(-1, others) / others], 1)


class FactsAdapter(Adapter):
    def list_moves(self, states: States) -> tuple[Moves, Ints]:
        return afterstates_of(states)

    def evaluate(self, states: States, moves: Moves, games: np.ndarray) -> tuple[Tensor, Tensor]:
        facts, margins, gains, results = (
            self.tensor(moves[name][:, : self.setting.num_players])
            for name in ("facts", "margins", "gains", "results")
        )
        outputs = self.network(facts.int(), margins, gains, results)
        logits, values = self._checked(outputs, moves.shape, [moves.shape])
        values = self._for_each_seat(values)
        values = values - values.mean(1, keepdim=True)  # rewards sum to 0, and end with the game
        return logits, values * self.tensor(~moves["is_over"])[:, None]


class ObservationAdapter(Adapter):
    def list_moves(self, states: States) -> tuple[Moves, Ints]:
        games, actions = encode(states, self.setting)[1].nonzero()
        moves = np.zeros(len(actions), _PLAIN_MOVE)
        moves["action"], moves["sources"] = actions, 1 << actions // DRAFTS_PER_SOURCE
        return moves, games.searchsorted(np.arange(len(states) + 1)).astype(np.int32)

    def evaluate(self, states: States, moves: Moves, games: np.ndarray) -> tuple[Tensor, Tensor]:
        observations, masks = encode(states, self.setting)
        logits, values = self.run(self.tensor(observations), self.tensor(masks != 0))
        places = self.tensor(games * masks.shape[1] + moves["action"])
        if values.shape[:2] == masks.shape:
            values = values.flatten(0, 1).index_select(0, places)
        else:  # a position's value stands for that of each move
            values = values.index_select(0, self.tensor(games))
        return logits.flatten().index_select(0, places), self._for_each_seat(values)

    def run(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        shape = tuple(masks.shape)
        observations = observations.to(next(self.network.parameters()).dtype)
        return self._checked(self.network(observations, masks), shape, [shape[:1], shape])


_ADAPTERS = {"facts": FactsAdapter, "observation": ObservationAdapter}


def adapt(network: nn.Module, setting: Setting) -> Adapter:
    name = f"value of {type(network).__name__}.reads:"
    reads = one_of(name, getattr(network, "reads", "observation"), _ADAPTERS)
    return _ADAPTERS[reads](network, setting)


def games_of(starts: Ints) -> np.ndarray:
    """The game of each move, from where each game's moves start."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))
