"""The `moves` policy in NumPy, so that its checkpoints play without torch."""

import numpy as np
from numpy.typing import NDArray

from azul_env.compiled.jit import kernel
from azul_env.compiled.machine import Floats
from azul_env.encoding.observation import (
    POINT_UNIT,
    ROUND_UNIT,
    ROUNDS_LEFT_UNIT,
    Mask,
    decode,
    observation_sections,
    observation_size,
)
from azul_env.legacy.moves.feature_table import LOOKAHEADS, NUM_FEATURES
from azul_env.legacy.moves.features import describe_moves
from azul_env.networks.checkpoint import Checkpoint
from azul_env.networks.policies import Linear, ObservationActor
from azul_env.rules.setting import Setting
from azul_env.support.errors import one_of


class _Linear(Linear):
    def rectified(self, inputs: Floats, contexts: Floats, rows: NDArray[np.int64]) -> Floats:
        """`relu(self(inputs) + contexts[rows])`, in one pass over the outputs."""
        outputs = inputs @ self._weight
        _shift_and_rectify(outputs, self._bias, contexts, rows)
        return outputs


@kernel
def _shift_and_rectify(
    outputs: Floats, bias: Floats, contexts: Floats, rows: NDArray[np.int64]
) -> None:
    for index, row in enumerate(rows):
        output, context = outputs[index], contexts[row]
        for unit in range(len(output)):
            value = output[unit] + bias[unit] + context[unit]
            output[unit] = np.float32(0) if value < 0 else value


class _LayerNorm:
    def __init__(self, checkpoint: Checkpoint, name: str, size: int) -> None:
        self._weight = checkpoint.tensor(f"{name}.weight", size)
        self._bias = checkpoint.tensor(f"{name}.bias", size)

    def __call__(self, inputs: Floats) -> Floats:
        centred = inputs - inputs.mean(axis=1, keepdims=True)
        spread = np.sqrt((centred * centred).mean(axis=1, keepdims=True) + 1e-5)
        return centred / spread * self._weight + self._bias


def trunk_limits(setting: Setting) -> Floats:
    """Caps on the observation, so that very long games look like those met in training."""
    limits = np.full(observation_size(setting), 160 / POINT_UNIT, np.float32)
    sections = observation_sections(*setting)
    limits[sections["round"].slice] = 8 / ROUND_UNIT
    limits[sections["rounds_left"].slice] = 4 / ROUNDS_LEFT_UNIT
    return limits


class MoveNetwork(ObservationActor):
    """Scores each legal move from its features and from a context that a trunk reads."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        lookahead = one_of("lookahead", checkpoint.architecture.get("lookahead"), LOOKAHEADS)
        self._setting, self._lookahead = checkpoint.setting, LOOKAHEADS.index(lookahead)
        self._limits = trunk_limits(checkpoint.setting)
        self._trunk, size = [], len(self._limits)
        for index in (0, 3):
            linear = _Linear(checkpoint, f"trunk.{index}", size)
            size = linear.size
            self._trunk.append((linear, _LayerNorm(checkpoint, f"trunk.{index + 1}", size)))
        self._context = _Linear(checkpoint, "context", size)
        self._first = _Linear(checkpoint, "first", NUM_FEATURES, self._context.size)
        self._second = _Linear(checkpoint, "second", self._first.size)
        self._score = _Linear(checkpoint, "score", self._second.size, 1)

    def logits(self, observations: Floats, masks: Mask) -> Floats:
        moves = describe_moves(decode(observations, self._setting), masks, self._lookahead)
        summary = np.minimum(observations, self._limits)
        for linear, norm in self._trunk:
            summary = np.maximum(norm(linear(summary)), 0)
        hidden = self._first.rectified(moves.features, self._context(summary), moves.rows)
        no_context = np.zeros((len(masks), self._second.size), np.float32)
        hidden = self._second.rectified(hidden, no_context, moves.rows)
        logits = np.zeros(masks.shape, np.float32)
        logits[moves.rows, moves.actions] = self._score(hidden)[:, 0]
        return logits
