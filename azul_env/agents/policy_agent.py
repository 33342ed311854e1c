"""Agents that play a trained policy: any checkpoint, and the shipped `ppo`."""

import abc
import functools
import importlib
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from azul_env.agents.protocol import Actions, BatchAgent, Rows, Streams
from azul_env.compiled.jit import kernel
from azul_env.compiled.machine import Floats
from azul_env.legacy.moves.network import MoveNetwork
from azul_env.networks.afterstate import CompiledNetwork
from azul_env.networks.checkpoint import BOARD_ARCHITECTURE, Checkpoint, read_shipped
from azul_env.networks.onnx import OnnxNetwork
from azul_env.networks.policies import Actor, MlpNetwork, one_blas_thread
from azul_env.rules.game import Game
from azul_env.rules.move import Move
from azul_env.rules.rng import draw_below
from azul_env.rules.setting import Setting
from azul_env.rules.state import States, setting_of
from azul_env.support.errors import AzulError, quote

Logits = NDArray[np.floating]  # (games, actions), with minus infinity for an illegal action

_WITHOUT_TORCH: dict[str, Callable[[Checkpoint], Actor]] = {
    "afterstate": CompiledNetwork,
    "mlp": MlpNetwork,
    "moves": MoveNetwork,
}
_ROWS_AT_ONCE = 128  # keeps the moves' hidden vectors in the processor's cache
_GRAINS = 1 << 30


class PolicyAgent(BatchAgent):
    """Takes the most probable move or, with a temperature, draws one."""

    analysis = "probability"

    def __init__(self, seed: int | None = None, *, temperature: float = 0) -> None:
        super().__init__(seed)
        self._temperature = temperature

    @abc.abstractmethod
    def _network_for(self, setting: Setting) -> Actor: ...

    def choose(self, states: States, rows: Rows, streams: Streams, actions: Actions) -> None:
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            logits = self._logits(states.take(some))
            choose_by_logits(logits, self._temperature, states, some, streams, actions)

    def analyse(self, game: Game) -> dict[Move, float]:
        return by_move(game, softmax(self._logits(self._playable(game)), 1)[0])

    def analyse_each(self, states: States) -> Floats:
        logits = self._logits(states)
        return np.where(logits > -np.inf, softmax(logits, 1), np.nan).astype(np.float32)

    def _logits(self, states: States) -> Logits:
        with one_blas_thread():  # so that a close choice is the same in any process
            logits, masks = self._network_for(setting_of(states[0]))(states)
        if not np.isfinite(logits[masks != 0]).all():
            raise AzulError(f"The policy of {self.name} gives numbers that are not finite.")
        return np.where(masks, logits, -np.inf).astype(np.float64)


class CheckpointAgent(PolicyAgent):
    name = "checkpoint"

    def __init__(
        self,
        checkpoint: Checkpoint,
        seed: int | None = None,
        *,
        temperature: float = 0,
        allow_code: bool = False,
    ) -> None:
        super().__init__(seed, temperature=temperature)
        self.checkpoint, self._network = checkpoint, _build_network(checkpoint, allow_code)
        self.setting = checkpoint.setting

    def check(self, setting: Setting) -> None:
        self.checkpoint.check(setting, self.name)

    def weights_hash(self, setting: Setting) -> str:
        return self.checkpoint.weights_hash

    def _network_for(self, setting: Setting) -> Actor:
        return self._network


class OnnxAgent(PolicyAgent):
    def __init__(
        self, model: bytes, name: str, seed: int | None = None, *, temperature: float = 0
    ) -> None:
        super().__init__(seed, temperature=temperature)
        self.name, self._network = name, OnnxNetwork(model, name)
        self.setting = self._network.setting
        self._checkpoint = Checkpoint(self.setting, {}, {"onnx": np.frombuffer(model, np.uint8)})

    def check(self, setting: Setting) -> None:
        self._checkpoint.check(setting, self.name)

    def weights_hash(self, setting: Setting) -> str:
        return self._checkpoint.weights_hash

    def _network_for(self, setting: Setting) -> Actor:
        return self._network


class ShippedAgent(PolicyAgent):
    """Plays any setting, with the weights that are shipped for it."""

    name = _weights = "ppo"

    def weights_hash(self, setting: Setting) -> str:
        return _shipped(self._weights, setting).weights_hash(setting)

    def _network_for(self, setting: Setting) -> Actor:
        return _shipped(self._weights, setting)._network


@functools.cache
def _shipped(weights: str, setting: Setting) -> CheckpointAgent:
    return CheckpointAgent(read_shipped(weights, setting))


def _build_network(checkpoint: Checkpoint, allow_code: bool) -> Actor:
    name = checkpoint.architecture["name"]
    if name in _WITHOUT_TORCH:
        return _WITHOUT_TORCH[name](checkpoint)
    if ":" not in name and name != BOARD_ARCHITECTURE:
        raise AzulError(f"This release has no architecture {quote(name)}. Upgrade azul-env.")
    if ":" in name and not allow_code:
        raise AzulError(
            f"This checkpoint's policy is the class {quote(name)}, and importing it runs its code. "
            "If you trust it, pass --allow-code (in Python, load_agent(path, allow_code=True))."
        )
    importlib.import_module("azul_training").require_train_extra()
    from azul_training.policies import TorchNetwork

    return TorchNetwork(checkpoint)


def choose_by_logits(
    logits: Logits,
    temperature: float,
    states: States,
    rows: Rows,
    streams: Streams,
    actions: Actions,
) -> None:
    if temperature:
        _draw(states, rows, streams, softmax(logits, temperature), actions)
    else:
        actions[rows] = logits.argmax(axis=1)


def by_move(game: Game, probs: NDArray[np.floating]) -> dict[Move, float]:
    return {move: float(probs[game.to_action(move)]) for move in game.legal_moves()}


def softmax(logits: Logits, temperature: float) -> NDArray[np.float64]:
    logits = np.ascontiguousarray(logits, np.float64)
    with np.errstate(over="ignore"):
        weights = np.exp((logits - logits.max(axis=1, keepdims=True)) / temperature)
    return weights / weights.sum(axis=1, keepdims=True)


@kernel
def _draw(
    states: States, rows: Rows, streams: Streams, probs: NDArray[np.float64], actions: Actions
) -> None:
    for index, row in enumerate(rows):
        mover = states[row]["to_move"]
        streams[row, mover], grain = draw_below(streams[row, mover], _GRAINS)
        left = grain / _GRAINS
        for action in range(probs.shape[1]):
            if probs[index, action] > 0 and left >= 0:
                actions[row] = action
                left -= probs[index, action]
