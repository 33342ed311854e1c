"""What an agent asks of a policy, and the `mlp` policy in NumPy, which plays without torch."""

import abc
import functools
from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np
from threadpoolctl import ThreadpoolController

from azul_env.compiled.machine import Floats
from azul_env.encoding.observation import (
    Mask,
    encode,
    observation_size,
)
from azul_env.networks.checkpoint import Checkpoint
from azul_env.rules.state import States, setting_of

# A policy as an agent runs it: from states to each action's logit, and which of them are legal.
Actor = Callable[[States], tuple[Floats, Mask]]

_thread_pools = functools.cache(ThreadpoolController)


def one_blas_thread() -> AbstractContextManager[object]:
    """NumPy's matrix products on one thread, since their rounding depends on the number."""
    return _thread_pools().limit(limits=1, user_api="blas")


class ObservationActor(abc.ABC):
    """An actor that reads the env's observation and mask."""

    def __call__(self, states: States) -> tuple[Floats, Mask]:
        observations, masks = encode(states, setting_of(states[0]))
        return self.logits(observations, masks), masks

    @abc.abstractmethod
    def logits(self, observations: Floats, masks: Mask) -> Floats: ...


class Linear:
    def __init__(self, checkpoint: Checkpoint, name: str, inputs: int, size: int | None = None):
        self._weight = checkpoint.tensor(f"{name}.weight", size, inputs).T.copy()
        self.size = self._weight.shape[1]
        self._bias = checkpoint.tensor(f"{name}.bias", self.size)

    def __call__(self, inputs: Floats) -> Floats:
        outputs = inputs @ self._weight
        outputs += self._bias
        return outputs


class MlpNetwork(ObservationActor):
    """sb3-contrib's stock policy: tanh layers, and one output for each action."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._hidden: list[Linear] = []
        size = observation_size(checkpoint.setting)
        prefix = "mlp_extractor.policy_net."
        layers = sum(name.startswith(prefix) for name in checkpoint.tensors) // 2
        for layer in range(layers):
            self._hidden.append(Linear(checkpoint, f"{prefix}{2 * layer}", size))
            size = self._hidden[-1].size
        self._output = Linear(checkpoint, "action_net", size, checkpoint.setting.num_actions)

    def logits(self, observations: Floats, masks: Mask) -> Floats:
        for layer in self._hidden:
            observations = np.tanh(layer(observations))
        return self._output(observations)
