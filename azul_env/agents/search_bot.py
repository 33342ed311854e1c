"""`search` and `expert`: one search, on the tuned evaluation or on a learned one."""

import functools
import threading

import numpy as np
from numpy.typing import NDArray

from azul_env.agents.checkpoint import Checkpoint, read_checkpoint, shipped_path
from azul_env.agents.protocol import Actions, BatchAgent, Rows, Streams
from azul_env.compiled.vectors import aligned_zeros
from azul_env.encoding.outlook import first_alike
from azul_env.rules.game import Game
from azul_env.rules.move import Move
from azul_env.rules.setting import DRAFTS_PER_SOURCE, Setting
from azul_env.rules.state import States
from azul_env.search.alpha_beta import think
from azul_env.search.memory import SEARCH, Search
from azul_env.search.value_network import VALUE_WEIGHTS
from azul_env.search.values import TUNED, in_points, pack_weights
from azul_env.support.errors import AzulError

EXPERT_SETTING = Setting(2, "coloured")
_MOST_NODES, _MOST_MS = 10**9, 600_000
_QUICK_NODES = 1000  # up to here, a move takes well under a millisecond
_NO_NETWORK = np.zeros(1, VALUE_WEIGHTS)
_WEIGHTS = pack_weights(TUNED)
_this_thread = threading.local()


class SearchBot(BatchAgent):
    name = "search"
    compiled = True
    analysis = "points"
    _default_nodes = 20_000

    def __init__(
        self, seed: int | None = None, *, nodes: float | None = None, ms: float | None = None
    ) -> None:
        super().__init__(seed)
        if nodes is not None and (nodes % 1 or not 1 <= nodes <= _MOST_NODES):
            raise AzulError(
                f"nodes must be a whole number from 1 to {_MOST_NODES:,}, not {nodes:g}."
            )
        if ms is not None and not 0 < ms <= _MOST_MS:
            raise AzulError(f"ms must be above 0 and at most {_MOST_MS:,}, not {ms:g}.")
        self._nodes = int(nodes or (2**62 if ms else self._default_nodes))
        self._ms, self.slow = ms, self._nodes > _QUICK_NODES

    def choose(self, states: States, rows: Rows, streams: Streams, actions: Actions) -> None:
        for row in rows.tolist():
            actions[row] = self.search(states[row : row + 1])["actions"][0]

    def analyse(self, game: Game) -> dict[Move, float]:
        states = self._playable(game)
        found = self.search(states, every_move=True)
        points = in_points(found["values"][: found["count"]].tolist())
        values = dict(zip(found["actions"].tolist(), points, strict=False))
        analysis = {}
        for move in game.legal_moves():
            block, place = divmod(game.to_action(move), DRAFTS_PER_SOURCE)
            analysis[move] = values[first_alike(states[0], block) * DRAFTS_PER_SOURCE + place]
        return analysis

    def search(self, states: States, *, every_move: bool = False) -> Search:
        """Search an array of one state. The result lasts until this thread's next search."""
        searches, network = _memory(), self._network()
        searches["learned"], searches["budget"] = network is not _NO_NETWORK, self._nodes
        if self._ms is None:
            think(searches, network, states, every_move)
            return searches[0]
        timer = threading.Timer(self._ms / 1000, searches["budget"].fill, [0])
        timer.start()
        try:
            think(searches, network, states, every_move)
        finally:
            timer.cancel()
            timer.join()
        return searches[0]

    def _network(self) -> NDArray[np.void]:
        return _NO_NETWORK


class ExpertBot(SearchBot):
    name = "expert"
    _default_nodes = 400_000

    def __init__(
        self,
        seed: int | None = None,
        *,
        checkpoint: Checkpoint | None = None,
        nodes: float | None = None,
        ms: float | None = None,
    ) -> None:
        super().__init__(seed, nodes=nodes, ms=ms)
        self._checkpoint = checkpoint or _shipped()
        self._checkpoint.check(EXPERT_SETTING, self.name)
        self._network()  # refuses damaged weights now

    def check(self, setting: Setting) -> None:
        if setting != EXPERT_SETTING:
            raise AzulError(
                f"{self.name} plays only with {EXPERT_SETTING}. For {setting}, use search."
            )

    def weights_hash(self, setting: Setting) -> str:
        return self._checkpoint.weights_hash

    def _network(self) -> NDArray[np.void]:
        return pack_network(self._checkpoint)


@functools.lru_cache(8)
def pack_network(checkpoint: Checkpoint) -> NDArray[np.void]:
    network = aligned_zeros(1, dtype=VALUE_WEIGHTS)
    for name in VALUE_WEIGHTS.names or ():
        network[name] = checkpoint.tensor(name, *VALUE_WEIGHTS[name].shape)
    return network


@functools.cache
def _shipped() -> Checkpoint:
    return read_checkpoint(shipped_path("expert", EXPERT_SETTING))


def _memory() -> NDArray[np.void]:
    if not hasattr(_this_thread, "searches"):
        _this_thread.searches = np.zeros(1, SEARCH)
        _this_thread.searches["weights"] = _WEIGHTS
    return _this_thread.searches
