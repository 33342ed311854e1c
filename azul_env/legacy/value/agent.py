"""The agent that plays a checkpoint of the `value` architecture, with the search of `search`."""

import functools

import numpy as np
from numpy.typing import NDArray

from azul_env.agents.search import SearchBot
from azul_env.compiled.vectors import aligned_zeros
from azul_env.legacy.value.network import LEAD_WEIGHTS
from azul_env.networks.checkpoint import Checkpoint
from azul_env.rules.setting import Setting


class LeadExpert(SearchBot):
    name = "expert"
    _default_nodes = 400_000

    def __init__(
        self,
        seed: int | None = None,
        *,
        checkpoint: Checkpoint,
        nodes: float | None = None,
        ms: float | None = None,
    ) -> None:
        super().__init__(seed, nodes=nodes, ms=ms)
        self._checkpoint = checkpoint
        self._checkpoint.check(Setting(2, "coloured"), self.name)
        self._weights()  # refuses damaged weights now

    def check(self, setting: Setting) -> None:
        self._checkpoint.check(setting, self.name)

    def weights_hash(self, setting: Setting) -> str:
        return self._checkpoint.weights_hash

    def _weights(self) -> NDArray[np.void]:
        return pack_lead_network(self._checkpoint)


@functools.lru_cache(8)
def pack_lead_network(checkpoint: Checkpoint) -> NDArray[np.void]:
    network = aligned_zeros(1, dtype=LEAD_WEIGHTS)
    for name in LEAD_WEIGHTS.names or ():
        network[name] = checkpoint.tensor(name, *LEAD_WEIGHTS[name].shape)
    return network
